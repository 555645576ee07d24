import { getTask } from '../../../engine/selectors.ts';
import { DIFF_ARGS } from '../../../platform/git/diff.ts';
import { runGit } from '../../../platform/git/git.ts';
import type { StepContext, StepHandler } from '../../../runtime/steps/context.ts';
import { runEditingAgent, runExecuteStep } from '../../../runtime/steps/execute.ts';
import { createFailureReport } from '../../../runtime/steps/reply.ts';
import { callReviewer, runReviewStep } from '../../../runtime/steps/review.ts';
import { collectReviewInput, createPathMatcher } from '../../../runtime/steps/review-input.ts';
import { validateAttempt } from '../../../runtime/steps/validate-attempt.ts';
import { TrialReviewReply } from '../model/replies.ts';
import { findTrial } from '../model/state.ts';
import { buildTrialPrompt } from '../prompts/executor.ts';
import { buildPanelPrompt } from '../prompts/reviewer.ts';
import { getTrialsSpec } from '../reports/selectors.ts';

/** Like the default execute step, except that a change to the benchmark files is not retried. */
export const implementTrial: StepHandler = async (context) => {
  const { record, step, outcomeFields } = context;
  const trial = findTrial(record.state, step.task);
  if (!trial) return runExecuteStep(context);
  const report = await runEditingAgent(context, {
    buildPrompt: (_, currentStep, task, commitSection) =>
      buildTrialPrompt(record, currentStep, task, trial, commitSection),
    validateAttempt,
  });
  const paths = (report.changes ?? []).map(({ path }) => path);
  const isFinished = ['done', 'unchanged'].includes(report.work?.status ?? '');
  const changedProtectedPaths = isFinished
    ? paths
        .filter(createPathMatcher([...record.spec.config.protected, ...getTrialsSpec(record.spec).guarded]))
        .slice(0, 10)
    : [];
  const lines = Math.max(
    paths.length,
    await countChangedLines(context, outcomeFields.base ?? '', outcomeFields.commit ?? ''),
  );
  return {
    ...report,
    outcome: {
      ...report.outcome,
      trials: { lines, touched: changedProtectedPaths.length > 0 ? changedProtectedPaths : undefined },
    },
  };
};

export const reviewTrial: StepHandler = async (context) => {
  const { record, step } = context;
  const trial = findTrial(record.state, step.task);
  if (!trial) return runReviewStep(context);
  const task = getTask(record.state, trial.id);
  const buildPrompt = async () =>
    buildPanelPrompt(
      record,
      step,
      trial,
      await collectReviewInput(context, task, [getTrialsSpec(record.spec).measure]),
    );
  const review = await callReviewer(context, TrialReviewReply, buildPrompt);
  if ('errorMessage' in review) return createFailureReport(review.errorMessage);
  const { reply, details, disputes, isContradicted } = review;
  const stance = isContradicted ? 'blocking' : reply.verdict;
  const result = stance === 'blocking' ? 'rework' : 'approve';
  const note = stance === 'approve' ? undefined : (details.findings ?? details.notes)?.join('; ') || details.summary;
  return { verdict: { verdict: result, ...details }, disputes, outcome: { result, note, trials: { stance } } };
};

async function countChangedLines(context: StepContext, base: string, commit: string): Promise<number> {
  const clone = context.getClone();
  const summary = await runGit(clone.dir, [...DIFF_ARGS, '--numstat', base, commit], clone);
  return [...summary.matchAll(/^(\d+)\t(\d+)/gm)].reduce(
    (sum, [, added, removed]) => sum + Number(added) + Number(removed),
    0,
  );
}
