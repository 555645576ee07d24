import { resolve } from 'node:path';
import type { RunSpec } from '../../../engine/spec.ts';
import { InputError } from '../../../lib/errors.ts';
import { isFile } from '../../../platform/fs/files.ts';
import type { HomePaths } from '../../../platform/home/paths.ts';
import type { RunLauncher } from '../../../runtime/launch/prepared-run.ts';
import { listResumableRuns } from '../../../store/resumable.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { getBatchSpec } from '../files.ts';
import { batchModel } from '../model/index.ts';
import type { BatchSpec } from '../model/spec.ts';
import { countAllItems, listRecentItems } from '../model/state.ts';
import type { BatchOptions } from './options.ts';

/** Returns the batch to resume: the one with the specified id, or the newest that was started from the file. */
export function getPreviousBatch(home: HomePaths, path: string, options: BatchOptions): RunRecord {
  if (options.base) throw new InputError('A batch keeps its base. Leave out --base.');
  const id = options.id ?? (isFile(path) ? undefined : options.file);
  const [previousRun] = listResumableBatches(home, (spec, { file }) => (id ? spec.id === id : file === resolve(path)));
  if (previousRun) return previousRun;
  const description = id ? `is called ${id}` : `was started from ${path}`;
  throw new InputError(
    `No resumable batch ${description}. An aborted or cleaned batch cannot be resumed. See: codearmy list`,
  );
}

/** A new batch ignores a previous batch's rewrites, graveyard and branch, and would repeat their agent calls. */
export function assertNoRepeatedItems(home: HomePaths, batch: BatchSpec): void {
  const previousRun = listBatchesSharingQueues(home, batch).find(
    ({ state }) => state.ended && countAllItems(state).landed > 0,
  );
  if (!previousRun) return;
  const { id } = previousRun.spec;
  throw new InputError(
    `The batch ${id} has done some of these items. Resume it with: codearmy batch ${id} --resume. To start a new batch, pass a new --id.`,
  );
}

export const listBatchesSharingQueues = (home: HomePaths, { queues }: BatchSpec): RunRecord[] =>
  listResumableBatches(home, (_, other) =>
    other.queues.some(({ file }) => queues.some((queue) => queue.file === file)),
  );

export async function resumeBatch({ resumeRun }: RunLauncher, record: RunRecord, spec: RunSpec): Promise<RunRecord> {
  const { state } = record;
  const names = getBatchSpec({ spec }).queues.map(({ name }) => name);
  const orphan = listRecentItems(state).find(({ item }) => !item.isResultPersisted && !names.includes(item.queue));
  if (orphan)
    throw new InputError(`${orphan.id} is under way, so the batch file must keep its queue, ${orphan.item.queue}.`);
  const pendingReviewers = listRecentItems(state).flatMap(
    ({ next, panel }) => (next === 'review' && panel?.waiting) || [],
  );
  const removedRole = pendingReviewers.find((role) => !spec.config.roles[role]);
  if (removedRole)
    throw new InputError(
      `An item is waiting for ${removedRole}, so it must stay on the panel until the round is over.`,
    );
  await resumeRun(record, spec);
  return record;
}

/** Sorted newest first. */
const listResumableBatches = (home: HomePaths, matches: (spec: RunSpec, batch: BatchSpec) => boolean): RunRecord[] =>
  listResumableRuns(home, batchModel, (spec) => spec.batch !== undefined && matches(spec, spec.batch)).sort(
    (a, b) => b.state.createdAt - a.state.createdAt,
  );
