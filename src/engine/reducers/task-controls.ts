import { listReachable } from '../../lib/graph.ts';
import { listJobs, scheduleImmediatePoll } from '../jobs/job.ts';
import { findRunningStep, getTask, isHeldForPlan, isTaskFinished } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { Step } from '../steps.ts';
import type { Task, TaskReason } from '../task.ts';
import { recordDroppedStacks } from './stack-waste.ts';
import { finishTask, INITIAL_RETRY_COUNTERS, transitionTask } from './task.ts';

/** Clears every hold that requires a fix rather than a decision, and schedules immediate retries. */
export function clearRetryableHolds(state: RunState): void {
  for (const running of Object.values(state.inFlight)) running.hasError = false;
  listJobs(state).forEach(scheduleImmediatePoll);
  for (const repo of Object.values(state.repos)) {
    repo.publishError = undefined;
    repo.publishAfter = 0;
    repo.offeredHead = undefined;
    // Failing base checks are often fixed by a new commit on the base.
    repo.needsBaseUpdate ||= state.hold?.code === 'red_base';
  }
  if (!isHeldForPlan(state)) {
    state.hold = undefined;
    state.invalidResultCount = 0;
  }
}

export function retryTask(task: Task | undefined): void {
  if (task?.next !== 'blocked') return;
  if (task.reason?.code === 'no_verdict') transitionTask(task, 'review', { role: task.panel?.waiting[0] });
  // A research task has no change to rebase, so it restarts from the current tip.
  else
    transitionTask(task, 'execute', {
      ...INITIAL_RETRY_COUNTERS,
      ...(task.kind === 'research' ? { base: undefined } : { refresh: true }),
    });
}

export function cancelTasks(state: RunState, tasks: Task[], getReason: (task: Task) => TaskReason): void {
  const keys = new Set(tasks.map((task) => task.running));
  stopSteps(state, (step) => keys.has(step.key));
  recordDroppedStacks(state, tasks);
  for (const task of tasks) finishTask(state, task, 'cancelled', { reason: getReason(task) });
  state.backlog = state.backlog.filter((id) => !isTaskFinished(getTask(state, id)));
}

/** Stops the running step of `task`, and keeps any result so far from transitioning the task. */
export function supersedeRunningStep(state: RunState, task: Task): void {
  stopSteps(state, (step) => step.key === task.running);
  const running = findRunningStep(state, task);
  if (running) running.isSuperseded = true;
  task.deferredFailure = undefined;
}

/** `root`, and the tasks that depend on it through tasks that satisfy `isIncluded`. */
export function listTaskWithDependents(
  state: RunState,
  root: Task,
  isIncluded = (task: Task) => !isTaskFinished(task),
): Task[] {
  const dependents = new Map<string, Task[]>(Object.keys(state.tasks).map((id) => [id, []]));
  for (const task of Object.values(state.tasks)) {
    if (isIncluded(task)) for (const dependency of task.needs) dependents.get(dependency)?.push(task);
  }
  return listReachable([root], ({ id }) => dependents.get(id) ?? []);
}

/**
 * Only steps with a slot run processes, and a merge, which runs a package manager even without one. The others are
 * short, except for a job step on an unresponsive cluster.
 */
export function stopSteps(state: RunState, matches: (step: Step) => boolean): void {
  for (const running of Object.values(state.inFlight)) {
    const { step } = running;
    const runsProcesses = step.slot !== undefined || step.kind === 'merge';
    if ((runsProcesses || (step.job && state.aborting)) && matches(step)) running.stopping = true;
  }
}
