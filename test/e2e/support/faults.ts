// Helpers that block agents, kill processes and inspect a run's record and processes.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, vi } from 'vitest';
import { readServiceInfo } from '../../../src/app/service-control/info.ts';
import { getProcessTag } from '../../../src/platform/process/kill.ts';
import { getWorkflowId } from '../../../src/platform/temporal/names.ts';
import { isListening } from '../../../src/platform/temporal/ports.ts';
import type { TestEnvironment } from './environment.ts';

export type Run = ReturnType<TestEnvironment['createCampaign']>;

/** Disables the review roles, which most tests do not need. */
export const REVIEW_ROLES_DISABLED = { reviewer: false, acceptor: false, architect: false };

export const waitUntil = <T>(check: () => T): Promise<T> => vi.waitUntil(check, { timeout: 60_000, interval: 25 });

/** An agent whose script returns `promise` keeps running until the test calls `resolve`. */
export function createDeferred() {
  let resolve: () => void;
  const promise = new Promise<undefined>((resolvePromise) => {
    resolve = resolvePromise;
  });
  return { promise, resolve };
}

/** An action that edits a file and then hangs. Wait for the edit with `waitForEdit`. */
export const EDIT_AND_HANG = { sh: 'echo half > half.txt; sleep 600' };
export const waitForEdit = (run: Run, task: string) =>
  waitUntil(() => run.calls.find((call) => call.task === task && existsSync(join(call.cwd, 'half.txt'))));

/** Ignores an incomplete last line. */
export const readEvents = (run: Pick<Run, 'paths'>, type?: string) =>
  (existsSync(run.paths.events) ? readFileSync(run.paths.events, 'utf8').split('\n').slice(0, -1) : [])
    .map((line) => JSON.parse(line))
    .filter((event) => !type || event.type === type);

export const readControls = (run: Run) => readEvents(run, 'control').map(({ control }) => control);

export const getTaskStates = async (run: Run) =>
  Object.fromEntries((await run.getStatus()).tasks.map(({ id, state }) => [id, state]));

export const waitForServiceInfo = (environment: TestEnvironment) => waitUntil(() => readServiceInfo(environment.home));

/** Waits for a Temporal server that a test has started. `options` are those of its process. */
export const waitForTemporal = (port: number, options: object) =>
  waitUntil(async () => (await isListening(port)) && !(await execa('temporal', ['workflow', 'count'], options)).failed);

/** Runs `temporal workflow` with `args` on the run's workflow. */
export async function runWorkflowCommand(environment: TestEnvironment, run: Run, ...args: string[]): Promise<string> {
  const target = [
    '--address',
    (await waitForServiceInfo(environment)).address,
    '--workflow-id',
    getWorkflowId(environment.home, run.id),
  ];
  const options = { env: environment.env, extendEnv: false };
  return (await execa('temporal', ['workflow', ...args, ...target, '--output', 'json'], options)).stdout;
}

/** The live processes whose command line or environment contains `text`. */
export function findProcesses(text: string): number[] {
  const { stdout } = execaSync('ps', ['axeww', '-o', 'pid=,stat=,command=']);
  const rows = stdout.split('\n').filter((row) => row.includes(text) && !/^\s*\d+ +Z/.test(row));
  return rows.map((row) => Number.parseInt(row, 10));
}

export const findRunProcesses = (run: Run): number[] => findProcesses(`CODEARMY_STEP=${getProcessTag(run.paths)}`);

export const isRunning = (pid: number): boolean =>
  /^\s*[^Z\s]/.test(execaSync('ps', ['-o', 'stat=', '-p', String(pid)], { reject: false }).stdout);

/** Sends SIGKILL to `pid`. Returns whether the process existed. */
export function killProcess(pid: number): boolean {
  try {
    return process.kill(pid, 'SIGKILL');
  } catch {
    return false;
  }
}

/** The tasks on the result branch, oldest first, with one entry for each commit. */
export const listLandedTasks = (run: Pick<Run, 'project' | 'branch'>): string[] =>
  run.project
    .runGit('log', '--reverse', '--format=%(trailers:key=Codearmy-Task,valueonly)', run.branch)
    .split('\n')
    .filter(Boolean);

export async function expectExit(command: ReturnType<TestEnvironment['runCli']>, code = 0): Promise<string> {
  const { exitCode, all } = await command;
  expect(exitCode, all).toBe(code);
  return all;
}

/** A role that uses the Claude Code adapter with the scripted agent as its program, to test sessions and tokens. */
export function createClaudeRole(environment: TestEnvironment, { command }) {
  const script = [
    '#!/bin/sh',
    // Like Claude Code, it rejects the adapter's probe for optional flags, and calls no model.
    `case "$*" in *--no-such-option) echo "error: unknown option '--no-such-option'" >&2; exit 1;; esac`,
    'eval "exec $SCRIPTED \\"\\$@\\""\n',
  ];
  writeFileSync(join(environment.dir, 'bin', 'claude'), script.join('\n'), { mode: 0o755 });
  return {
    agent: 'claude',
    env: { ANTHROPIC_API_KEY: 'dummy', SCRIPTED: command.map((argument) => `'${argument}'`).join(' ') },
  };
}

const buildPrintCommand = (event: object) => `printf '%s\\n' '${JSON.stringify(event)}'`;

/** Shell commands that print the stream events of Claude Code. */
export const claudeScripts = {
  printInit: (session: string) => buildPrintCommand({ type: 'system', subtype: 'init', session_id: session }),
  printResult: (tokens = 0) =>
    buildPrintCommand({
      type: 'result',
      is_error: false,
      structured_output: { status: 'done' },
      usage: { input_tokens: tokens },
    }),
  printRateLimit: (resetsAt: number) =>
    [
      buildPrintCommand({
        type: 'rate_limit_event',
        rate_limit_info: { status: 'rejected', resetsAt: resetsAt / 1000 },
      }),
      buildPrintCommand({ type: 'assistant', error: 'rate_limit', message: { content: [] } }),
      buildPrintCommand({ type: 'result', is_error: true, result: 'Limit reached' }),
      'exit 1',
    ].join('; '),
  sessionNotFound: `${buildPrintCommand({ type: 'result', subtype: 'error_during_execution', is_error: true })}; exit 1`,
};

export const getResumedSession = ({ args }): string | undefined =>
  args.includes('--resume') ? args[args.indexOf('--resume') + 1] : undefined;
