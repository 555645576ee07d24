// A leaky bucket of the calls that stacking has wasted. Stacking stops once it is full.
import type { RunState } from '../state.ts';
import type { Task } from '../task.ts';

const MAX_WASTE_LEVEL = 2;
/** So a run keeps stacking while it wastes less than one call for every four stacked tasks. */
const LEAK_PER_TASK = 0.25;

export function recordWastedCalls(state: RunState, callCount: number): void {
  if (callCount === 0) return;
  state.stackWaste ??= { callCount: 0, level: 0 };
  const waste = state.stackWaste;
  waste.callCount += callCount;
  waste.level += callCount;
  if (waste.level >= MAX_WASTE_LEVEL) waste.stoppedAtSeq ??= state.seq;
}

/** Called for a stacked task that moves onto the tip with no conflict, and needs no new check. */
export function recordUsefulStack({ stackWaste }: RunState): void {
  if (stackWaste) stackWaste.level = Math.max(0, stackWaste.level - LEAK_PER_TASK);
}

/** Counts the calls of those of `cancelledTasks` that were stacked on another one. */
export function recordDroppedStacks(state: RunState, cancelledTasks: Task[]): void {
  const cancelledIds = new Set(cancelledTasks.map(({ id }) => id));
  for (const { stack, needs, attempts } of cancelledTasks)
    if (stack && needs.some((id) => cancelledIds.has(id))) recordWastedCalls(state, attempts.executor ?? 0);
}
