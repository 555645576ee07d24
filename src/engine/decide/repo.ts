import { findAwaitedCheck, isSubsetCheck, listQueuedTasks } from '../early-checks.ts';
import { hasExclusiveLocalJob } from '../jobs/job.ts';
import { hasChecks, isAdopting, isDrained, isTipPending, listActiveTasks } from '../selectors.ts';
import type { Repo, RunState } from '../state.ts';
import type { StepKind } from '../step-kinds.ts';
import type { Step } from '../steps.ts';
import type { Task } from '../task.ts';
import type { Clock } from './clock.ts';
import { canRunChecks, createStep, findFreeSlot } from './step.ts';

/** Bounds the step's payload, and the number of checks in a bisection. */
export const MAX_MERGE_CANDIDATES = 64;

/** Returns one `merge` step for the changes that are queued for one repository. */
export function createMergeStep(state: RunState, canAdvance = (_task: Task) => true): Step | undefined {
  for (const [repo, { hasTaskChecks }] of listReposWithoutRunningStep(state, 'merge')) {
    const queuedTasks = listQueuedTasks(state, repo)
      .filter((task) => !(task.reverts && isTipPending(state)))
      .filter(canAdvance)
      .slice(0, MAX_MERGE_CANDIDATES);
    const tasks = selectMergeBatch(state, queuedTasks);
    const isChecked = hasTaskChecks || tasks.some((task) => hasChecks(state, task));
    if (tasks.length === 0 || (isChecked && !canRunChecks(state))) continue;
    const candidates = tasks.map(toCandidate);
    return createStep(state, 'merge', { repo, candidates, slot: isChecked ? findFreeSlot(state) : undefined });
  }
  return undefined;
}

export const toCandidate = ({ id, base = '', commit = base }: Task) => ({ task: id, base, commit });

/** The most tasks that have passed an early check together, which can land at once. Otherwise all of `queuedTasks`. */
function selectMergeBatch(state: RunState, queuedTasks: Task[]): Task[] {
  const [passedCheck] = (state.earlyChecks ?? [])
    .filter((check) => check.hasPassed && isSubsetCheck(check, queuedTasks))
    .sort((a, b) => b.changes.length - a.changes.length);
  if (passedCheck) return queuedTasks.filter(({ id }) => passedCheck.changes.some(({ task }) => task === id));
  return findAwaitedCheck(state, queuedTasks) ? [] : queuedTasks;
}

export function createFetchBaseStep(state: RunState): Step | undefined {
  // The base is not updated while the first plan is being generated.
  if (state.phases.length === 0 && (state.stage !== 'baseline' || state.running)) return undefined;
  const isMerging = (repo: string) => listActiveTasks(state).some((task) => task.kind === 'base' && task.repo === repo);
  const dueRepo = listReposWithoutRunningStep(state, 'follow').find(
    ([name, repo]) => repo.needsBaseUpdate && !isMerging(name),
  );
  return dueRepo && createStep(state, 'follow', { repo: dueRepo[0], onlyIfLanded: dueRepo[1].updatesOnlyIfLanded });
}

export function createBaselineStep(state: RunState): Step | undefined {
  const repo = Object.keys(state.repos).find((name) => !state.repos[name]?.baseChecked);
  if (repo === undefined || hasExclusiveLocalJob(state)) return undefined;
  return createStep(state, 'baseline', { repo, slot: findFreeSlot(state) });
}

export function createRecheckStep(state: RunState): Step | undefined {
  const repo = Object.keys(state.repos).find((name) => state.repos[name]?.needsRecheck);
  return repo === undefined ? undefined : createStep(state, 'recheck', { repo, slot: findFreeSlot(state) });
}

/**
 * Updates the user's result branch: periodically while tasks run, and immediately when the run is idle. The step also
 * finds the commits that a person has added to it.
 */
export function createPublishStep(state: RunState, clock: Clock, isIdle: boolean): Step | undefined {
  // A run needs its branch to complete, even if nothing has landed. Not every kind of run has a `finish` stage.
  const isCompleting = state.cleanedUp && isDrained(state) && state.failure === undefined && !state.aborting;
  const isFinishing = state.stage === 'finish' || isCompleting;
  const isUrgent = isIdle || state.stage !== 'tasks' || state.aborting !== undefined;
  // The branch of a reopened run keeps the verified result until the new one has passed every check.
  const isWithheld = state.restorePoint && (!state.cleanedUp || state.aborting);
  for (const [name, repo] of listReposWithoutRunningStep(state, 'publish')) {
    const isStale = repo.adoptedHead || repo.tip !== (repo.published ?? (isFinishing ? undefined : repo.base));
    const isDue =
      isStale &&
      !isWithheld &&
      !isAdopting(state, name) &&
      ((isUrgent && !repo.publishError) || (!state.aborting && clock.hasReached(repo.publishAfter)));
    if (isDue) return createStep(state, 'publish', { repo: name });
    if (repo.needsBranchCheck && !state.aborting) return createStep(state, 'publish', { repo: name, checkOnly: true });
  }
  return undefined;
}

const listReposWithoutRunningStep = (state: RunState, kind: StepKind): [string, Repo][] =>
  Object.entries(state.repos).filter(
    ([name]) => !Object.values(state.inFlight).some(({ step }) => step.kind === kind && step.repo === name),
  );
