import { existsSync } from 'node:fs';
import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { getForgeName } from '../../engine/forges.ts';
import { getRepo } from '../../engine/selectors.ts';
import { cancelAndCleanUpAllJobs } from '../../integrations/jobs/slurm/cancel.ts';
import { getKind } from '../../kinds/index.ts';
import { MODELS } from '../../kinds/models.ts';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { hasInterruptedLanding } from '../../platform/git/landing-transaction.ts';
import { compareRef } from '../../platform/git/publish.ts';
import { listRefs } from '../../platform/git/remote.ts';
import { getRunPaths, type RunPaths } from '../../platform/home/paths.ts';
import { deleteTrashEntry, listTrashEntries, moveToTrash } from '../../platform/home/trash.ts';
import { getProcessTag, killTaggedProcesses } from '../../platform/process/kill.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { removeInterruptedStarts } from '../../runtime/launch/claim.ts';
import { findLastSavedStep } from '../../runtime/reports/selectors.ts';
import { getRunClone } from '../../store/clone.ts';
import { hasEnded, listDeletedRuns, listRuns, resolveRun, wasDeleted } from '../../store/find.ts';
import { getForgeSyncStatus } from '../../store/forge/sync-status.ts';
import { hasPendingControl, readInboxMessages } from '../../store/pending-controls.ts';
import { RunRecord } from '../../store/run-record.ts';
import { removeSecrets } from '../../store/secrets.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { withRunLock } from '../service-control/run-lock.ts';

/** Without `id`, every ended run. */
export const CleanRunsInput = z.object({ id: z.string().optional(), force: z.boolean().default(false) });

interface CleanResult {
  id: string;
  removed: boolean;
  unlanded: string[];
}

/** Removes ended runs' clones, logs and secrets. Records and result branches stay. */
export async function cleanRuns(
  { home, env }: CallerContext,
  input: z.input<typeof CleanRunsInput>,
): Promise<CleanResult[]> {
  const { id, force } = parseInput(CleanRunsInput, input);
  const deletedIds = listDeletedRuns(home);
  const ids =
    id === undefined ? [...listRuns(home), ...deletedIds] : [deletedIds.includes(id) ? id : resolveRun(home, id)];
  const runs = ids.map((runId) => getRunPaths(home, runId));
  const interruptedIds = id === undefined ? await removeInterruptedStarts(home) : [];
  const results: CleanResult[] = interruptedIds.map((runId) => ({ id: runId, removed: true, unlanded: [] }));
  for (const paths of runs) {
    if (isEndedOrDeleted(paths) && !existsSync(paths.runtime)) {
      // An earlier `clean` may have been interrupted.
      removeSecrets(paths);
      continue;
    }
    const result =
      isEndedOrDeleted(paths) && (await withRunLock(paths, () => cleanRun(paths, force, cleanEnvironment(env))));
    if (result) results.push(result);
    else if (id !== undefined) throw new InputError(describeOpenRun(paths), 'invalid_state');
  }
  for (const entry of listTrashEntries(home)) await deleteTrashEntry(entry);
  return results;
}

/** Returns undefined if the run has been reopened, or is about to be. The caller holds the run's lock. */
async function cleanRun(paths: RunPaths, force: boolean, env: Env): Promise<CleanResult | undefined> {
  if (wasDeleted(paths)) await killTaggedProcesses(getProcessTag(paths));
  else if (isReopening(paths) || !hasEnded(paths)) return undefined;
  if (!existsSync(paths.runtime)) return { id: paths.id, removed: true, unlanded: [] };
  const unlanded = await listUnlandedWork(paths, env).catch((error) => [
    `work that could not be checked (${getErrorMessage(error)})`,
  ]);
  await cancelAndCleanUpAllJobs(paths, env).catch((error) =>
    unlanded.push(`an unreachable job (${getErrorMessage(error)})`),
  );
  const removed = force || unlanded.length === 0;
  if (removed) {
    moveToTrash(paths.home, paths.runtime);
    removeSecrets(paths);
  }
  return { id: paths.id, removed, unlanded };
}

function isReopening(paths: RunPaths): boolean {
  const messages = readInboxMessages(paths);
  return messages.length > 0 && hasPendingControl(new RunRecord(paths, MODELS), messages);
}

const describeOpenRun = (paths: RunPaths): string =>
  hasEnded(paths)
    ? `A queued control is about to reopen ${paths.id}. Deliver it first: codearmy up`
    : `${paths.id} has not ended. End it first: codearmy abort ${paths.id}`;

const isEndedOrDeleted = (paths: RunPaths): boolean => wasDeleted(paths) || hasEnded(paths);

async function listUnlandedWork(paths: RunPaths, env: Env): Promise<string[]> {
  if (wasDeleted(paths)) throw new Error('its record was deleted');
  const record = new RunRecord(paths, MODELS);
  const { spec, state } = record;
  const publishedTaskIds = (await getKind(spec).listPublishedTaskIds?.(record, env)) ?? [];
  const unlandedWork = Object.values(state.tasks)
    .filter((task) => task.next !== 'done' && (task.submoduleEdits || !publishedTaskIds.includes(task.id)))
    .filter((task) => findLastSavedStep(record, task))
    .map((task) => task.id);
  unlandedWork.push(...(await listUnrecordedSubmoduleEdits(record, env)));
  if (getForgeSyncStatus(record)?.events_behind)
    unlandedWork.push(`events not yet synced to ${getForgeName(record.spec.config)}`);
  if (existsSync(paths.worktrees)) unlandedWork.push(`edits in ${paths.worktrees}`);
  for (const { name, branch, baseRef } of spec.repos) {
    const { base, tip } = getRepo(state, name);
    const clone = getRunClone(record, name, env);
    if (await hasInterruptedLanding(clone))
      unlandedWork.push(`an interrupted landing in ${name}, which \`codearmy land ${spec.id}\` finishes`);
    // The user may have deleted the branch since.
    const refs = [`refs/heads/${branch}`, ...(baseRef ? [baseRef] : [])];
    const comparisons = [];
    for (const ref of tip === base ? [] : refs) comparisons.push(await compareRef(clone, ref, tip));
    if (tip !== base && !comparisons.includes('contains')) unlandedWork.push(`the result for ${name}`);
  }
  return unlandedWork;
}

/** Records from before 0.3.1 do not list submodule edits, so this reads the clones' refs. */
async function listUnrecordedSubmoduleEdits(record: RunRecord, env: Env): Promise<string[]> {
  const unlandedWork = [];
  for (const clone of record.spec.repos.map(({ name }) => record.paths.clone(name)).filter(existsSync)) {
    for (const ref of (await listRefs(clone, ['refs/codearmy/submodule-edits/*'], env)).keys()) {
      const { step } = record.history.steps.get(ref.split('/')[3] ?? '') ?? {};
      const task = record.state.tasks[step?.task ?? ''];
      if (task && task.next !== 'done' && !task.submoduleEdits) unlandedWork.push(`${ref} in ${clone}`);
    }
  }
  return unlandedWork;
}
