import { getCheckCapacity, isCheckStep, isSubsetCheck, listQueuedTasks } from '../early-checks.ts';
import { getRepo, getTask, hasChecks, isFeedbackTask, listActiveTasks } from '../selectors.ts';
import { isWaitingForDependencies } from '../stack.ts';
import type { RunState } from '../state.ts';
import type { Step } from '../steps.ts';
import type { Task } from '../task.ts';
import type { Clock } from './clock.ts';
import { MAX_MERGE_CANDIDATES, toCandidate } from './repo.ts';
import { createStep, findFreeSlot } from './step.ts';

/** A shorter review leaves nothing to overlap. */
const MIN_REVIEW_MS = 300;
const MAX_PREDICTED_REVIEWS = 8;

interface PremergeOptions {
  canAdvance?(task: Task): boolean;
  /** The kind's merge requires a clean checkout, which a task's own check does not provide. */
  isMergeClean?: boolean;
}

/** Returns a step that checks the most likely merge that has not been checked, if there is idle check capacity. */
export function createPremergeStep(
  state: RunState,
  clock: Clock,
  { canAdvance = () => true, isMergeClean }: PremergeOptions = {},
): Step | undefined {
  const runningSteps = Object.values(state.inFlight);
  const reviewedTasks = runningSteps
    .filter(({ step, stopping, startedAt }) => {
      if (step.kind !== 'review' || stopping) return false;
      const task = getTask(state, step.task);
      const isChecked = getRepo(state, task.repo).hasTaskChecks || hasChecks(state, task);
      return isChecked && task.commit && canAdvance(task) && clock.hasReached(startedAt + MIN_REVIEW_MS);
    })
    .slice(0, MAX_PREDICTED_REVIEWS)
    .map(({ step }) => getTask(state, step.task))
    .filter(({ next }) => next === 'review');
  if (reviewedTasks.length === 0 || countIdleCheckSlots(state) <= 0) return undefined;
  // Each needs a worktree of its own, and the other half stays free for merges and for checks that were not foreseen.
  if (runningSteps.filter(({ step }) => step.kind === 'premerge').length >= getCheckCapacity(state) / 2)
    return undefined;

  const tasks = listLikelyMerges(state, reviewedTasks).find(
    (merge) => (isMergeClean || !isOwnCheckSufficient(state, merge)) && needsCheck(state, merge),
  );
  if (!tasks) return undefined;
  return createStep(state, 'premerge', {
    repo: tasks[0]?.repo,
    changes: tasks.map(toCandidate),
    slot: findFreeSlot(state),
  });
}

/** The coordinator's check capacity, less the running checks, the waiting ones, and one for each running executor. */
function countIdleCheckSlots(state: RunState): number {
  const runningCount = Object.values(state.inFlight).filter(
    ({ step }) => !step.host && (isCheckStep(step) || step.kind === 'execute' || step.kind === 'debug'),
  ).length;
  const waitingCount = listActiveTasks(state).filter(
    (task) => task.next === 'check' && !task.running && !isWaitingForDependencies(state, task),
  ).length;
  return getCheckCapacity(state) - runningCount - waitingCount;
}

/** Whether the merge is of one task whose own check has cached the same tree and commands. A restack may change both. */
function isOwnCheckSufficient(state: RunState, [task, ...others]: Task[]): boolean {
  if (!task || others.length > 0 || task.lastHost || isFeedbackTask(task) || state.policy.stack) return false;
  const { tip, hasTaskChecks, hasHadConflict } = getRepo(state, task.repo);
  return task.base === tip && !hasTaskChecks && !hasHadConflict;
}

/** Each task lands after the merge queue: with all reviews that started before its own, or else ahead of them. */
function listLikelyMerges(state: RunState, reviewedTasks: Task[]): Task[][] {
  const inOrder = reviewedTasks.map(({ repo }, index) => [
    ...listQueuedTasks(state, repo),
    ...reviewedTasks.slice(0, index + 1).filter((task) => task.repo === repo),
  ]);
  return [...inOrder, ...reviewedTasks.map((task) => [...listQueuedTasks(state, task.repo), task])];
}

/** False if `tasks` have been checked together, or some of them have failed. A new revert has no commit to check. */
function needsCheck({ earlyChecks = [] }: RunState, tasks: Task[]): boolean {
  if (tasks.length > MAX_MERGE_CANDIDATES || tasks.some(({ commit }) => !commit)) return false;
  return !earlyChecks.some(
    (check) => isSubsetCheck(check, tasks) && (check.hasPassed === false || check.changes.length === tasks.length),
  );
}
