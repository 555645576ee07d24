// General file system helpers. Unless stated otherwise, they tolerate a missing path.
import {
  chmodSync,
  closeSync,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  type Stats,
  statSync,
} from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { getErrorCode } from '../../lib/errors.ts';

export const readTextIfExists = (file: string): string | undefined =>
  existsSync(file) ? readFileSync(file, 'utf8') : undefined;

export const getModifiedTime = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

export const getFileSize = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    // `path` may be arbitrary text, such as a script that is too long for a file name.
    return false;
  }
}

/** The bytes from the offset `start` up to `end`, or up to the end of `file` if that is nearer. It must exist. */
export function readFileRange(file: string, start: number, end = Infinity): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(end, fstatSync(descriptor).size) - start));
    return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, start));
  } finally {
    closeSync(descriptor);
  }
}

/** The last `byteCount` bytes of `file`. They may begin inside a line or a multi-byte character. */
export function readFileTail(file: string, byteCount: number): Buffer {
  const size = getFileSize(file);
  return size > 0 ? readFileRange(file, Math.max(0, size - byteCount), size) : Buffer.alloc(0);
}

export const listDirectory = (directory: string): string[] => (existsSync(directory) ? readdirSync(directory) : []);

export const listSubdirectories = (directory: string): string[] =>
  listEntries(directory).flatMap((entry) => (entry.isDirectory() ? entry.name : []));

/** Regular files only: a symbolic link could point to a file that the sandbox hides from the agent. */
export const listFilesRecursively = (directory: string): string[] =>
  listEntries(directory).flatMap((entry) => {
    const path = join(directory, entry.name);
    return entry.isDirectory() ? listFilesRecursively(path) : entry.isFile() ? [path] : [];
  });

const listEntries = (directory: string) =>
  existsSync(directory) ? readdirSync(directory, { withFileTypes: true }) : [];

/** Whether `path` is `root` or a descendant of it. As in git's output, a directory may end in a slash. */
export function isWithin(path: string, root: string): boolean {
  return `${path}/`.startsWith(root.endsWith('/') ? root : `${root}/`);
}

export function lstatIfExists(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (getErrorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Removes a file or directory recursively, even if it is read-only. */
export async function removePath(path: string): Promise<void> {
  const tryRemove = () => rm(path, { recursive: true, force: true });
  await tryRemove().catch(() => grantAccessRecursively(path).then(tryRemove));
}

/** Gives the owner read access to every file, and full access to every directory, under `path`. */
export async function grantAccessRecursively(path: string): Promise<void> {
  if (!grantOwnerAccess(path)?.isDirectory()) return;
  for (const name of await readdir(path)) await grantAccessRecursively(join(path, name));
}

/** The non-recursive form of `grantAccessRecursively`. Returns the stats of `path` from before the change. */
export function grantOwnerAccess(path: string): Stats | undefined {
  const stats = lstatIfExists(path);
  const requiredMode = stats?.isDirectory() ? 0o700 : 0o400;
  if (stats && !stats.isSymbolicLink() && (stats.mode & requiredMode) !== requiredMode)
    chmodSync(path, stats.mode | requiredMode);
  return stats;
}

/** False for a symbolic link to a directory. */
export const isDirectory = (path: string): boolean => lstatIfExists(path)?.isDirectory() === true;
