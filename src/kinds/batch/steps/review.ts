import * as z from 'zod';
import { TaskReviewFields } from '../../../engine/review.ts';
import { getTask } from '../../../engine/selectors.ts';
import type { StepHandler } from '../../../runtime/steps/context.ts';
import { createFailureReport } from '../../../runtime/steps/reply.ts';
import { callReviewer, runReviewStep } from '../../../runtime/steps/review.ts';
import { collectReviewInput } from '../../../runtime/steps/review-input.ts';
import { getBatchSpec } from '../files.ts';
import { isItem } from '../model/state.ts';
import { buildPanelPrompt } from '../prompts/panel.ts';

const PanelReviewReply = z.object({
  verdict: z.enum(['pass', 'refine', 'reject']),
  score: z.number().min(1).max(5).describe('From 1, unusable, to 5, excellent'),
  ...TaskReviewFields.shape,
});

const RESULTS_BY_VERDICT = { pass: 'approve', refine: 'rework', reject: 'reject' } as const;

/** Runs the review of one panel member, independently of the others. */
export const runPanelReviewStep: StepHandler = async (context) => {
  const { record, step } = context;
  const task = getTask(record.state, step.task);
  if (!isItem(task)) return runReviewStep(context);

  const { gate, finalize } = getBatchSpec(record);
  const buildPrompt = async () =>
    buildPanelPrompt(
      record,
      step,
      task,
      await collectReviewInput(context, task, [...gate.commands, ...finalize.commands]),
    );
  const review = await callReviewer(context, PanelReviewReply, buildPrompt);
  if ('errorMessage' in review) return createFailureReport(review.errorMessage);
  const { reply, details, disputes, isContradicted } = review;
  const verdict = reply.verdict === 'pass' && isContradicted ? 'refine' : reply.verdict;
  return {
    verdict: { verdict: verdict === 'pass' ? 'approve' : 'rework', ...details },
    disputes,
    outcome: {
      result: RESULTS_BY_VERDICT[verdict],
      score: reply.score,
      note: verdict === 'pass' ? undefined : details.findings?.join('; ') || details.summary,
    },
  };
};
