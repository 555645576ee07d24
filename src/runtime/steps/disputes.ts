// Which findings an executor may dispute, and which disputes a reviewer has to answer.
import type { StepRecord } from '../../engine/history.ts';
import type { WorkReply } from '../../engine/replies.ts';
import {
  type Dispute,
  listBlockingFindings,
  type ReviewFinding,
  type TaskReviewFields,
  type Verdict,
} from '../../engine/review.ts';
import type { Step } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { isEditingStep } from '../reports/selectors.ts';

/** The latest review of a task by one role. */
export interface LatestReview {
  key: string;
  role: string;
  verdict: Verdict;
  findings: ReviewFinding[];
  /** The disputes of `findings` since then. */
  disputes: Dispute[];
}

export const isTaskVerdict = ({ step, outcome }: StepRecord): boolean =>
  step.kind === 'review' && ['approve', 'rework', 'reject'].includes(outcome?.result ?? '');

export function listLatestReviews(record: RunRecord, task: Pick<Task, 'id'>): LatestReview[] {
  const steps = record.history.getTaskSteps(task.id);
  const reviewByRole = new Map(steps.filter(isTaskVerdict).map((review) => [review.step.agent?.role ?? '', review]));
  return [...reviewByRole].flatMap(([role, { step, seq }]) => {
    const verdict = record.readReport(step.key)?.verdict;
    if (!verdict) return [];
    const disputes = steps
      .filter((pastStep) => pastStep.seq > seq && pastStep.outcome && isEditingStep(pastStep))
      .flatMap((pastStep) => record.readReport(pastStep.step.key)?.disputes ?? [])
      .filter((dispute) => dispute.role === role);
    const latestDisputes = [...new Map(disputes.map((dispute) => [dispute.number, dispute])).values()];
    return { key: step.key, role, verdict, findings: listBlockingFindings(verdict), disputes: latestDisputes };
  });
}

/** The reviews that the next executor of `task` has to settle. */
export const listOpenReviews = (record: RunRecord, task: Task): LatestReview[] =>
  listLatestReviews(record, task).filter(({ verdict }) => verdict.verdict !== 'approve');

/** The last review of the step's task by the step's own role. */
export const findPreviousReview = (record: RunRecord, { task = '', agent }: Step): LatestReview | undefined =>
  listLatestReviews(record, { id: task }).find(({ role }) => role === agent?.role);

/** Matches the disputes of `work` to the findings of `reviews`, which the prompt numbers consecutively. */
export function resolveDisputes(
  work: WorkReply,
  reviews: LatestReview[],
): { disputes: Dispute[]; errorMessage?: string } {
  const findings = reviews.flatMap(({ role, findings }) =>
    findings.map(({ problem }, index) => ({ role, number: index + 1, finding: problem })),
  );
  const disputes: Dispute[] = [];
  const errors: string[] = [];
  for (const { finding: number, evidence } of findings.length > 0 ? (work.disputes ?? []) : []) {
    const finding = findings[number - 1];
    if (!finding) errors.push(`It disputed finding ${number}, expected a number from 1 to ${findings.length}.`);
    else if (!evidence.trim()) errors.push(`It disputed finding ${number} without evidence.`);
    else disputes.push({ ...finding, evidence });
  }
  return { disputes, errorMessage: errors.join('\n') || undefined };
}

/** Adds the `answers` of `reply` to the disputes that the reviewer of `step` was shown. Each must have one. */
export function answerDisputes(
  record: RunRecord,
  step: Step,
  { answers }: TaskReviewFields,
): { disputes: Dispute[]; errorMessage?: string } {
  const previousReview = findPreviousReview(record, step);
  if (!previousReview) return { disputes: [] };
  if (!answers && isPlainTextReviewer(record, step, previousReview)) return { disputes: previousReview.disputes };
  const disputes = previousReview.disputes.map((dispute) => {
    const answer = answers?.findLast(({ finding, reason }) => finding === dispute.number && reason.trim());
    return { ...dispute, decision: answer?.decision, reason: answer?.reason };
  });
  const errors = disputes
    .filter(({ decision }) => !decision)
    .map(({ number }) => `\`answers\` has no decision and reason for the dispute of finding ${number}.`);
  return { disputes, errorMessage: errors.join('\n') || undefined };
}

/** A program that has not given findings with evidence need not know `answers` either. Its verdict is its answer. */
function isPlainTextReviewer({ history }: RunRecord, { agent }: Step, { key, verdict }: LatestReview): boolean {
  const hasGivenEvidence = verdict.evidence && history.steps.get(key)?.step.agent?.choice === agent?.choice;
  return agent?.name === 'command' && !hasGivenEvidence;
}
