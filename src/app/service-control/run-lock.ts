import { join } from 'node:path';
import { createHome } from '../../platform/home/create.ts';
import { releaseDiskReserve } from '../../platform/home/disk.ts';
import type { RunPaths } from '../../platform/home/paths.ts';
import { findLockHolder, withLock } from '../../platform/process/mutex.ts';

const getLockDirectory = ({ home, id }: RunPaths): string => join(home.service, 'run-locks', id);

/** Serializes the commands that act on an ended run: `clean`, `land`, and those that reopen it. */
export function withRunLock<T>(paths: RunPaths, work: () => Promise<T>): Promise<T> {
  createHome(paths.home);
  releaseDiskReserve(paths.home);
  return withLock(getLockDirectory(paths), work);
}

export const isRunLocked = async (paths: RunPaths): Promise<boolean> =>
  (await findLockHolder(getLockDirectory(paths))) !== undefined;
