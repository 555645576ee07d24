import type { RunModel } from './model.ts';
import { listModelRoles } from './model-role.ts';
import { findExceededBudget, findNextRole, findRunningStep, getTask, listAgentCandidates } from './selectors.ts';
import { isWaitingForDependencies, lacksDependencies } from './stack.ts';
import type { Phase, RunResult, RunState, UsageTotals } from './state.ts';
import type { Task } from './task.ts';

export type RunStatus = 'planning' | 'running' | 'paused' | 'needs_human' | RunResult;
export type TaskStatus =
  | 'pending'
  | 'executing'
  | 'waiting'
  | 'review_pending'
  | 'merging'
  | 'done'
  | 'blocked'
  | 'failed'
  | 'cancelled'
  | 'rejected'
  | 'set_aside';

export function computeRunStatus(state: RunState): RunStatus {
  if (state.ended) return state.ended;
  if (state.aborting) return 'running';
  if (state.paused) return 'paused';
  if (state.isAwaitingInput) return !state.hold && findExceededBudget(state) ? 'paused' : 'needs_human';
  return state.isPlanning ? 'planning' : 'running';
}

export function computeTaskStatus(state: RunState, task: Task, now: number): TaskStatus {
  const { next } = task;
  if (isTaskEliminated(task)) return next === 'failed' ? 'rejected' : 'set_aside';
  if (next === 'done' || next === 'blocked' || next === 'failed' || next === 'cancelled') return next;
  if (state.ended) return 'cancelled';
  if (task.base === undefined || (task.refresh && !state.active.includes(task.id))) return 'pending';
  if (!task.running && isWaitingForDependencies(state, task)) return lacksDependencies(task) ? 'pending' : 'waiting';
  if (next === 'merge') return 'merging';
  if (next === 'rank') return 'waiting';
  if (next === 'wait' ? !findRunningStep(state, task)?.step.agent : findOutage(state, task, now)) return 'waiting';
  return next === 'review' ? 'review_pending' : 'executing';
}

/** Whether the task competed with others and did not win, which is neither an error nor a cancellation by the user. */
export const isTaskEliminated = ({ next, reason }: Task): boolean =>
  reason?.code === 'verdict' && (next === 'failed' || next === 'cancelled');

/** The outage that prevents the next agent of `task` from starting. */
export function findOutage(state: RunState, task: Task, now: number): RunState['outages'][string] | undefined {
  const role = findNextRole(task);
  if (!role || task.running) return undefined;
  const outages = listModelRoles(state, role, task)
    .flatMap((modelRole) => listAgentCandidates(state, modelRole))
    .map(({ provider }) => state.outages[provider] ?? { until: 0, count: 0 });
  const [first] = outages.sort((a, b) => a.until - b.until);
  return first && first.until > now ? first : undefined;
}

/** Omits base merges that needed no agent. */
export const listVisibleTasks = (state: RunState, phase: Phase): Task[] =>
  phase.tasks.map((id) => getTask(state, id)).filter((task) => task.kind !== 'base' || task.stepCount > 0);

/** Null if calls were made and none has a known cost. */
export const getKnownCost = ({ usd, calls, unpriced }: UsageTotals): number | null =>
  calls > 0 && calls === unpriced ? null : Math.round(usd * 1e6) / 1e6;

/** If true, commands reach the run only from a terminal. */
export const isPollingStopped = ({ model, state }: { model: RunModel; state: RunState }): boolean =>
  Boolean(model.stopsPollingWhenEnded && state.ended && !model.isAwaitingAccept?.(state));

/** The run's result, including a pending one: the forge is synced just before the `ended` event. */
export const findRunResult = ({ ended, aborting, finalSync }: RunState): RunResult | undefined =>
  ended ?? (aborting ? undefined : finalSync?.ending);
