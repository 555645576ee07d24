import type { StepRecord } from '../../engine/history.ts';
import type { Task } from '../../engine/task.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { findMergeRejection, isEditingStep } from './selectors.ts';

/** The findings and notes of the approving reviews among `steps`. No rework followed, so nobody has acted on them. */
export const listApprovalFindings = (record: RunRecord, steps: StepRecord[]): string[] =>
  steps.flatMap(({ step, outcome }) => {
    const { findings = [], notes = [] } = (outcome?.result === 'approve' && record.readReport(step.key)?.verdict) || {};
    return [...findings, ...notes];
  });

/** Those with which `task` landed. The review after a return from the merge queue adds to the approval before it. */
export function listTaskApprovalFindings(record: RunRecord, task: Task): string[] {
  if (task.next !== 'done') return [];
  let reviews: StepRecord[] = [];
  let isReturned = false;
  for (const pastStep of record.history.getTaskSteps(task.id)) {
    const { step, outcome } = pastStep;
    if (findMergeRejection(outcome, task.id)) isReturned = true;
    else if (outcome?.result === 'rework') isReturned = false;
    else if (isEditingStep(pastStep) && !isReturned) reviews = [];
    else if (step.kind === 'review') reviews.push(pastStep);
  }
  return [...new Set(listApprovalFindings(record, reviews))];
}
