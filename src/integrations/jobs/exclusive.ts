import { join } from 'node:path';
import pLimit from 'p-limit';
import * as z from 'zod';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { isAlive } from '../../platform/process/supervisor.ts';

const LockHolder = z.object({ dir: z.string(), tag: z.string() });
type LockHolder = z.infer<typeof LockHolder>;

const runExclusive = pLimit(1);

/**
 * Calls `start` unless an exclusive job of any run in `home` is alive, and returns whether it did. The holder's process
 * is the lock, so a crash releases it.
 */
export function withExclusiveJobLock(
  home: HomePaths,
  requester: LockHolder,
  start: () => Promise<void>,
): Promise<boolean> {
  const file = join(home.runtime, 'exclusive-job.json');
  return runExclusive(async () => {
    const holder = readJsonIfExists(file, LockHolder);
    if (holder && (await isAlive(holder.dir, holder.tag, true))) return false;
    await writeJson(file, requester);
    await start();
    return true;
  });
}
