import { getTask, isTaskFinished } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { Task } from '../task.ts';
import { listTaskFindings } from './approval.ts';

/**
 * Removes the oldest finished phases, so that the size of the state is bounded. Their tasks are still counted in
 * `state.compacted`, and their steps stay in the record.
 */
export function compactPhases(
  state: RunState,
  retention: { rounds: number; items: number },
  canCompact: (task: Task) => boolean,
): void {
  const { phases } = state;
  const exceedsRetention = () =>
    phases.slice(1).reduce((sum, { tasks }) => sum + Math.max(1, tasks.length), 0) >= retention.items;
  while (phases.length > retention.rounds && exceedsRetention()) {
    const tasks = (phases[0]?.tasks ?? []).map((id) => getTask(state, id));
    if (!tasks.every((task) => isTaskFinished(task) && !task.running && canCompact(task))) return;
    phases.shift();
    for (const task of tasks) compactTask(state, task);
    ensureCompactedCounts(state).before = phases[0]?.seq ?? 0;
  }
}

export function removeTaskFromPhase(state: RunState, task: Task): void {
  const phase = state.phases.find(({ id }) => id === task.phase);
  if (phase) phase.tasks = phase.tasks.filter((id) => id !== task.id);
}

export function compactTask(state: RunState, task: Task): void {
  removeTaskFromPhase(state, task);
  delete state.tasks[task.id];
  const { kind, next } = task;
  if (next === 'done' && task.approvals)
    state.compactedFindings = [...(state.compactedFindings ?? []), ...listTaskFindings(task)];
  if (kind === 'base') ensureCompactedCounts(state).merges += 1;
  else if (next === 'done' || next === 'failed' || next === 'cancelled') ensureCompactedCounts(state)[next] += 1;
}

function ensureCompactedCounts(state: RunState): NonNullable<RunState['compacted']> {
  state.compacted ??= { before: 0, done: 0, failed: 0, cancelled: 0, merges: 0 };
  return state.compacted;
}
