import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { getProcessFiles } from '../../src/platform/process/step-files.ts';
import { getJobFiles } from '../../src/store/job-files.ts';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { createJobWaitAction, expectWithPolling, waitForJob } from './support/jobs.ts';

const environment = await createTestEnvironment({ SOME_API_TOKEN: 'sk-never-in-a-job-0123456789', PLAIN: 'kept' });
afterAll(environment.close);

const readSupervisorPid = (run, id) =>
  Number(readFileSync(getProcessFiles(getJobFiles(run.paths, id).process).claim, 'utf8'));

test('a local job runs once in a snapshot, holds no slot, outlives the service, and its executor is told', async () => {
  const command = `echo run >> "$CODEARMY_RESULTS/runs"; cat edit.txt installed; echo "[$SOME_API_TOKEN] [$PLAIN]"
    until [ -e "$CODEARMY_RESULTS/gate" ]; do sleep 0.1; done; echo scratch > scratch.txt; echo accuracy 0.9`;
  const actions = [
    createJobWaitAction('elsewhere', 'true'),
    createJobWaitAction('local', command, 'echo edited > edit.txt'),
  ];
  const run = environment.createCampaign({
    tasks: [createTask('T1'), createTask('T2')],
    files: { '.gitignore': 'installed\n' },
    config: { parallel: 1, sandbox: HAS_SANDBOX, setup: ['echo noise; echo set up > installed'] },
    agent: ({ task }) => (task === 'T1' ? actions.shift() : undefined),
  });
  await run.start(['--detach']);
  await waitForJob(run, { task: 'T1', resource: 'local', state: 'running', stdout: 'edited\nset up\n[] [kept]' });
  await expectWithPolling(() => run.readStatus().tasks.map(({ state }) => state)).toEqual(['waiting', 'done']);
  expect(run.calls[1].prompt).toContain('There is no resource "elsewhere". These can be used: local.');

  process.kill(JSON.parse((await environment.runCli(['up', '--json'])).stdout).pid, 'SIGKILL');
  writeFileSync(join(run.paths.record, 'phases/P01/tasks/T1/results/gate'), '');
  await environment.runCli(['up']);
  const watchResult = await run.runCommand('watch');
  expect(watchResult.exitCode, watchResult.all).toBe(0);

  expect(run.getCalledRoles('T1')).toEqual(['executor', 'debugger', 'executor', 'reviewer']);
  expect(run.calls.filter((call) => call.task === 'T1')[2].prompt).toMatch(
    /job-1 on local .* succeeded.*accuracy 0.9/s,
  );
  expect(run.readRecordFile('phases/P01/tasks/T1/results/runs')).toBe('run\n');
  expect(run.project.runGit('ls-tree', '--name-only', run.branch)).toBe('.gitignore\nT1.txt\nT2.txt\nedit.txt');
  expect((await run.runCommand('logs', 'T1')).stdout).toMatch(/│ accuracy 0.9\n.*T1: job-1 on local .* succeeded/s);
  expect(existsSync(getJobFiles(run.paths, 'job-1').work)).toBe(false);
});

test('a killed job is lost, and one that uses up job_hours is cancelled and pauses the run', async () => {
  const actions = [
    createJobWaitAction('local', 'sleep 600'),
    createJobWaitAction('local', 'trap "exit 0" TERM; sleep 600 & wait'),
  ];
  const run = environment.createCampaign({ tasks: [createTask('T1')], agent: () => actions.shift() });
  await run.start(['--detach']);
  await waitForJob(run, { task: 'T1', state: 'running' });
  process.kill(-readSupervisorPid(run, 'job-1'), 'SIGKILL');
  await waitForJob(run, { task: 'T1', id: 'job-2', state: 'running' });
  expect(run.calls[1].prompt).toMatch(/job-1 on local .* was lost/);

  const resumeWithJobHours = async (hours) => {
    run.configure({ budget: { job_hours: hours } });
    expect((await run.runCommand('resume', '--config', run.configFile)).exitCode).toBe(0);
    return run.runCommand('watch');
  };
  const paused = await resumeWithJobHours((await run.getStatus()).job_hours + 0.0005);
  expect(paused.exitCode, paused.all).toBe(3);
  expect(await run.getStatus()).toMatchObject({
    state: 'paused',
    reason: expect.stringMatching(/job hours are spent/),
    jobs: [],
  });
  expect(() => process.kill(readSupervisorPid(run, 'job-2'), 0)).toThrow();
  expect(run.calls).toHaveLength(2);

  expect((await resumeWithJobHours(1)).exitCode).toBe(0);
  expect(run.calls[2].prompt).toMatch(/job-2 on local .* was cancelled/);
});
