// A circuit breaker for provider errors that no adapter recognises.
//
// One such error may be caused by its task or by the provider. So its outcome is deferred, and other tasks run first.
// If the provider then answers another call, the outcome is applied as an ordinary failure. If other tasks get the same
// error, the run is held and the outcomes are discarded, so no kind of run has anything to undo.

import { findHost, markHostUnavailable, updateHost } from '../hosts/reducers.ts';
import type { RunModel } from '../model.ts';
import { listActiveTasks } from '../selectors.ts';
import type { RunningStep, RunState } from '../state.ts';
import { type AgentStep, isAgentStep, type Outcome } from '../steps.ts';
import type { DeferredFailure, Task } from '../task.ts';
import { normalizeMessage } from '../warnings.ts';
import { decrementAttemptCount } from './interruption.ts';

/** The run is held as soon as this many tasks have got the same error for the first time. */
export const TASK_COUNT_THRESHOLD = 3;
/** The same, once no other task can run. It applies to CLIs only: a `command` agent's error is weaker evidence. */
const IDLE_TASK_COUNT_THRESHOLD = 2;
/** Bounds the state when every task fails with a different error. */
const MAX_DEFERRED_COUNT = 20;
/** A `command` agent that fails after this long is taken to have worked on its task. */
const MAX_COMMAND_ERROR_MS = 60_000;

type DeferredTask = Task & { deferredFailure: DeferredFailure };

/** Returns whether the `outcome` of an uninterrupted task step is deferred, and so must not reach `model` yet. */
export function deferProviderError(
  model: RunModel,
  state: RunState,
  task: Task,
  running: RunningStep,
  outcome: Outcome,
): boolean {
  const { step, startedAt } = running;
  if (!isAgentStep(step)) return false;
  if (!isProviderError(step, outcome)) {
    applyFailuresBefore(model, state, step, startedAt);
    task.providerError = undefined;
    return false;
  }
  const signature = `${getEndpoint(step)} ${normalizeMessage(outcome.note ?? '')}`;
  if (task.providerError?.signature === signature && task.providerError.isCausedByTask) return false;
  const failure = { step, outcome, signature, endedAt: state.updatedAt, next: task.next };
  if (model.applyProviderError) return model.applyProviderError(state, task, failure);
  task.deferredFailure = failure;
  state.hasDeferredFailures = true;
  return true;
}

/** After every event: holds the run, or applies deferred failures. `isIdle` means that no further evidence can come. */
export function resolveDeferredFailures(model: RunModel, state: RunState, isIdle: boolean): void {
  const tasks = listDeferredTasks(state);
  state.hasDeferredFailures = tasks.length > 0;
  for (const signature of new Set(tasks.map((task) => task.deferredFailure.signature))) {
    const group = tasks.filter((task) => task.deferredFailure?.signature === signature);
    const failure = group.at(-1)?.deferredFailure;
    if (failure && exceedsThreshold(group, failure, isIdle)) holdRun(state, group, failure);
  }
  // Calls that were in flight when the run was held fail for the same reason.
  if (state.hold?.code === 'agent') for (const task of listDeferredTasks(state)) discardFailure(task);
  const remaining = listDeferredTasks(state);
  // A discarded failure makes its task runnable again, so the rest stay deferred.
  const appliesAll = isIdle && remaining.length === tasks.length;
  for (const task of appliesAll ? remaining : remaining.slice(0, -MAX_DEFERRED_COUNT)) applyFailure(model, state, task);
}

function exceedsThreshold(group: Task[], { step, signature }: DeferredFailure, isIdle: boolean): boolean {
  if (isIdle) return group.length >= (step.agent.name === 'command' ? TASK_COUNT_THRESHOLD : IDLE_TASK_COUNT_THRESHOLD);
  // Tasks that held the run before do not count, so that after `resume` other tasks are tried too.
  return group.filter((task) => task.providerError?.signature !== signature).length >= TASK_COUNT_THRESHOLD;
}

function isProviderError(step: AgentStep, { result, isProviderError, ms = 0, commit, isEmpty }: Outcome): boolean {
  if (result !== 'failed' || !isProviderError) return false;
  const hasEdits = commit !== undefined && commit !== step.commit && !isEmpty;
  return step.agent.name !== 'command' || (!hasEdits && ms <= MAX_COMMAND_ERROR_MS);
}

/** The provider has answered `step`, so the errors that it gave before `startedAt` were caused by their tasks. */
function applyFailuresBefore(model: RunModel, state: RunState, step: AgentStep, startedAt: number): void {
  for (const task of listDeferredTasks(state)) {
    const { step: failedStep, endedAt, signature } = task.deferredFailure;
    if (endedAt > startedAt || getEndpoint(failedStep) !== getEndpoint(step)) continue;
    task.providerError = { signature, isCausedByTask: true };
    applyFailure(model, state, task);
  }
}

export function holdRun(state: RunState, tasks: Task[], { step, outcome }: DeferredFailure): void {
  for (const task of tasks) discardFailure(task);
  const ids = tasks.map(({ id }) => id).join(', ');
  const note = `${step.agent.provider} failed repeatedly with one error (on ${ids}). No attempt was spent. ${outcome.note}`;
  // A remote host has its own login, so only that host is marked unavailable.
  const host = findHost(state, step.host);
  if (host) updateHost(state, markHostUnavailable(host, note));
  else state.hold ??= { code: 'agent', note, step: step.key };
}

function discardFailure(task: Task): void {
  if (!task.deferredFailure) return;
  decrementAttemptCount(task, task.deferredFailure.step);
  task.providerError = { signature: task.deferredFailure.signature };
  task.deferredFailure = undefined;
}

function applyFailure(model: RunModel, state: RunState, task: Task): void {
  const failure = task.deferredFailure;
  task.deferredFailure = undefined;
  // A control may have transitioned the task in the meantime.
  if (failure?.next !== task.next) return;
  model.applyTaskStepResult(state, task, failure.step, failure.outcome);
  state.lastAppliedFailures = { seq: state.seq, taskIds: [...listJustFailedTasks(state), task].map(({ id }) => id) };
}

export const listDeferredTasks = (state: RunState): DeferredTask[] =>
  state.hasDeferredFailures
    ? listActiveTasks(state).filter((task): task is DeferredTask => task.deferredFailure !== undefined)
    : [];

/** The tasks whose deferred failures were applied by the last event. */
export const listJustFailedTasks = ({ lastAppliedFailures, seq, tasks }: RunState): Task[] =>
  lastAppliedFailures?.seq === seq ? lastAppliedFailures.taskIds.flatMap((id) => tasks[id] ?? []) : [];

const getEndpoint = ({ agent }: AgentStep): string => `${agent.provider} ${agent.model}`;
