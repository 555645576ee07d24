import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ignoreErrors } from '../../lib/errors.ts';

/** Up to `maxCount` files in a task's results/. An agent wrote them, so symbolic links are listed but not followed. */
export function listResultFiles(taskDirectory: string, maxCount: number): { path: string; isLink: boolean }[] {
  const files = [];
  // Breadth-first: the loop appends to `paths`.
  const paths = ['results'];
  for (const path of paths) {
    if (files.length === maxCount) break;
    const entry = lstatSync(join(taskDirectory, path), { throwIfNoEntry: false });
    if (entry?.isDirectory()) {
      // A running agent may remove the directory or revoke its permissions at any time.
      const names = ignoreErrors(() => readdirSync(join(taskDirectory, path))) ?? [];
      for (const name of names) paths.push(`${path}/${name}`);
    } else if (entry) files.push({ path, isLink: entry.isSymbolicLink() });
  }
  return files;
}
