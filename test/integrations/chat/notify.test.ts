import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runNotifyCommand } from '../../../src/integrations/chat/notify.ts';
import { findProcesses } from '../../e2e/support/faults.ts';

const runCommand = (command: string, env = {}) =>
  runNotifyCommand(command, { text: 'x'.repeat(200_000) }, { cwd: tmpdir(), env: { PATH: process.env.PATH, ...env } });

test('a command need not read stdin, and its exit code and stderr are reported', async () => {
  await expect(runCommand('true')).resolves.toBeUndefined();
  await expect(runCommand('echo No such room >&2; exit 7')).rejects.toThrow('ended with 7. No such room');
});

test('kills a command and its children at the timeout', async () => {
  const marker = randomUUID();
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const failure = runCommand('sleep 600 | cat', { MARK: marker }).catch((error) => error);
  await vi.waitUntil(() => findProcesses(marker).length === 3, 60_000);
  const [fireTimeout] = timers.mock.calls.find(([, ms]) => ms === 30_000);
  fireTimeout();
  expect((await failure).message).toContain('took over 30 s');
  await vi.waitUntil(() => findProcesses(marker).length === 0, 60_000);
});
