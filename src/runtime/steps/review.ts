import type * as z from 'zod';
import { TaskReview } from '../../engine/replies.ts';
import { type Dispute, listBlockingFindings, type TaskReviewFields, type Verdict } from '../../engine/review.ts';
import { getTask } from '../../engine/selectors.ts';
import type { StepReport } from '../../engine/step-report.ts';
import type { Step } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { formatVerdict } from '../prompts/findings.ts';
import { paragraphs } from '../prompts/layout.ts';
import { buildReviewerPrompt, type ReviewInput } from '../prompts/reviewer.ts';
import { callAgent } from './agent-call.ts';
import type { StepContext, StepHandler } from './context.ts';
import { answerDisputes } from './disputes.ts';
import { createFailureReport, readReply } from './reply.ts';
import { collectUnreviewedInput } from './review-input.ts';

type PromptBuilder = () => string | Promise<string>;
type ReviewReply<VerdictName> = TaskReviewFields & Pick<Verdict, 'criteria'> & { verdict: VerdictName };

interface ReviewerResult<Reply> {
  reply: Reply;
  details: Omit<Verdict, 'verdict'>;
  disputes?: Dispute[];
  isContradicted: boolean;
}

/** Creates the handler that reviews a task's change with the prompt from `buildPrompt`. */
export const createReviewHandler =
  (buildPrompt: (record: RunRecord, step: Step, task: Task, evidence: ReviewInput) => string): StepHandler =>
  (context) => {
    const { record, step } = context;
    const task = getTask(record.state, step.task);
    const buildTaskPrompt = async () => buildPrompt(record, step, task, await collectUnreviewedInput(context, task));
    return runReview(context, buildTaskPrompt, TaskReview);
  };

export const runReviewStep = createReviewHandler(buildReviewerPrompt);

/** Fails closed: only a valid reply that approves, finds every criterion met and upholds no finding is approval. */
export async function runReview(
  context: StepContext,
  buildPrompt: PromptBuilder,
  schema: z.ZodType<ReviewReply<Verdict['verdict']>>,
): Promise<StepReport> {
  const review = await callReviewer(context, schema, buildPrompt);
  if ('errorMessage' in review) return createFailureReport(review.errorMessage);

  const { reply, details, disputes, isContradicted } = review;
  const verdict: Verdict = { verdict: isContradicted ? 'rework' : reply.verdict, ...details };
  const note = verdict.verdict === 'approve' ? undefined : summarizeFindings(verdict);
  return { verdict, disputes, outcome: { result: verdict.verdict, note } };
}

export const summarizeFindings = (verdict: Verdict): string =>
  verdict.findings?.join('; ') ||
  listBlockingFindings(verdict)
    .map(({ problem, evidence }) => (evidence ? `${problem}: ${evidence}` : problem))
    .join('; ');

/**
 * Calls a reviewer of any kind, and requires an answer to each dispute. `isContradicted` means that the reply blocks,
 * whatever its verdict.
 */
export async function callReviewer<Reply extends ReviewReply<string>>(
  context: StepContext,
  schema: z.ZodType<Reply>,
  buildPrompt: PromptBuilder,
): Promise<ReviewerResult<Reply> | { errorMessage: string }> {
  const parsed = await callReadOnlyAgent(context, schema, buildPrompt);
  if ('errorMessage' in parsed) return parsed;
  const { reply } = parsed;
  const { disputes, errorMessage } = answerDisputes(context.record, context.step, reply);
  const details = createVerdictDetails(reply, disputes);
  if (errorMessage) {
    // The next reviewer is shown this, so that no finding is lost.
    const findings = formatVerdict({ ...details, verdict: 'rework' });
    return { errorMessage: paragraphs(errorMessage, `Its verdict was ${reply.verdict}.`, findings) };
  }
  const isBlocked = disputes.some(isUpheld) || (reply.criteria ?? []).some(({ met }) => !met);
  const isContradicted = isBlocked && reply.verdict !== 'needs_human';
  return { reply, details, disputes: disputes.length > 0 ? disputes : undefined, isContradicted };
}

const isUpheld = ({ decision }: Dispute): boolean => decision === 'upheld';

/** An upheld finding stays among the findings, with the reviewer's reason as its evidence. */
function createVerdictDetails(reply: ReviewReply<string>, disputes: Dispute[]): Omit<Verdict, 'verdict'> {
  const { summary, criteria, findings: newFindings = [], notes } = reply;
  const upheldFindings = disputes
    .filter((dispute) => isUpheld(dispute) && !newFindings.some(({ problem }) => problem === dispute.finding))
    .map(({ finding, reason = '' }) => ({ problem: finding, evidence: reason }));
  const findings = [...upheldFindings, ...newFindings];
  const evidence = findings.map((finding) => finding.evidence.trim());
  return {
    summary,
    criteria,
    findings: findings.length > 0 ? findings.map(({ problem }) => problem) : undefined,
    evidence: evidence.some(Boolean) ? evidence : undefined,
    notes,
  };
}

/** Calls a read-only agent, and validates its reply against `reply`. */
export async function callReadOnlyAgent<T>(
  context: StepContext,
  reply: z.ZodType<T>,
  buildPrompt: PromptBuilder,
): Promise<{ reply: T } | { errorMessage: string }> {
  return readReply(await callAgent(context, { commit: context.commit, prompt: buildPrompt, reply }), reply);
}
