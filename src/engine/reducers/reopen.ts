// A reopened run is a transaction: its new result is published once it is verified, and an abort restores the old one.
import { patch } from '../../lib/patch.ts';
import { findTask, getRepo, isTaskFinished } from '../selectors.ts';
import type { Repo, RestorePoint, RunState } from '../state.ts';
import { finishTask } from './task.ts';

/** Reopens a completed run for a change to its result. Does nothing to a run in any other state. */
export function reopenCompletedRun(state: RunState): void {
  if (state.ended !== 'completed') return;
  state.restorePoint = createRestorePoint(state);
  state.nextRestorePoint = undefined;
  state.ended = undefined;
  state.isUpdating = true;
  state.cleanedUp = false;
  // Once a result has landed, people continue on the base, so new work starts from there.
  for (const repo of Object.values(state.repos)) {
    repo.needsBaseUpdate = true;
    repo.updatesOnlyIfLanded = true;
  }
}

/** Reopens an ended run for new work, as opposed to an update that only merges the base. */
export function reopenRun(state: RunState): void {
  state.ended = undefined;
  state.failure = undefined;
  state.isUpdating = false;
  state.restorePoint = undefined;
}

export const canReopenRun = ({ ended }: RunState): boolean => ended === 'completed' || ended === 'failed';

function createRestorePoint({ stage, repos }: RunState): RestorePoint {
  const copies = Object.entries(repos).map(([name, repo]): [string, Repo] => [name, { ...repo }]);
  return { stage, repos: Object.fromEntries(copies), landedTaskIds: [] };
}

/** Called after `clean_up`, which follows the final check. */
export function prepareRestorePoint(state: RunState): void {
  if (!state.restorePoint || state.aborting) return;
  if (state.failure) state.restorePoint = undefined;
  else state.nextRestorePoint = createRestorePoint(state);
}

/** Called after `name` was published. A published commit is never taken back, so the old restore point is void. */
export function advanceRestorePoint(state: RunState, name: string): void {
  if (!state.restorePoint) return;
  const { published } = getRepo(state, name);
  const next = state.nextRestorePoint;
  const isVerified = next !== undefined && next.repos[name]?.tip === published;
  if (next?.repos[name]) patch(next.repos[name], { published, adoptedHead: undefined });
  // A copy, because the state must be equal after a round trip through JSON.
  state.restorePoint = isVerified ? JSON.parse(JSON.stringify(next)) : undefined;
}

export function recordLandedTask(state: RunState, id: string): void {
  if (!state.restorePoint) return;
  for (const point of [state.restorePoint, state.nextRestorePoint]) point?.landedTaskIds.push(id);
  // The new tip is withheld from the branch until the next `clean_up`.
  state.cleanedUp = false;
}

/** Returns an aborted run to its last verified result. What has landed since stays on its refs, as unfinished work. */
export function restoreVerifiedResult(state: RunState): void {
  const { restorePoint, aborting } = state;
  if (!restorePoint) return;
  const landedTasks = restorePoint.landedTaskIds.flatMap((id) => findTask(state, id) ?? []);
  for (const task of [...landedTasks, ...Object.values(state.tasks).filter((other) => !isTaskFinished(other))])
    finishTask(state, task, 'cancelled', { reason: { code: 'cancelled', note: aborting?.note } });
  for (const phase of state.phases) phase.finished = true;
  state.repos = restorePoint.repos;
  state.stage = restorePoint.stage;
  state.backlog = [];
  state.interrupted = undefined;
  state.failure = undefined;
}
