import { hash } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { CheckResult } from '../../engine/step-report.ts';
import type { Task } from '../../engine/task.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import { resolveTree } from '../../platform/git/diff.ts';
import { listModifiedSources } from '../../platform/git/workspace.ts';
import { wasStarted } from '../../platform/process/supervisor.ts';
import { runWithRetries } from './check-retry.ts';
import type { StepContext } from './context.ts';
import { haveRequiredPassed, isProbedCommand } from './optional-commands.ts';
import { haveAllPassed, runCommands, type ShellCommand } from './shell.ts';
import { prepareWorkspace, wasWorkspaceClean } from './workspace.ts';

const CheckResults = z.array(CheckResult);
/** A tree's pass in a `premerge` step. `taskInputs` identify the tasks' own commands that it covers. */
const EarlyPass = z.object({ isClean: z.boolean(), taskInputs: z.array(z.string()), results: CheckResults });

export interface VerifyOptions {
  /** Run `setup` and the checks on a clean checkout, with no installed packages or caches from earlier steps. */
  isClean?: boolean;
  /** The commands of each task, if not those of its `verify`. */
  getCommands?: (task: Task) => string[];
}

/** Runs the repository's checks and the tasks' own on a commit, unless its tree has passed the same ones before. */
export async function verifyCommit(
  context: StepContext,
  name: string,
  commit: string,
  tasks: Task[],
  { isClean = false, getCommands }: VerifyOptions = {},
): Promise<CheckResult[]> {
  const { record, step } = context;
  const { repo } = context.getClone();
  const isResearch = tasks[0]?.kind === 'research';
  const repoCommands = isResearch ? [] : repo.verify;
  const seen = new Set(repoCommands);
  // Tasks often share a `verify` command. It runs once, unless it reads a variable that differs between them.
  const isNew = (text: string) => !seen.has(text) && (text.includes('CODEARMY_') || seen.add(text));
  const listTaskCommands = (task: Task) =>
    getCommands?.(task).filter((text) => !repoCommands.includes(text)) ?? record.getPlanTask(task).verify.filter(isNew);
  // An optional check is tried even after another check has failed, since a run may start from a failing base.
  const isProbing = repoCommands.some((text) => isProbedCommand(context, text));
  const commands: ShellCommand[] = [
    ...repoCommands.map((text) => ({ text, continueOnFailure: isProbing })),
    ...tasks.flatMap((task) => listTaskCommands(task).map((text) => ({ text, task, continueOnFailure: isClean }))),
  ];
  // A task's own command may read its results, which each attempt can change.
  const inputs = commands.map(({ text, task }) => [text, task?.id, task?.attempts.executor]);
  const taskInputs = tasks.flatMap((task) =>
    (getCommands?.(task) ?? record.getPlanTask(task).verify).map((text) =>
      JSON.stringify([text, task.id, task.attempts.executor]),
    ),
  );
  const trees = { ...step.tips, [step.repo]: await resolveTree(context.getClone(), commit) };
  const digest = hash('sha256', JSON.stringify([step.repo, trees, repo.setup, inputs]));
  const cleanPassFile = join(record.paths.runtime, 'passed', `${digest}.clean.json`);

  // The tasks of a merge differ from the predicted ones in their order, and in which of them have already landed.
  const treeDigest = hash('sha256', JSON.stringify([step.repo, trees, repo.setup, repoCommands]));
  const earlyPassFile = join(record.paths.runtime, 'passed', `${treeDigest}.early.json`);
  const earlyPass = step.kind === 'merge' ? readJsonIfExists(earlyPassFile, EarlyPass) : undefined;
  if (earlyPass && (earlyPass.isClean || !isClean) && taskInputs.every((input) => earlyPass.taskInputs.includes(input)))
    return earlyPass.results;

  const finalResults = await runWithRetries(context, name, async (attemptName, isRetry) => {
    // A cache that was filled from another tree can cause a failure too.
    const isCleanAttempt = isClean || isRetry;
    const passFile = isCleanAttempt ? cleanPassFile : join(record.paths.runtime, 'passed', `${digest}.json`);
    // Persisted, because the worktree may be at another commit when this step is retried.
    const failureFile = join(context.dir, `${attemptName}.failed.json`);
    const cached =
      readJsonIfExists(failureFile, CheckResults) ??
      readJsonIfExists(passFile, CheckResults) ??
      readJsonIfExists(cleanPassFile, CheckResults);
    if (cached) return cached;
    const commandResults = await runCommandsOnCommit(context, attemptName, commit, commands, isCleanAttempt);
    const results =
      haveRequiredPassed(context, commandResults) && !isResearch
        ? await failIfSourcesRewritten(context, commandResults)
        : commandResults;
    const resultPassFile = wasWorkspaceClean(context, attemptName) ? cleanPassFile : passFile;
    await writeJson(haveAllPassed(results) ? resultPassFile : failureFile, results);
    return results;
  });
  if (step.kind === 'premerge' && haveAllPassed(finalResults))
    await writeJson(earlyPassFile, { isClean, taskInputs, results: finalResults });
  return finalResults;
}

export async function runCommandsOnCommit(
  context: StepContext,
  name: string,
  commit: string,
  commands: ShellCommand[],
  isClean = false,
): Promise<CheckResult[]> {
  if (!wasStarted(join(context.dir, `${name}-1`))) {
    const failedSetup = await prepareWorkspace(context, name, { commit, setup: true, forChecks: true, isClean });
    if (failedSetup.length > 0) return failedSetup;
  }
  return runCommands(context, name, commands);
}

export function formatCheckFailure(results: CheckResult[]): string {
  const { command = '', exit, output = '' } = results.findLast((result) => result.exit !== 0) ?? {};
  const exitDescription = exit === null ? 'reached its time limit' : `exited ${exit}`;
  const outputExcerpt = truncateMiddle(output.trim(), 600);
  return `\`${truncateMiddle(command, 200)}\` ${exitDescription}${outputExcerpt && `: ${outputExcerpt}`}`;
}

/**
 * Appends a failure if a formatter or generator among the checks modified sources: that tree is not the one to land.
 */
async function failIfSourcesRewritten(context: StepContext, results: CheckResult[]): Promise<CheckResult[]> {
  const { record, step } = context;
  const rewritten = await listModifiedSources(context.getClone(), context.getWorktree());
  // Files that the checks also rewrite on the base, such as a dated report, are not attributed to the task.
  const baselineFile = join(record.paths.runtime, 'rewritten', `${step.repo}.json`);
  if (step.kind === 'baseline') await writeJson(baselineFile, rewritten);
  const baselinePaths = readJsonIfExists(baselineFile, z.array(z.string())) ?? [];
  const unexpectedPaths = rewritten.filter((path) => !baselinePaths.includes(path));
  if (unexpectedPaths.length === 0) return results;
  const output = `The checks passed, but rewrote ${unexpectedPaths.slice(0, 50).join(', ')}. Run them, and keep what they write.`;
  return [...results, { command: 'git diff --exit-code', exit: 1, output, log: results.at(-1)?.log ?? '' }];
}
