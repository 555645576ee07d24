import { getTask } from '../../../engine/selectors.ts';
import { listChanges } from '../../../platform/git/diff.ts';
import { publishResultBranch } from '../../../platform/git/publish.ts';
import { runBaselineStep, runCheckStep } from '../../../runtime/steps/checks.ts';
import type { KindSteps, StepHandler } from '../../../runtime/steps/context.ts';
import { runEditingAgent } from '../../../runtime/steps/execute.ts';
import { runCleanMergeStep } from '../../../runtime/steps/merge.ts';
import { runPublishStep } from '../../../runtime/steps/repository.ts';
import { createReviewHandler } from '../../../runtime/steps/review.ts';
import { validateAttempt } from '../../../runtime/steps/validate-attempt.ts';
import { getTodoBranch } from '../model/plan.ts';
import { findTaskProgress, getLoopState } from '../model/state.ts';
import { buildCheckerPrompt, buildImplementerPrompt } from '../prompts/round.ts';

const runImplementStep: StepHandler = async (context) => {
  const { record, step } = context;
  const report = await runEditingAgent(context, { buildPrompt: buildImplementerPrompt, validateAttempt });
  const { base = context.tip, commit = base } = context.outcomeFields;
  const from = findTaskProgress(record.state, step.task)?.rounds.at(-1)?.from ?? base;
  const changed = (await listChanges(context.getClone(), from, commit)).length > 0;
  // A round that disputes a finding is not idle.
  const claimed = (report.work?.status === 'done' || report.work?.status === 'unchanged') && !report.disputes;
  return { ...report, outcome: { ...report.outcome, loop: { changed, claimed } } };
};

const withFailedCommand =
  (handler: StepHandler): StepHandler =>
  async (context) => {
    const report = await handler(context);
    const command = report.checks?.find(({ exit }) => exit !== 0)?.command;
    if (command === undefined) return report;
    const isSetup = context.getClone().repo.setup.includes(command);
    const loop = { command: context.secrets.redact(command).slice(0, 500), isSetup };
    return { ...report, outcome: { ...report.outcome, loop } };
  };

/** Publishes a branch for each task that passed, then the run's branch. */
const publishTodoBranches: StepHandler = async (context) => {
  const { state } = context.record;
  const published = [...getLoopState(state).unpublished];
  const clone = context.getClone();
  for (const name of published) {
    const branch = getTodoBranch(name);
    if (branch === clone.repo.branch) continue;
    const note = await publishResultBranch(
      { ...clone, repo: { ...clone.repo, branch } },
      getTask(state, name).commit ?? '',
    );
    if (note) return { outcome: { result: 'blocked', note } };
  }
  const { outcome } = await runPublishStep(context);
  return { outcome: outcome.result === 'blocked' ? outcome : { ...outcome, loop: { published } } };
};

export const loopSteps: KindSteps = {
  handlers: {
    execute: runImplementStep,
    review: createReviewHandler(buildCheckerPrompt),
    baseline: withFailedCommand(runBaselineStep),
    check: withFailedCommand(runCheckStep),
    merge: runCleanMergeStep,
    publish: publishTodoBranches,
  },
};
