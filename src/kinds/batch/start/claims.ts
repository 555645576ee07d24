import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import * as z from 'zod';
import type { RunSpec } from '../../../engine/spec.ts';
import { InputError } from '../../../lib/errors.ts';
import { readJsonIfExists, writeJson } from '../../../platform/fs/json-file.ts';
import { getHomePaths, getRunPaths, type HomePaths } from '../../../platform/home/paths.ts';
import { withLock } from '../../../platform/process/mutex.ts';
import { getBatchSpec } from '../files.ts';
import { listBatchesSharingQueues } from './previous-run.ts';

/**
 * Calls `start` unless an unfinished batch uses one of the queues of `spec`. Run records determine ownership. The claim
 * files in the user's cache, which all homes share, only identify the home to search.
 */
export function withQueueClaims<T>(home: HomePaths, spec: RunSpec, start: () => Promise<T>): Promise<T> {
  const batch = getBatchSpec({ spec });
  const dir = join(envPaths('codearmy', { suffix: '' }).cache, 'queues');
  const claimFiles = batch.queues.map(({ file }) => join(dir, `${hash('sha256', file)}.json`));
  return withLock(join(dir, 'lock'), async () => {
    const roots = new Set([
      home.root,
      ...claimFiles.flatMap((claimFile) => readJsonIfExists(claimFile, z.string()) ?? []),
    ]);
    const conflictingRun = [...roots]
      .filter((root) => existsSync(root))
      .flatMap((root) => listBatchesSharingQueues(getHomePaths(root), batch))
      .find(({ state, paths }) => !state.ended && paths.record !== getRunPaths(home, spec.id).record);
    if (conflictingRun) {
      const { id, home: otherHome } = conflictingRun.paths;
      throw new InputError(
        `The batch ${id}${otherHome.root === home.root ? '' : `, in ${otherHome.root},`} has not ended, and a queue takes one batch at a time. Resume it (codearmy batch ${id} --resume), or abort it.`,
      );
    }
    await Promise.all(claimFiles.map((claimFile) => writeJson(claimFile, home.root)));
    return start();
  });
}
