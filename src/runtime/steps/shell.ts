import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { filterEnvironment } from '../../agents/environment.ts';
import type { CheckResult } from '../../engine/step-report.ts';
import type { Task } from '../../engine/task.ts';
import { readFileExcerpt } from '../../platform/process/output.ts';
import { buildCheckLaunch } from '../../platform/process/shell-command.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getProcessFiles } from '../../platform/process/step-files.ts';
import { SIGTERM_EXIT_CODE } from '../../platform/process/supervisor.ts';
import { getResultsDirectory } from '../prompts/task.ts';
import { type StepContext, StepInterruption } from './context.ts';
import { redirectCommand } from './redirect/index.ts';
import { buildSandboxedCommand } from './sandboxed-command.ts';

const EXCERPT_BYTES = 16_000;

export interface ShellCommand {
  text: string;
  /** The task that defines the command. Its results directory is writable. */
  task?: Task;
  /** The user's directories to run in and write to, instead of the worktree. */
  location?: { cwd: string; write: string[] };
  /** Later commands run even if this one fails. */
  continueOnFailure?: boolean;
  /** Applies if it is shorter than `limits.check`. */
  timeoutMs?: number;
}

/** Runs shell commands in a worktree, one after another, until one fails. */
export async function runCommands(
  context: StepContext,
  name: string,
  commands: ShellCommand[],
  repo?: string,
): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const [index, command] of commands.entries()) {
    const result = await runCommand(
      context,
      `${name}-${index + 1}`,
      command,
      command.location?.cwd ?? context.getWorktree(repo),
    );
    results.push(result);
    if (result.exit !== 0 && !command.continueOnFailure) break;
  }
  return results;
}

export const haveAllPassed = (results: CheckResult[]): boolean => results.every(({ exit }) => exit === 0);

/** The environment variables of every process of a step. */
export function getStepVariables({ record, kindSteps, step }: StepContext, task: Task | undefined): Env {
  const results = task && getResultsDirectory(record, task);
  if (results) mkdirSync(results, { recursive: true });
  return {
    CODEARMY_RUN: record.spec.id,
    CODEARMY_SLOT: String(step.slot),
    ...(results && { CODEARMY_TASK: task.id, CODEARMY_RESULTS: results }),
    ...(task && kindSteps.getTaskVariables?.(record, task)),
  };
}

async function runCommand(
  context: StepContext,
  name: string,
  command: ShellCommand,
  worktree: string,
  isRepeat = false,
): Promise<CheckResult> {
  const { text, task, location, timeoutMs = Infinity } = command;
  const processResult = await context.runProcess(name, {
    limits: { totalMs: Math.min(context.record.spec.config.limits.checkMs, timeoutMs) },
    async launch() {
      const directory = join(context.dir, name);
      mkdirSync(directory, { recursive: true });
      writeFileSync(getProcessFiles(directory).command, text);
      const shellEnv = {
        ...filterEnvironment('check', context.env, context.record.spec.config),
        ...getStepVariables(context, task),
        PWD: worktree,
      };
      const { env, substitutions } = location
        ? { env: shellEnv, substitutions: [] }
        : await redirectCommand(context, text, { env: shellEnv, shimDirectory: join(directory, 'shims') });
      const write = task ? [getResultsDirectory(context.record, task)] : (location?.write ?? []);
      const access = {
        ...buildCheckLaunch(text, env),
        substitutions,
        worktree,
        write,
        readOnly: [],
        hide: [],
        keepsEdits: true,
        runs: 'check' as const,
      };
      return { ...(await buildSandboxedCommand(context, access)), stdin: '' };
    },
  });
  const { terminationReason, stdout } = processResult;
  // A SIGTERM from another process does not recur. One that does is the command's own exit status.
  const wasTerminated = terminationReason === 'lost' && processResult.wasTerminatedAlone;
  if (wasTerminated && !isRepeat) return runCommand(context, `${name}-repeat`, command, worktree, true);
  const exit = wasTerminated ? SIGTERM_EXIT_CODE : processResult.exit;
  if (terminationReason === 'stopped') throw new StepInterruption({ result: terminationReason });
  if (terminationReason === 'lost' && !wasTerminated)
    throw new StepInterruption({
      result: terminationReason,
      note: `\`${text}\` was killed, or the machine went down.`,
    });
  // Some tools emit colour codes even without a TTY, which are noise in a prompt or a page.
  const output = stripVTControlCharacters(await readFileExcerpt(stdout, EXCERPT_BYTES));
  return { command: text, exit, output, log: stdout };
}
