import type { Step } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import { rebaseChange } from '../../platform/git/rebase.ts';
import { containsCommit } from '../../platform/git/refs.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { findMergeRejection, listTaskSteps } from '../reports/selectors.ts';
import type { StepContext } from './context.ts';
import { isTaskVerdict } from './disputes.ts';

/**
 * Rebases the approved version of `task` onto the step's base, leaving conflict markers. The result holds only approved
 * and landed content, so its diff to the step's commit has all that is unreviewed. Undefined if no approval holds.
 */
export async function rebaseApprovedChange(context: StepContext, task: Task) {
  const { base, commit } = findValidApproval(context.record, task) ?? {};
  if (!base || !commit) return undefined;
  const clone = context.getClone();
  // Otherwise the rebase would bring along commits of the old base, which the approved diff did not show.
  if (!(await containsCommit(clone, context.base, base))) return undefined;
  return rebaseChange(clone, context.base, { commit, message: 'The approved change' }, 0);
}

/** The last review of `task`, if it approved, the merge queue then returned the task, and its instructions are the same. */
export function findValidApproval(record: RunRecord, task: Task): Step | undefined {
  const steps = listTaskSteps(record, task);
  const review = steps.findLast(isTaskVerdict);
  if (task.merges || review?.outcome?.result !== 'approve') return undefined;
  const wasReturned = steps.some(({ seq, outcome }) => seq > review.seq && findMergeRejection(outcome, task.id));
  const hasNewInstructions = record.history.controls.some(
    ({ seq, control }) => seq > review.seq && control.message && (control.task ?? task.id) === task.id,
  );
  return wasReturned && !hasNewInstructions ? review.step : undefined;
}
