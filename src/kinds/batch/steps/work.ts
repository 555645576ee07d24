import { getTask } from '../../../engine/selectors.ts';
import type { StepReport } from '../../../engine/step-report.ts';
import { listChanges } from '../../../platform/git/diff.ts';
import { countHunks } from '../../../platform/git/hunks.ts';
import { readFileAt } from '../../../platform/git/source.ts';
import { hasAgentStarted } from '../../../runtime/steps/agent-call.ts';
import type { StepContext, StepHandler } from '../../../runtime/steps/context.ts';
import { type ExecutionOptions, runEditingAgent, runExecuteStep } from '../../../runtime/steps/execute.ts';
import { validateAttempt } from '../../../runtime/steps/validate-attempt.ts';
import { getBatchSpec, readQueueItem } from '../files.ts';
import { countChangedSections } from '../model/quality.ts';
import { getCurrentStage, type ItemTask, isItem } from '../model/state.ts';
import { buildRefinerPrompt, buildStagePrompt, listObjections } from '../prompts/work.ts';
import { findGateViolation, findNameViolation, type GateViolation } from './violations.ts';

/** Runs one stage or a refinement. The last stage and each refinement end with the gate's built-in checks. */
export const runItemExecuteStep: StepHandler = async (context) => {
  const { record, step } = context;
  const task = getTask(record.state, step.task);
  if (!isItem(task)) return runExecuteStep(context);
  const precheckFailure = hasAgentStarted(context) ? undefined : findNameViolation(record, task);
  if (precheckFailure) return createRejectionReport(precheckFailure);

  const { requestedChanges } = task.item;
  const { isLast } = getCurrentStage(record.state, task);
  const options: ExecutionOptions = {
    files: [readQueueItem(record, task).output],
    hasOwnCommitMessage: true,
    reviews: listObjections(record, task),
    buildPrompt: (_, currentStep) =>
      (requestedChanges ? buildRefinerPrompt : buildStagePrompt)(record, currentStep, task),
    validateAttempt: async (_, __, attempt) =>
      // An intermediate stage may produce only a reply and change no file.
      (await validateAttempt(
        context,
        task,
        isLast ? attempt : { ...attempt, work: { ...attempt.work, status: 'unchanged' } },
      )) ??
      (requestedChanges && validateFixSize(context, requestedChanges.commit ?? attempt.base, attempt)),
  };
  const report = await runEditingAgent(context, options);
  const isFinished = report.outcome.result === 'done' || report.outcome.result === 'unchanged';
  const updatedTask: ItemTask = { ...task, base: context.outcomeFields.base, commit: context.outcomeFields.commit };
  const violation = isFinished && isLast ? await findGateViolation(context, updatedTask) : undefined;
  return violation ? { ...report, ...createRejectionReport(violation) } : report;
};

const createRejectionReport = ({ errorMessage, forbidden, isFinal }: GateViolation): StepReport => ({
  problem: errorMessage,
  outcome: { result: isFinal ? 'reject' : 'rework', note: errorMessage, forbidden },
});

/** Limits the size of a fix, because the reviewers who approved `reviewedCommit` do not review it again. */
async function validateFixSize(
  context: StepContext,
  reviewedCommit: string,
  { commit, hasDisputes }: { commit: string; hasDisputes: boolean },
): Promise<string | undefined> {
  const clone = context.getClone();
  const { sections: maxSections } = getBatchSpec(context.record).refiner;
  let sectionCount = 0;
  for (const { path } of await listChanges(clone, reviewedCommit, commit)) {
    const readTextAt = async (revision: string) => (await readFileAt(clone, revision, path)) ?? '';
    const count = /\.(mdx?|markdown)$/i.test(path)
      ? countChangedSections(await readTextAt(reviewedCommit), await readTextAt(commit))
      : await countHunks(clone, reviewedCommit, commit, path);
    sectionCount += Math.max(1, count);
  }
  if (sectionCount === 0 && !hasDisputes) return 'The fix changed nothing.';
  return sectionCount > maxSections
    ? `The fix changed ${sectionCount} sections, and may change at most ${maxSections}. It was dropped.`
    : undefined;
}
