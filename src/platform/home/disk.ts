import { existsSync, rmSync, statfsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { HomePaths } from './paths.ts';

const RESERVE_BYTES = 8 << 20;

/** Also true if the only free space is the released reserve. */
export function isDiskFull(home: HomePaths): boolean {
  const { bavail, bsize } = statfsSync(home.root);
  return bavail * bsize <= 2 * RESERVE_BYTES;
}

/** Keeps a reserve file, and deletes it when the disk is full, so that the run's stop can still be recorded. */
export async function maintainDiskReserve(home: HomePaths): Promise<void> {
  const file = getReserveFile(home);
  const { bavail, bsize } = statfsSync(home.root);
  releaseDiskReserve(home);
  if (!existsSync(file) && bavail * bsize > 4 * RESERVE_BYTES) await writeFile(file, Buffer.alloc(RESERVE_BYTES));
}

export function releaseDiskReserve(home: HomePaths): void {
  if (isDiskFull(home)) rmSync(getReserveFile(home), { force: true });
}

const getReserveFile = (home: HomePaths): string => join(home.service, 'reserve');
