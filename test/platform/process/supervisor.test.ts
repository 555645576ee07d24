import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readCommandLine } from '../../../src/platform/process/identity.ts';
import { killTaggedProcesses } from '../../../src/platform/process/kill.ts';
import { getProcessFiles, getStopFile } from '../../../src/platform/process/step-files.ts';
import { superviseProcess } from '../../../src/platform/process/supervisor.ts';

function createStep(script: string, limits = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'step-'));
  const [dir, tag] = [join(cwd, 'process'), randomUUID()];
  onTestFinished(async () => {
    await killTaggedProcesses(tag);
    rmSync(cwd, { recursive: true });
  });
  const launch = async () => ({ command: ['sh', '-c', script], cwd, env: { PATH: process.env.PATH }, stdin: 'in' });
  const readStepFile = (name: string) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), 'utf8') : '');
  return {
    cwd,
    dir,
    tag,
    readStepFile,
    run: () => superviseProcess({ dir, tag, launch, limits: { totalMs: 60_000, ...limits } }),
    waitForPid: (name: string) => vi.waitUntil(() => Number(readStepFile(name)), { timeout: 30_000 }),
  };
}

test('a process runs once, whether it is requested concurrently, while it runs or after it exits', async () => {
  const { run, readStepFile, waitForPid, cwd } = createStep(
    'echo $$ >> pid; cat; echo err >&2; until [ -e go ]; do sleep 0.05; done; exit 7',
  );
  const resultPromises = [run(), run()];
  await waitForPid('pid');
  resultPromises.push(run());
  writeFileSync(join(cwd, 'go'), '');
  const results = [...(await Promise.all(resultPromises)), await run()];
  expect(results.map(({ exit }) => exit)).toEqual([7, 7, 7, 7]);
  expect([
    readStepFile('pid').trim().split('\n').length,
    readStepFile('process/stdout'),
    readStepFile('process/stderr'),
  ]).toEqual([1, 'in', 'err\n']);
});

test('the background processes of a program are killed when it exits', async () => {
  const { run, waitForPid } = createStep('sleep 600 & echo $! > pid');
  expect(await run()).toMatchObject({ exit: 0 });
  const pid = await waitForPid('pid');
  await expect.poll(() => readCommandLine(pid), { timeout: 30_000 }).toBeUndefined();
});

test.each(['pid', 'process/claim'])('killing the process in %s loses the step and leaves no child', async (pidFile) => {
  const { run, waitForPid } = createStep('echo $$ > pid; sleep 600 & echo $! > child; wait');
  const resultPromise = run();
  const child = await waitForPid('child');
  process.kill(await waitForPid(pidFile), 'SIGKILL');
  expect(await resultPromise).toMatchObject({ exit: null, terminationReason: 'lost' });
  expect(await readCommandLine(child)).toBeUndefined();
});

test('after a reboot, another program with the same pid is neither waited for nor killed', async () => {
  const { run, dir, readStepFile } = createStep('echo ran > ran');
  mkdirSync(dir);
  writeFileSync(getProcessFiles(dir).claim, `${process.pid}\n`);
  expect([(await run()).terminationReason, readStepFile('ran')]).toEqual(['lost', '']);
});

test('a stopped program that exits 0 has not succeeded, and a stopped step starts nothing', async () => {
  const running = createStep('trap "exit 0" TERM; echo $$ > pid; while :; do sleep 0.05; done');
  const resultPromise = running.run();
  await running.waitForPid('pid');
  writeFileSync(getStopFile(running.cwd), '');
  await killTaggedProcesses(running.tag);
  expect(await resultPromise).toMatchObject({ exit: null, terminationReason: 'stopped' });

  const unstarted = createStep('echo ran > ran');
  writeFileSync(getStopFile(unstarted.cwd), '');
  expect([(await unstarted.run()).terminationReason, unstarted.readStepFile('ran')]).toEqual(['stopped', '']);
});

test.each([
  ['is silent', 'sleep 600', { silenceMs: 100 }],
  ['prints past its total timeout', 'while :; do echo busy; sleep 0.05; done', { totalMs: 100 }],
])('a program that %s is timed out', async (_, script, limits) => {
  expect(await createStep(script, limits).run()).toMatchObject({ exit: null, terminationReason: 'timeout' });
});
