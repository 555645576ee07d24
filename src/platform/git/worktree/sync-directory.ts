import * as fs from 'node:fs';
import { join } from 'node:path';
import { grantOwnerAccess, lstatIfExists, removePath } from '../../fs/files.ts';

/** By name, the content of a file or the entries of a subdirectory. `null` keeps whatever has that name. */
export type DirectoryEntries = Map<string, Buffer | DirectoryEntries | null>;

/** Nests `contentByPath`. A path that ends in a slash is a directory. */
export function buildDirectoryEntries(contentByPath: Record<string, string | Buffer | null>): DirectoryEntries {
  const root: DirectoryEntries = new Map();
  for (const [path, content] of Object.entries(contentByPath)) {
    const segments = path.split('/');
    const name = segments.pop();
    let entries = root;
    for (const segment of segments) {
      const existing = entries.get(segment);
      const children: DirectoryEntries = existing instanceof Map ? existing : new Map();
      entries.set(segment, children);
      entries = children;
    }
    if (name) entries.set(name, typeof content === 'string' ? Buffer.from(content) : content);
  }
  return root;
}

/**
 * Makes `directory` hold exactly `entries`. Keeping what already matches is several times cheaper than recreating it.
 * It never follows a link or writes to an existing file, because a sandboxed process may have created either.
 */
export async function syncDirectory(directory: string, entries: DirectoryEntries): Promise<void> {
  ensureDirectory(directory);
  for (const name of fs.readdirSync(directory)) if (!entries.has(name)) await removeEntry(join(directory, name));
  for (const [name, content] of entries) {
    const path = join(directory, name);
    if (content instanceof Map) await syncDirectory(path, content);
    else if (content && !hasContent(path, content)) {
      await removeEntry(path);
      fs.writeFileSync(path, content, { flag: 'wx' });
    }
  }
}

export function ensureDirectory(dir: string): void {
  if (grantOwnerAccess(dir)?.isDirectory()) return;
  fs.rmSync(dir, { force: true });
  fs.mkdirSync(dir, { recursive: true });
}

function hasContent(file: string, content: Buffer): boolean {
  const stats = lstatIfExists(file);
  if (!stats?.isFile() || stats.nlink !== 1 || (stats.mode & 0o700) !== 0o600) return false;
  return stats.size === content.length && fs.readFileSync(file).equals(content);
}

/** Only a directory is worth the latency of the thread pool. */
async function removeEntry(path: string): Promise<void> {
  const stats = lstatIfExists(path);
  if (stats?.isDirectory()) await removePath(path);
  else if (stats) fs.unlinkSync(path);
}
