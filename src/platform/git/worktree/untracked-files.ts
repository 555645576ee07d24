import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { grantOwnerAccess, removePath } from '../../fs/files.ts';
import { isCache } from './tool-files.ts';

/** Removes what was created or changed under `path` from the time `since` on. */
export async function removeWrittenSince(path: string, since: number): Promise<void> {
  const stats = grantOwnerAccess(resolve(path));
  if (!stats) return;
  const isWritten = wasWrittenSince(stats, since);
  // A directory that was moved here has a new ctime, while its mtime and its files' timestamps are unchanged.
  if (isWritten && (!stats.isDirectory() || stats.ctimeMs > stats.mtimeMs)) return removePath(resolve(path));
  if (!stats.isDirectory()) return;
  for (const name of await readdir(path)) await removeWrittenSince(join(path, name), since);
  if (isWritten && (await readdir(path)).length === 0) await removePath(path);
}

/** Walks `root` once: reports writes from the time `since` on, digests the paths, and lists caches separately. */
export async function scanTree(root: string, since: number) {
  const names = createHash('sha256');
  const scan = { hasWrittenFiles: false, hasWrittenDirectories: false, caches: [] as string[] };
  const visitPath = async (path: string): Promise<void> => {
    if (isCache(basename(path))) return void scan.caches.push(path);
    const stats = grantOwnerAccess(path);
    if (!stats) return;
    names.update(`${path}\0`);
    if (wasWrittenSince(stats, since)) scan[stats.isDirectory() ? 'hasWrittenDirectories' : 'hasWrittenFiles'] = true;
    if (stats.isDirectory()) for (const name of (await readdir(path)).sort()) await visitPath(`${path}/${name}`);
  };
  await visitPath(resolve(root));
  return { ...scan, names: names.digest('hex') };
}

/**
 * Uses ctime, because `cp -p` and `tar` backdate mtime. For a hard-linked file it uses mtime, because ctime changes
 * when pnpm or uv links the file into another worktree.
 */
export function wasWrittenSince(stats: Stats, since: number): boolean {
  return (stats.isFile() && stats.nlink > 1 ? stats.mtimeMs : stats.ctimeMs) >= since;
}
