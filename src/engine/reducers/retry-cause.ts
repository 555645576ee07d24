import { getTask } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { Outcome, Step } from '../steps.ts';

/** Sets or clears `retryCause` on the owner of `step`. An interrupted step leaves it unchanged. */
export function updateRetryCause(state: RunState, step: Step, { result, returned = [] }: Outcome): void {
  for (const { task, why } of returned) {
    getTask(state, task).retryCause = why === 'conflict' ? 'merge_conflict' : 'failed_merge_checks';
  }
  const owner = step.task ? getTask(state, step.task) : state;
  if (owner.running !== step.key || step.kind === 'restack') return;

  const isRejected = result === 'rework' || result === 'reject';
  const isFailed = result === 'failed' || result === 'timeout';
  if (step.kind === 'check' || step.kind === 'recheck') {
    if (isRejected || isFailed) owner.retryCause = 'failed_checks';
  } else if (isRejected) {
    owner.retryCause = 'rework';
  } else if (isFailed && step.agent && step.kind !== 'review') {
    owner.retryCause = 'failed_attempt';
  }
  // An `approve` does not clear it: another panel member or a check may have failed the same change.
  if (result === 'done' || result === 'unchanged') owner.retryCause = undefined;
}
