// Avoids calls that a merge conflict would make worthless: a review or a rework of a change that no longer merges, and
// the resolution of a conflict in a file that another resolution is about to change again.
import { getRepo, isPlannedTask, listActiveTasks } from './selectors.ts';
import type { RunState } from './state.ts';
import type { Outcome } from './steps.ts';
import type { Task } from './task.ts';

/** Bounds the payload of a merge step. */
const MAX_CONFLICT_PATHS = 10;

/** The states in which a task advances without a person or an outside event. */
const ADVANCING_STATES: Task['next'][] = ['execute', 'debug', 'check', 'review', 'merge'];

/** A run without conflicts pays nothing for the probe. */
export function needsConflictProbe(state: RunState, task: Task): boolean {
  const { hasHadConflict, tip } = getRepo(state, task.repo);
  if (!hasHadConflict || !task.isProbeDue || (task.next !== 'review' && task.next !== 'execute')) return false;
  if (task.stack || task.submission || task.interrupted) return false;
  return isPlannedTask(task) && task.kind === 'code' && task.commit !== undefined && task.base !== tip;
}

const haveCommonPath = (a: string[] = [], b: string[] = []): boolean => a.some((path) => b.includes(path));

/** Whether another task is resolving a conflict in one of `paths`. One that itself waits does not count. */
const isBeingResolved = (state: RunState, { id, repo }: Task, paths: string[]): boolean =>
  listActiveTasks(state).some(
    (other) =>
      haveCommonPath(other.conflictPaths, paths) &&
      other.id !== id &&
      other.repo === repo &&
      ADVANCING_STATES.includes(other.next) &&
      !(other.awaitedPaths || other.stack || other.deferredFailure),
  );

export const isAwaitingResolution = (state: RunState, task: Task): boolean =>
  task.awaitedPaths !== undefined && isBeingResolved(state, task, task.awaitedPaths);

type Rejection = NonNullable<Outcome['returned']>[number];

/** Returns one conflicting change for each path. The others are deferred, and keep their commit and their state. */
export function deferCompetingConflicts(
  state: RunState,
  rejections: Rejection[],
  pathsByTask: Record<string, string[]>,
): Pick<Outcome, 'returned' | 'deferred'> {
  const returned: Rejection[] = [];
  const deferred: NonNullable<Outcome['deferred']> = [];
  for (const rejection of rejections) {
    const task = state.tasks[rejection.task];
    const paths = rejection.why === 'conflict' ? pathsByTask[rejection.task]?.slice(0, MAX_CONFLICT_PATHS) : undefined;
    const hasCompetitor =
      task &&
      paths &&
      (isBeingResolved(state, task, paths) || returned.some((other) => haveCommonPath(other.paths, paths)));
    if (hasCompetitor) deferred.push({ task: task.id, paths });
    else returned.push({ ...rejection, paths });
  }
  return { returned: returned.length > 0 ? returned : undefined, deferred: deferred.length > 0 ? deferred : undefined };
}
