// A `premerge` step checks a likely merge while its changes are reviewed. Its result is only a hint for scheduling: the
// `merge` step still requires a pass on the tree that lands, and finds it in the cache if the prediction was right.
import { isAwaitingResolution } from './conflicts.ts';
import { hasExclusiveLocalJob } from './jobs/job.ts';
import { listActiveTasks } from './selectors.ts';
import type { EarlyCheck, RunState } from './state.ts';
import type { Step } from './steps.ts';
import type { Task } from './task.ts';

export const isCheckStep = ({ kind, slot }: Step): boolean =>
  kind === 'check' || kind === 'premerge' || (kind === 'merge' && slot !== undefined);

/** The maximum number of concurrent checks on `host`. */
export function getCheckCapacity(state: RunState, host?: string): number {
  if (!host && hasExclusiveLocalJob(state)) return 0;
  return state.checksSerializedBy ? 1 : (state.policy.parallelChecks ?? state.policy.parallel);
}

export const formatTips = ({ repos }: RunState): string =>
  Object.values(repos)
    .map(({ tip }) => tip)
    .join(' ');

/** The tasks in the merge queue of `repo`, including those that are being merged. */
export const listQueuedTasks = (state: RunState, repo: string): Task[] =>
  listActiveTasks(state).filter(
    (task) => task.repo === repo && task.next === 'merge' && !task.stack && !isAwaitingResolution(state, task),
  );

export const isSubsetCheck = ({ changes }: EarlyCheck, tasks: Task[]): boolean =>
  changes.every((change) => tasks.some(({ id }) => id === change.task));

/** The running early check of exactly `tasks`. Their merge waits for it, rather than repeat it. */
export const findAwaitedCheck = (state: RunState, tasks: Task[]): EarlyCheck | undefined =>
  state.earlyChecks?.find(
    (check) => state.inFlight[check.key] && check.changes.length === tasks.length && isSubsetCheck(check, tasks),
  );
