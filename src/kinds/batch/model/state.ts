import type { Role } from '../../../engine/roles.ts';
import { getTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Task } from '../../../engine/task.ts';
import type { BatchPolicy, RoundSelection, StopCause } from './spec.ts';

/** Its size is independent of the queue lengths. */
export interface BatchState extends Pick<RoundSelection, 'credits' | 'census'> {
  round: number;
  next: 'draw' | 'items' | 'finalize' | 'push' | 'checkpoint' | 'end';
  /** The build error of the current round. */
  buildFailure?: string;
  hasForbiddenTerm: boolean;
  pushAttemptCount: number;
  nextPushAt: number;
  pushed?: string;
  /** Consecutive rounds with a failed build or a forbidden term, and items failed since the last landing. */
  consecutiveFailureCounts: { builds: number; forbidden: number; graveyard: number };
  /** The most recent items that each role, or the gate, has failed since its last success. */
  failedItemIdsByRole: Record<string, string[]>;
  stop?: { why: StopCause; note: string };
}

/** The additional state of a task that processes a queue item. */
interface ItemState {
  queue: string;
  round: number;
  /** The key of the step that completed each stage. Its report contains the stage's output. */
  outputs: Record<string, string>;
  refinements: number;
  /** The roles that requested the current fix, and the commit that they reviewed. */
  requestedChanges?: { roles: string[]; commit?: string };
  /** The panel has approved the current change. */
  isPassed?: boolean;
  /** The report of this step explains the last failure. */
  lastFailureStepKey?: string;
  /** The stage at which the item moved to the graveyard. */
  failedStage?: string;
  /** The circuit breaker has requeued the item. */
  wasRequeued?: boolean;
  /** The result is in `items.jsonl` or `graveyard.jsonl`. */
  isResultPersisted?: boolean;
}

declare module '../../../engine/state.ts' {
  interface RunState {
    batch?: BatchState;
  }
}

declare module '../../../engine/task.ts' {
  interface Task {
    item?: ItemState;
  }
}

export type ItemTask = Task & { item: ItemState };

export const getBatchState = (state: RunState): BatchState => state.batch as BatchState;

export const getBatchPolicy = (state: RunState): BatchPolicy => state.policy.batch as BatchPolicy;

/** False for a task that merges the base or the remote. */
export const isItem = (task: Task): task is ItemTask => task.item !== undefined;

/** Lists the items of the retained rounds. Compacted rounds keep only counts. */
export const listRecentItems = (state: RunState): ItemTask[] => Object.values(state.tasks).filter(isItem);

export const getItemTasks = (state: RunState, ids: string[]): ItemTask[] =>
  ids.map((id) => getTask(state, id)).filter(isItem);

export const isItemDeferred = (task: Task): boolean => task.reason?.code === 'sits_out';

export const isInGraveyard = ({ next }: Task): boolean => next === 'failed' || next === 'cancelled';

export const formatRoundId = (round: number): string => `R${String(round).padStart(4, '0')}`;

/** Returns the first stage with no output, or else the last stage, which fixes gate violations. */
export function getCurrentStage(state: RunState, { item }: ItemTask): { name: string; role: Role; isLast: boolean } {
  const stages = getBatchPolicy(state).stages[item.queue] ?? [];
  const stage = stages.find(({ name }) => !Object.hasOwn(item.outputs, name)) ?? stages.at(-1);
  return { name: '', role: '', ...stage, isLast: stage === stages.at(-1) };
}

export const countItems = (items: Task[]) => ({
  landed: items.filter(({ next }) => next === 'done').length,
  graveyard: items.filter(isInGraveyard).length,
  sitting_out: items.filter(isItemDeferred).length,
});

export function countAllItems(state: RunState): ReturnType<typeof countItems> {
  const { done = 0, failed = 0, cancelled = 0 } = state.compacted ?? {};
  const { landed, graveyard, sitting_out } = countItems(listRecentItems(state));
  return { landed: landed + done, graveyard: graveyard + failed + cancelled, sitting_out };
}
