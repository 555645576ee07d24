import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readCommandLine } from '../../../src/platform/process/identity.ts';

test('a long command line in any script is read whole, in any locale, until its process ends', async () => {
  vi.stubEnv('LC_ALL', 'C');
  const argument = `/家 é/${'x'.repeat(3000)}/end`;
  const child = spawn(process.execPath, ['-e', 'process.stdin.resume()', argument]);
  onTestFinished(() => void child.kill());
  expect(await readCommandLine(child.pid)).toBe(`${process.execPath} -e process.stdin.resume() ${argument}`);
  child.kill();
  await once(child, 'exit');
  expect(await readCommandLine(child.pid)).toBeUndefined();
});

test('a zombie counts as exited', async () => {
  const parent = spawn('/bin/sh', ['-c', 'sleep 0.2 & echo $!; exec sleep 60']);
  onTestFinished(() => void parent.kill());
  const pid = Number(await once(parent.stdout, 'data'));
  await vi.waitFor(async () => expect(await readCommandLine(pid)).toBeUndefined(), 20_000);
  expect(process.kill(pid, 0)).toBe(true);
});
