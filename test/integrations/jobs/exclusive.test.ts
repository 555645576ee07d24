import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { withExclusiveJobLock } from '../../../src/integrations/jobs/exclusive.ts';
import { getHomePaths, getRunPaths } from '../../../src/platform/home/paths.ts';
import { getProcessTag, killTaggedProcesses } from '../../../src/platform/process/kill.ts';
import { superviseProcess, wasStarted } from '../../../src/platform/process/supervisor.ts';

test('an exclusive job starts only after that of another run has exited', async () => {
  const home = getHomePaths(mkdtempSync(join(tmpdir(), 'exclusive-')));
  const jobs = ['one', 'two'].map((id) => ({
    dir: join(home.root, id, 'process'),
    tag: getProcessTag(getRunPaths(home, id)),
  }));
  const exits = [];
  onTestFinished(async () => {
    await Promise.all([...jobs.map(({ tag }) => killTaggedProcesses(tag)), ...exits]);
    rmSync(home.root, { recursive: true });
  });
  const launch = async () => ({ command: ['sleep', '600'], cwd: '/', env: { PATH: process.env.PATH }, stdin: '' });
  const startJob = (job) =>
    withExclusiveJobLock(home, job, async () => {
      exits.push(superviseProcess({ ...job, limits: { totalMs: Infinity }, launch }));
      await vi.waitUntil(() => wasStarted(job.dir), { timeout: 30_000 });
    });

  expect(await Promise.all(jobs.map(startJob))).toEqual([true, false]);
  await killTaggedProcesses(jobs[0].tag);
  expect(await startJob(jobs[1])).toBe(true);
});
