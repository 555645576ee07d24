import { activateTask, transitionTask } from '../../../engine/reducers/task.ts';
import { isTaskFinished } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import { getBatchState, getItemTasks, type ItemTask } from './state.ts';

/** After this many consecutive item failures in one role or in the gate, the run is held. */
const CONSECUTIVE_FAILURE_THRESHOLD = 5;

/**
 * Keeps an outage that the CLI does not report, such as an expired login, from moving a whole queue to the graveyard:
 * holds the run and requeues the failed items with their commits. Call it after `task` has transitioned.
 */
export function updateCircuitBreaker(
  state: RunState,
  task: ItemTask,
  step: Step,
  { result, note = '' }: Outcome,
): void {
  const batch = getBatchState(state);
  const failureSource = step.agent ? `the ${step.agent.role}` : 'the gate';
  if (step.kind === 'poll') return;
  if (result !== 'failed' && result !== 'blocked') {
    delete batch.failedItemIdsByRole[failureSource];
    return;
  }
  // An item is requeued only once, so that impossible items do not hold the run indefinitely.
  if (task.item.wasRequeued || !(isTaskFinished(task) || task.next === 'blocked')) return;

  const failedIds = [...(batch.failedItemIdsByRole[failureSource] ?? []), task.id].slice(
    -CONSECUTIVE_FAILURE_THRESHOLD,
  );
  batch.failedItemIdsByRole[failureSource] = failedIds;
  if (failedIds.length < CONSECUTIVE_FAILURE_THRESHOLD) return;
  const retainedIds = failedIds.filter((id) => Object.hasOwn(state.tasks, id));
  for (const failedTask of getItemTasks(state, retainedIds)) requeueItem(state, failedTask, step);
  state.hold ??= {
    code: step.agent ? 'agent' : 'trouble',
    note: `${CONSECUTIVE_FAILURE_THRESHOLD} items in a row failed at ${failureSource}. This round's items are kept, and are retried once the cause is fixed. Last error: ${note}`,
  };
}

function requeueItem(state: RunState, task: ItemTask, { kind, agent }: Step): void {
  const { item, next } = task;
  if (item.isResultPersisted || (next !== 'failed' && next !== 'blocked')) return;
  item.failedStage = undefined;
  item.wasRequeued = true;
  const commit = kind === 'execute' && item.requestedChanges ? item.requestedChanges.commit : task.commit;
  transitionTask(task, kind === 'review' || kind === 'check' ? kind : 'execute', {
    role: agent?.role,
    failureCount: 0,
    commit,
  });
  activateTask(state, task);
}
