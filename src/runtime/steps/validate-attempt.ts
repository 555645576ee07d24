import { relative } from 'node:path';
import type { WorkReply } from '../../engine/replies.ts';
import type { Change } from '../../engine/step-report.ts';
import type { Task } from '../../engine/task.ts';
import { listFilesRecursively } from '../../platform/fs/files.ts';
import { listChanges } from '../../platform/git/diff.ts';
import { listFilesWithConflictMarkers } from '../../platform/git/markers.ts';
import { getResultsDirectory } from '../prompts/task.ts';
import type { StepContext } from './context.ts';
import { formatFinalMessage } from './reply.ts';
import { createPathMatcher } from './review-input.ts';

interface Attempt {
  base: string;
  commit: string;
  changes: Change[];
  /** The violation that the inspection found. */
  violation?: string;
  work: WorkReply;
  /** The agent gave no structured reply, so `done` was inferred from its exit code. */
  hasNoReply: boolean;
  /** It disputes a finding, so it has to reach the reviewer even if it changed no file. */
  hasDisputes: boolean;
}

/** Returns an error message if `attempt` reports `done` or `unchanged` but is incomplete. */
export async function validateAttempt(context: StepContext, task: Task, attempt: Attempt): Promise<string | undefined> {
  const { base, commit, changes, violation, work, hasNoReply, hasDisputes } = attempt;
  const { record } = context;
  const clone = context.getClone();
  const resultsDirectory = getResultsDirectory(record, task);
  const finalMessage = formatFinalMessage(work.summary);
  const claimsWork = work.status === 'done' && !hasDisputes;
  const listPathsChangedSince = async (other: string) =>
    (await listChanges(clone, other, commit)).map(({ path }) => path);

  const delivered = listFilesRecursively(resultsDirectory).map((file) => relative(resultsDirectory, file));
  const missing = record
    .getPlanTask(task)
    .artifacts.filter((artifact) => !delivered.some(createPathMatcher([artifact])));
  if (missing.length > 0)
    return `These files are due in ${resultsDirectory} and are missing (a link does not count): ${missing.join(', ')}.${finalMessage}`;
  if (task.kind === 'research') {
    return claimsWork && delivered.length === 0
      ? `It delivered nothing in ${resultsDirectory}.${finalMessage}`
      : undefined;
  }

  if (violation) return violation;

  if (task.conflicted || task.mergeRejectionCount > 0) {
    const pathsWithMarkers = await listFilesWithConflictMarkers(clone, base, commit, task.conflicted);
    if (pathsWithMarkers.length > 0)
      return `Conflict markers remain in: ${pathsWithMarkers.join(', ')}.${finalMessage}`;
  }
  if (claimsWork && task.conflicted && (await listPathsChangedSince(task.conflicted)).length === 0) {
    return `It left the conflict as it was. Resolve it, or reply \`unchanged\` with the reason.${finalMessage}`;
  }
  if (claimsWork && changes.length === 0 && !task.merges) return `It changed nothing.${finalMessage}`;
  const lastFailedCommit = hasNoReply && findLastFailedCommit(context, task);
  if (lastFailedCommit && (await listPathsChangedSince(lastFailedCommit)).length === 0)
    return `It changed nothing.${finalMessage}`;
  return undefined;
}

/**
 * The commit of the task's last reply, if its status was `blocked` or `failed`. Rejected `done` replies are skipped.
 */
function findLastFailedCommit({ record }: StepContext, task: Task): string | undefined {
  const reports = record.history
    .getTaskSteps(task.id)
    .flatMap(({ step, outcome }) => (outcome && record.readReport(step.key)) || []);
  const lastReport = reports.findLast(
    ({ work, outcome }) => work && !(work.status === 'done' && outcome.result === 'failed'),
  );
  return lastReport?.work?.status === 'blocked' || lastReport?.work?.status === 'failed'
    ? lastReport.outcome.commit
    : undefined;
}
