import { expect, vi } from 'vitest';
import { MODELS } from '../../../src/kinds/models.ts';
import { RunRecord } from '../../../src/store/run-record.ts';
import type { TestEnvironment } from './environment.ts';
import { expectExit, type Run } from './faults.ts';

export const APPROVE = { reply: { verdict: 'approve' } };
export const createReworkAction = (finding: string) => ({ reply: { verdict: 'rework', findings: [finding] } });

/** Runs a campaign until it stops, and expects `exitCode`. Returns its status, with `tasks` keyed by id. */
export const runAndExpectExit = (exitCode: number, run: Run, args: string[] = [], options = {}) =>
  expectExitAndParseStatus(exitCode, run.start([...args, '--json'], options));

/** Sends a control, then follows the run as `runAndExpectExit` does. */
export async function sendControlAndExpectExit(exitCode: number, run: Run, command: string, ...args: string[]) {
  await expectExit(run.runCommand(command, ...args));
  return expectExitAndParseStatus(exitCode, run.runCommand('watch', '--json'));
}

export const getPrompts = (run: Run, role: string, task?: string): string[] =>
  run.calls.filter((call) => call.role === role && (!task || call.task === task)).map(({ prompt }) => prompt);

export const listLandedFiles = (run: Run, project = run.project): string[] =>
  project.runGit('ls-tree', '-rz', '--name-only', run.branch).split('\0').filter(Boolean);

/** Resolves when `task` has landed. Scripted agents use it to order their tasks. */
export const waitForLandedTask = (run: Run, task: string) =>
  vi.waitUntil(() => new RunRecord(run.paths, MODELS).state.tasks[task]?.next === 'done', {
    timeout: 90_000,
    interval: 100,
  });

export function expectToContainAll(text: string | undefined, ...parts: string[]) {
  for (const part of parts) expect(text).toContain(part);
}

async function expectExitAndParseStatus(exitCode: number, command: ReturnType<TestEnvironment['runCli']>) {
  const result = await command;
  expect(result.exitCode, result.all).toBe(exitCode);
  const status = JSON.parse(result.stdout);
  return { ...status, tasks: Object.fromEntries(status.tasks.map((task) => [task.id, task])), stderr: result.stderr };
}
