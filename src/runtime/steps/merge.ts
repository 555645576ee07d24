import { join } from 'node:path';
import * as z from 'zod';
import { formatCommitMessage } from '../../engine/commit-message.ts';
import { deferCompetingConflicts } from '../../engine/conflicts.ts';
import { findTask, getTask, isFeedbackTask, isTaskFinished } from '../../engine/selectors.ts';
import { CheckResult, type StepReport } from '../../engine/step-report.ts';
import type { Task } from '../../engine/task.ts';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import type { Conflict } from '../../platform/git/conflicted-files.ts';
import { mergeBatch } from '../../platform/git/merge-queue.ts';
import { repackPeriodically } from '../../platform/git/pack.ts';
import { revertCommit } from '../../platform/git/rebase.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { findLastWorkReport } from '../prompts/task.ts';
import { createMessageRequest } from './commit-message.ts';
import { type StepContext, type StepHandler, StepInterruption } from './context.ts';
import { resolveDependencyConflict } from './dependency-conflicts/index.ts';
import { inspectLanding } from './inspection/inspect.ts';
import { changesUncheckedProject } from './optional-commands.ts';
import { checkLikelyMerge, type MergeCheck } from './premerge.ts';
import { formatConflictNote } from './restack.ts';
import { haveAllPassed } from './shell.ts';
import { selectCheckedTasks, selectRegressionTasks } from './task-checks.ts';
import { formatCheckFailure, verifyCommit } from './verify.ts';

/** The commit message of each change, and the checks that a merged tree must pass. */
interface MergeOptions {
  formatMessage(record: RunRecord, task: Task): string | Promise<string>;
  check?: MergeCheck;
}

export const runMergeStep: StepHandler = async (context) => {
  const report = await mergeTasks(context, verifyWithConcurrentTasks);
  const { outcome, conflicts = {} } = report;
  if (!outcome.returned) return report;
  return {
    ...report,
    outcome: { ...outcome, ...deferCompetingConflicts(context.record.state, outcome.returned, conflicts) },
  };
};

/** For a kind of run that lands one change at a time and has no planner, so that a failure returns to that change. */
export const runCleanMergeStep: StepHandler = (context) =>
  mergeTasks(context, (_, name, commit, tasks) => verifyCommit(context, name, commit, tasks, { isClean: true }));

function mergeTasks(context: StepContext, check: MergeOptions['check']): Promise<StepReport> {
  return mergeCandidates(context, {
    async formatMessage(record, task) {
      const { commitMessage, work } = findLastWorkReport(record, task) ?? {};
      return commitMessage ?? formatCommitMessage(await createMessageRequest(context, task, work));
    },
    check: context.step.slot === undefined ? undefined : check,
  });
}

export async function mergeCandidates(context: StepContext, landing: MergeOptions): Promise<StepReport> {
  const { record, step } = context;
  if (step.kind === 'premerge') return checkLikelyMerge(context, landing.check);
  const { prepared, conflictingReverts } = await prepareReverts(context);
  const candidates = await Promise.all(
    prepared.map(async (candidate) => {
      const task = getTask(record.state, candidate.task);
      return {
        ...candidate,
        merges: task.landsAsIs ? candidate.commit : task.merges,
        message: context.secrets.redact(await landing.formatMessage(record, task)),
      };
    }),
  );

  // A task can be cancelled while its batch is checked, or while no worker is there to stop it.
  const assertNotCancelled = () => {
    if (candidates.some(({ task }) => isTaskFinished(getTask(record.state, task))))
      throw new StepInterruption({ result: 'stopped' });
  };
  // Persisted, because a retry of a completed batch does not rerun the checks.
  const failureFile = join(context.dir, 'last-failure.json');
  const check = async (commit: string, ids: string[]) => {
    const tasks = ids.map((id) => getTask(record.state, id));
    const name = `${commit.slice(0, 12)}-${ids.length}`;
    const heads = candidates.flatMap(({ task, merges }) => (merges && ids.includes(task) ? merges : []));
    const violations = await inspectLanding(context, { tip: context.tip, commit, tasks, heads });
    const results = violations.length > 0 ? violations : ((await landing.check?.(context, name, commit, tasks)) ?? []);
    assertNotCancelled();
    if (!haveAllPassed(results)) await writeJson(failureFile, results);
    return haveAllPassed(results);
  };
  const resolutionErrors = new Map<string, string | undefined>();
  const resolveConflict = async (conflict: Conflict, task: string) => {
    const { commit, errorMessage } = await resolveDependencyConflict(context, conflict);
    resolutionErrors.set(task, errorMessage && context.secrets.redact(errorMessage));
    return commit;
  };
  const batch = {
    key: step.key,
    tip: context.tip,
    at: context.startedAt,
    candidates,
    check,
    resolveConflict,
  };
  await repackPeriodically(context.getClone());
  assertNotCancelled();
  const merged = await mergeBatch(context.getClone(), batch);
  const { landed } = merged;
  if (await changesUncheckedProject(context, landed)) context.outcomeFields.hasUncheckedChanges = true;
  const returned = [...merged.returned, ...conflictingReverts];

  const lastFailure = readJsonIfExists(failureFile, z.array(CheckResult)) ?? [];
  const rejections = returned.map(({ conflicts, ...change }) => ({
    ...change,
    note:
      change.why === 'checks'
        ? context.secrets.redact(formatCheckFailure(lastFailure))
        : [formatConflictNote(conflicts), resolutionErrors.get(change.task)].filter(Boolean).join('. '),
  }));
  if (rejections.length === 0) return { outcome: { result: 'done', landed } };
  const conflicts = Object.fromEntries(returned.map(({ task, conflicts }) => [task, conflicts]));
  return { conflicts, checks: lastFailure, outcome: { result: 'done', landed, returned: rejections } };
}

/** Creates the commit of each candidate that is a new revert. One that conflicts is returned to an executor. */
async function prepareReverts(context: StepContext) {
  const { record, step, tip } = context;
  const prepared = [];
  const conflictingReverts = [];
  for (const candidate of step.candidates ?? []) {
    const task = getTask(record.state, candidate.task);
    const target = task.commit === undefined && findTask(record.state, task.reverts)?.commit;
    const revert = target ? await revertCommit(context.getClone(), tip, target) : undefined;
    const change = revert ? { task: task.id, base: tip, commit: revert.commit } : candidate;
    if (revert?.conflicted)
      conflictingReverts.push({ ...change, why: 'conflict' as const, conflicts: revert.conflicts });
    else prepared.push(change);
  }
  return { prepared, conflictingReverts };
}

function verifyWithConcurrentTasks(
  context: StepContext,
  name: string,
  commit: string,
  tasks: Task[],
): Promise<CheckResult[]> {
  const { record, step } = context;
  // This is the final check, made early: its failure returns to the task instead of calling the planner.
  if (tasks.some(isFeedbackTask))
    return verifyCommit(context, name, commit, selectRegressionTasks(record, step.repo, tasks), { isClean: true });
  const ids = tasks.map(({ id }) => id);
  const concurrentTasks = listConcurrentlyLandedIds(record, step.repo, ids).map((id) => getTask(record.state, id));
  return verifyCommit(context, name, commit, selectCheckedTasks(record, [...tasks, ...concurrentTasks]));
}

/** The tasks that landed after one of `ids` started. Their checks have not yet run with these changes. */
function listConcurrentlyLandedIds({ history }: RunRecord, repo: string, ids: string[]): string[] {
  const earliestStartTime = Math.min(...ids.map((id) => history.getTaskSteps(id)[0]?.startedAt ?? Infinity));
  return history.runSteps
    .filter(({ step, endedAt = 0 }) => step.repo === repo && endedAt > earliestStartTime)
    .flatMap(({ outcome }) => outcome?.landed?.map(({ task }) => task) ?? []);
}
