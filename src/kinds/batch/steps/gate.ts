import { getTask } from '../../../engine/selectors.ts';
import type { CheckResult } from '../../../engine/step-report.ts';
import type { Task } from '../../../engine/task.ts';
import { getCommitRules } from '../../../platform/git/commit-style.ts';
import { createCheckReport } from '../../../runtime/steps/checks.ts';
import type { StepContext, StepHandler } from '../../../runtime/steps/context.ts';
import { inspectLanding } from '../../../runtime/steps/inspection/inspect.ts';
import { mergeCandidates } from '../../../runtime/steps/merge.ts';
import { verifyCommit } from '../../../runtime/steps/verify.ts';
import { getBatchSpec } from '../files.ts';
import { isItem } from '../model/state.ts';
import { buildTaskCommitMessage } from './commit-messages.ts';
import { findGateViolation } from './violations.ts';

export const runItemCheckStep: StepHandler = async (context) => {
  const { record, step, base, commit } = context;
  const task = getTask(record.state, step.task);
  // A deferred item was rebased with no agent step, so its new diff has not been inspected.
  const landing = { tip: base, commit, tasks: [task], heads: [] };
  const violations = isItem(task) && task.mergeRejectionCount > 0 ? await inspectLanding(context, landing) : [];
  return createCheckReport(violations.length > 0 ? violations : await runGate(context, 'check', commit, [task]));
};

/** Reruns the whole gate on the tree that is about to land. */
export const runItemMergeStep: StepHandler = (context) =>
  mergeCandidates(context, {
    formatMessage: async (record, task) =>
      buildTaskCommitMessage(record, task, (await getCommitRules(context.getClone())).style),
    check: runGate,
  });

async function runGate(context: StepContext, name: string, commit: string, tasks: Task[]): Promise<CheckResult[]> {
  const results = await Promise.all(tasks.map((task) => findGateViolation(context, task, commit)));
  const violation = results.find(Boolean);
  if (violation?.forbidden) context.outcomeFields.forbidden = true;
  if (violation)
    return [
      { command: 'gate', exit: 1, output: violation.errorMessage, log: context.record.paths.report(context.step.key) },
    ];

  const { commands } = getBatchSpec(context.record).gate;
  const hasCommands = context.step.slot !== undefined && commands.length + context.getClone().repo.verify.length > 0;
  const getCommands = (task: Task) => (isItem(task) ? commands : []);
  return hasCommands ? verifyCommit(context, name, commit, tasks, { getCommands }) : [];
}
