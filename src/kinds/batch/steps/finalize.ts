import { join } from 'node:path';
import * as z from 'zod';
import { formatOmission } from '../../../engine/explain.ts';
import { getOnlyRepo } from '../../../engine/selectors.ts';
import { CheckResult, type StepReport } from '../../../engine/step-report.ts';
import { getErrorMessage } from '../../../lib/errors.ts';
import { readJsonIfExists, writeJson } from '../../../platform/fs/json-file.ts';
import { getCommitRules } from '../../../platform/git/commit-style.ts';
import { mergeBatch } from '../../../platform/git/merge-queue.ts';
import { repackIfNeeded } from '../../../platform/git/pack.ts';
import { pushBranch } from '../../../platform/git/push.ts';
import { createSnapshot } from '../../../platform/git/snapshot.ts';
import { markAgentStart } from '../../../platform/git/workspace.ts';
import { wasStarted } from '../../../platform/process/supervisor.ts';
import { createCheckReport } from '../../../runtime/steps/checks.ts';
import type { StepContext, StepHandler } from '../../../runtime/steps/context.ts';
import { createEditFilter } from '../../../runtime/steps/inspection/edit-filter.ts';
import { Scope } from '../../../runtime/steps/inspection/scope.ts';
import { createFailureReport } from '../../../runtime/steps/reply.ts';
import { haveAllPassed, runCommands } from '../../../runtime/steps/shell.ts';
import { verifyCommit } from '../../../runtime/steps/verify.ts';
import { prepareWorkspace } from '../../../runtime/steps/workspace.ts';
import { getBatchSpec } from '../files.ts';
import { buildFinalizeCommitMessage } from './commit-messages.ts';
import { appendItemResults } from './item-results.ts';
import { findChangeViolation } from './violations.ts';

/** Cannot collide with a slug, which never starts with an underscore. */
const FINALIZE_TASK_ID = '_finalize';

/** `commit` is undefined if the commands changed nothing. */
const BuildResult = z.object({ checks: z.array(CheckResult), commit: z.string().optional() });
type BuildResult = z.infer<typeof BuildResult>;

/** Persists the item results, runs the `finalize` commands, then checks and lands their output. */
export const runFinalizeStep: StepHandler = async (context) => {
  await appendItemResults(context);
  await repackIfNeeded(context.getClone());
  // The checks reuse the worktree, so a retry of this step must use the saved result.
  const file = join(context.dir, 'built.json');
  const cached = readJsonIfExists(file, BuildResult);
  const buildResult = cached ?? (await runFinalizeCommands(context));
  if (!cached && buildResult.checks.length > 0) await writeJson(file, buildResult);
  return haveAllPassed(buildResult.checks)
    ? landBuildOutput(context, buildResult)
    : createCheckReport(buildResult.checks);
};

export const runPushStep: StepHandler = async (context) => {
  const clone = context.getClone();
  const { remote, branch = clone.repo.branch } = getBatchSpec(context.record).push ?? {};
  try {
    const head = remote && (await pushBranch(clone, remote, branch, context.tip));
    const note = `${branch} on ${remote} has new commits, which must be merged first.`;
    return { outcome: head ? { result: 'rework', commit: head, note } : { result: 'done' } };
  } catch (error) {
    return createFailureReport(`Cannot push to ${branch} on ${remote} (${getErrorMessage(error)}).`);
  }
};

async function runFinalizeCommands(context: StepContext): Promise<BuildResult> {
  const { commands } = getBatchSpec(context.record).finalize;
  const { tip: base, step } = context;
  if (commands.length === 0) return { checks: [] };
  if (!wasStarted(join(context.dir, 'finalize-1'))) {
    const failedSetup = await prepareWorkspace(context, 'finalize', { commit: base, setup: true, forChecks: true });
    if (failedSetup.length > 0) return { checks: failedSetup };
    await markAgentStart(context.getWorktree());
  }
  const checks = await runCommands(
    context,
    'finalize',
    commands.map((text) => ({ text })),
  );
  if (!haveAllPassed(checks)) return { checks };
  const { filter, omissions } = createEditFilter(context, [base], new Scope([]));
  const request = { base, message: 'Finalize', key: step.key, task: FINALIZE_TASK_ID, filter };
  const { commit, changes } = await createSnapshot(context.getClone(), context.getWorktree(), request);
  // Unlike an agent's stray files, these files are intended output, so omitting them is an error.
  const rejectedOmissions = [...omissions.values()].filter(
    ({ reason }) => reason !== 'tool_output' && reason !== 'ignored',
  );
  if (rejectedOmissions.length > 0) {
    const reasons = rejectedOmissions.map((omission) => formatOmission(omission, 'en')).join('; ');
    const output = `What finalize wrote was dropped. These cannot land: ${reasons}`;
    return {
      checks: [...checks, { command: 'inspection', exit: 1, output, log: context.record.paths.report(step.key) }],
    };
  }
  return { checks, commit: changes.length > 0 ? commit : undefined };
}

async function landBuildOutput(
  context: StepContext,
  { commit, checks: buildChecks }: BuildResult,
): Promise<StepReport> {
  const { record, step, tip } = context;
  const clone = context.getClone();
  const violation = commit && (await findChangeViolation(context, tip, commit));
  if (violation) {
    context.outcomeFields.forbidden = true;
    return createFailureReport(`What finalize wrote was dropped. ${violation.errorMessage}`, { checks: buildChecks });
  }
  const { needsRecheck, hasFailingChecks } = getOnlyRepo(record.state);
  const mustCheck =
    clone.repo.setup.length + clone.repo.verify.length > 0 && (commit || needsRecheck || hasFailingChecks);
  const checks = [
    ...buildChecks,
    ...(mustCheck ? await verifyCommit(context, 'check', commit ?? tip, [], { isClean: true }) : []),
  ];
  if (!commit || !haveAllPassed(checks)) return createCheckReport(checks);

  const message = buildFinalizeCommitMessage(record, (await getCommitRules(clone)).style);
  const candidates = [{ task: FINALIZE_TASK_ID, base: tip, commit, message }];
  const { landed } = await mergeBatch(clone, { key: step.key, tip, at: context.startedAt, candidates });
  return { checks, outcome: { result: 'done', commit: landed[0]?.commit } };
}
