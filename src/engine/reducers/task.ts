import { patch } from '../../lib/patch.ts';
import { enqueueJob } from '../jobs/enqueue.ts';
import { computePollDelayMs, hasChecks, isRoleEnabled } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { Outcome, Step } from '../steps.ts';
import type { Task, TaskReason } from '../task.ts';
import { decrementAttemptCount } from './interruption.ts';

/** Each wait ends in a paid call, so a task whose agent keeps waiting is blocked after this many. */
const MAX_WAITS = 50;

/** The default task state machine: transitions `task` according to the `outcome` of `step`. */
export function applyTaskStepResult(state: RunState, task: Task, step: Step, outcome: Outcome): void {
  const createReason = (code: TaskReason['code']): TaskReason => ({ code, note: outcome.note, step: step.key });
  const { limits } = state.policy;
  const { result } = outcome;

  if (step.kind === 'poll') {
    const pollCount = (task.wait?.pollCount ?? 0) + 1;
    const isAwaited = task.wait?.pollCount !== undefined;
    // A condition command that cannot be run is returned to the agent that wrote it.
    if (isAwaited && result === 'blocked' && ++task.failureCount > limits.failures)
      blockTask(task, createReason('condition'));
    else if (result === 'done' || result === 'blocked') transitionTask(task, 'execute', { role: task.role });
    else if (isAwaited)
      task.wait = { pollCount, at: state.updatedAt + computePollDelayMs(pollCount), note: outcome.note };
  } else if (step.kind === 'review') {
    if (result === 'approve') applyReviewApproval(state, task);
    else if (result === 'rework' && ++task.reworkCount > limits.reworks) blockTask(task, createReason('reworks'));
    else if (result === 'rework') transitionTask(task, 'execute');
    else if (++task.invalidResultCount > limits.failures) blockTask(task, createReason('no_verdict'));
  } else if (result === 'done' || result === 'unchanged') {
    if (step.kind !== 'check' && hasChecks(state, task)) transitionTask(task, 'check');
    else if (isRoleEnabled(state, 'reviewer')) transitionTask(task, 'review');
    else applyReviewApproval(state, task);
  } else if (result === 'waiting') {
    decrementAttemptCount(task, step);
    if (++task.waitCount > MAX_WAITS) blockTask(task, createReason('waits'));
    else startWait(state, task, step, outcome);
  } else if (result === 'blocked') {
    if (task.triaged || step.kind === 'debug') blockTask(task, createReason('question'));
    else transitionTask(task, 'debug', { triaged: true, reason: createReason('question') });
  } else if (task.reason?.code === 'question') {
    blockTask(task, task.reason);
  } else if (++task.failureCount > limits.failures) {
    blockTask(task, createReason('failures'));
  } else {
    transitionTask(task, 'debug');
  }
}

/** For a kind of run without a debugger: the executing role retries instead. */
export function applyResultWithoutDebugger(state: RunState, task: Task, step: Step, outcome: Outcome): void {
  applyTaskStepResult(state, task, step, outcome);
  if (task.next === 'debug') task.next = 'execute';
}

function startWait(state: RunState, task: Task, { key }: Step, { until, order }: Outcome): void {
  transitionTask(task, 'wait', { role: task.role, wait: until ? { at: until } : { at: 0, pollCount: 0 } });
  if (order) enqueueJob(state, { ...order, task: task.id, askedIn: key });
}

export function applyReviewApproval(state: RunState, task: Task): void {
  if (task.kind === 'research') finishTask(state, task, 'done', { commit: undefined });
  else transitionTask(task, 'merge');
}

export function transitionTask(task: Task, next: Task['next'], changes: Partial<Task> = {}): void {
  patch(task, {
    next,
    role: undefined,
    invalidResultCount: 0,
    reason: undefined,
    wait: undefined,
    interrupted: undefined,
    isProbeDue: undefined,
    awaitedPaths: undefined,
  });
  patch(task, changes);
}

export const blockTask = (task: Task, reason: TaskReason): void => transitionTask(task, 'blocked', { reason });

/** Adds `task` to `state.active`, and removes it from the backlog. */
export function activateTask({ active, backlog }: RunState, { id }: Task): void {
  if (active.includes(id)) return;
  const index = backlog.indexOf(id);
  if (index >= 0) backlog.splice(index, 1);
  active.push(id);
}

export function finishTask(
  state: RunState,
  task: Task,
  next: 'done' | 'failed' | 'cancelled',
  changes: Partial<Task>,
): void {
  transitionTask(task, next, changes);
  state.active = state.active.filter((id) => id !== task.id);
}

/**
 * Neither this object nor a large plan's `fields` starts with a spread: V8 is slow to add properties to such a copy,
 * which doubles the time of a long replay.
 */
export const createTask = (
  fields: Omit<Task, keyof typeof INITIAL_TASK_FIELDS | 'attempts'> & Partial<Task>,
): Task => ({
  attempts: {},
  ...INITIAL_TASK_FIELDS,
  ...fields,
});

export const INITIAL_RETRY_COUNTERS = {
  failureCount: 0,
  reworkCount: 0,
  mergeRejectionCount: 0,
  waitCount: 0,
  invalidResultCount: 0,
  processLossCount: 0,
  triaged: false,
};
const INITIAL_TASK_FIELDS = { ...INITIAL_RETRY_COUNTERS, stepCount: 0, next: 'execute' as Task['next'] };
