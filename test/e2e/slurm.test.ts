import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { getJobFiles } from '../../src/store/job-files.ts';
import { startCluster, type TestCluster } from '../support/slurm.ts';
import { createTask, createTestEnvironment, type TestEnvironment } from './support/environment.ts';
import { createJobWaitAction, expectWithPolling, waitForJob } from './support/jobs.ts';

const TOKEN = 'sk-never-in-a-job-0123456789';
let cluster: TestCluster;
let environment: TestEnvironment;
beforeAll(async () => {
  cluster = await startCluster();
  environment = await createTestEnvironment({ ...cluster.env, SOME_API_TOKEN: TOKEN });
  environment.env.PATH += `:${cluster.bin}`;
});
afterAll(() => Promise.all([environment?.close(), cluster?.close()]));

const listClusterArtifacts = () => [
  ...readdirSync(cluster.direct.workdir),
  ...cluster.listQueue('%j', 'pending,running'),
];

test('a job goes through ssh once, though the service is killed as it submits and the login node goes down', async () => {
  const [continueFile, submittedFile] = [join(environment.dir, 'gate'), join(environment.dir, 'sbatched')];
  // The real sbatch queues the job, and then the connection breaks before its id is returned.
  const profile = `sbatch() { command sbatch "$@" >/dev/null; touch ${submittedFile}; while [ -e ${submittedFile} ]; do sleep 0.1; done; kill $$; }\n`;
  writeFileSync(cluster.profile, profile, { flag: 'a' });
  const command = `cat model.txt; ls -A; env; echo warming up >&2; until [ -e ${continueFile} ]; do sleep 0.1; done
    echo "loss 0.25 with $MODULE" | tee "$CODEARMY_RESULTS/loss.txt"; exit 3`;
  const gpu = { ...cluster.overSsh, setup: ['MODULE=cuda'], env: { HF_TOKEN: 'hf_given-to-this-resource' } };
  const run = environment.createCampaign({
    tasks: [createTask('T1')],
    config: { resources: { gpu }, copy: ['.env'] },
    files: { '.gitignore': '.env\n' },
    agent: () => (run.calls.length === 1 ? createJobWaitAction('gpu', command, 'echo edited > model.txt') : undefined),
  });
  writeFileSync(join(run.project.path, '.env'), 'A=b\n');
  const before = cluster.countSubmissions();
  await run.start(['--detach']);
  await expectWithPolling(() => existsSync(submittedFile)).toBe(true);
  process.kill(JSON.parse((await environment.runCli(['up', '--json'])).stdout).pid, 'SIGKILL');
  rmSync(submittedFile);
  writeFileSync(cluster.profile, 'unset -f sbatch\n', { flag: 'a' });
  await environment.runCli(['up']);

  await waitForJob(run, { task: 'T1', state: 'running', node: 'n1', stderr: expect.stringContaining('warming up') });
  expect((await run.runCommand('status')).stdout).toMatch(/T1 {2}job-1 on gpu \(\d+, n1\) is running.*┊ warming up/s);

  await cluster.stopSshd();
  await expectWithPolling(() => run.readStatus().reason).toMatch(/Still trying to reach gpu: .*refused/);
  writeFileSync(continueFile, '');
  await cluster.startSshd();
  const watchResult = await run.runCommand('watch');
  expect(watchResult.exitCode, watchResult.all).toBe(0);

  expect(cluster.countSubmissions() - before).toBe(1);
  expect(run.getCalledRoles()).toEqual(['executor', 'executor', 'reviewer', 'acceptor']);
  expect(run.calls[1].prompt).toMatch(/job-1 on gpu \(\d+, n1\) failed with exit 3.*loss 0.25 with cuda/s);
  expect(run.readRecordFile('phases/P01/tasks/T1/results/loss.txt')).toBe('loss 0.25 with cuda\n');
  const stdout = readFileSync(getJobFiles(run.paths, 'job-1').stdout, 'utf8');
  expect(stdout).toMatch(/^edited\n.gitignore\nmodel.txt\n/);
  expect(stdout).toMatch(/^HF_TOKEN=\*+$/m);
  expect(stdout).not.toContain('SOME_API_TOKEN');
  expect(run.readRecordFile('run.json') + run.readRecordFile('events.jsonl')).not.toContain('hf_given');
  expect(listClusterArtifacts()).toEqual([]);
});

test('a job that disappears is lost, one that Slurm refuses is rejected, a wrong workdir is corrected, and cancel and abort cancel theirs', async () => {
  const held = { ...cluster.direct, sbatch_args: ['--hold'] };
  const typo = { ...cluster.direct, workdir: '/proc/jobs' };
  const resources = { cpu: cluster.direct, held, typo, wrong: { ...cluster.direct, sbatch_args: ['-p', 'nowhere'] } };
  // The job exits 0 on SIGTERM, which must not count as success.
  const infiniteLoop = 'trap "exit 0" TERM; echo started; sleep 600 & wait';
  const jobRequests = {
    Good: ['cpu', 'echo fine'],
    Lost: ['held', 'true'],
    Wrong: ['wrong', 'true'],
    Typo: ['typo', 'echo mended'],
  };
  const ids = ['Good', 'Lost', 'Wrong', 'Typo', 'Cancel', 'Abort'];
  const run = environment.createCampaign({
    tasks: ids.map((id) => createTask(id)),
    config: { resources },
    agent: ({ task }) =>
      run.getCalledRoles(task).length === 1
        ? createJobWaitAction(...(jobRequests[task] ?? ['cpu', infiniteLoop]))
        : undefined,
  });
  const pollSecondPrompt = (id) =>
    expectWithPolling(() => run.calls.filter((call) => call.task === id)[1]?.prompt ?? '');
  await run.start(['--detach']);
  const doctor = environment.runCli(['doctor'], {
    cwd: environment.createRepo({ 'codearmy.yaml': JSON.stringify({ resources, roles: readRoles(run) }) }).path,
  });

  const { id, ref } = await waitForJob(run, { task: 'Lost', state: 'pending', note: 'JobHeldUser' });
  await waitForJob(run, { task: 'Cancel', state: 'running', stdout: 'started' });
  await waitForJob(run, { task: 'Abort', state: 'running', stdout: 'started' });
  await pollSecondPrompt('Good').toMatch(/succeeded\..*fine/s);
  await pollSecondPrompt('Wrong').toMatch(/was rejected: .*invalid partition/i);
  await expectWithPolling(() => run.readStatus().reason).toMatch(/typo, and need a person: mkdir/);
  const correctedConfig = join(environment.dir, 'mended.yaml');
  writeFileSync(correctedConfig, JSON.stringify({ resources: { typo: { workdir: cluster.direct.workdir } } }));
  await run.runCommand('resume', '--config', correctedConfig);
  await pollSecondPrompt('Typo').toMatch(/succeeded\..*mended/s);
  // Slurm cancels the job and purges its record while the service is down.
  await environment.runCli(['down']);
  cluster.run('scancel', ref);
  await expectWithPolling(() => cluster.listQueue('%i')).not.toContain(ref);
  await environment.runCli(['up']);
  await waitForJob(run, { task: 'Lost', note: expect.stringContaining('seems to have ended') });
  utimesSync(getJobFiles(run.paths, id).unknownStatusMarker, 1, 1);
  await pollSecondPrompt('Lost').toMatch(/was lost: Slurm is not running it/);

  await run.runCommand('cancel', 'Cancel');
  await expectWithPolling(() => cluster.listQueue('%i', 'running,completing')).toHaveLength(1);
  await run.runCommand('abort');
  expect((await run.runCommand('watch')).exitCode).toBe(1);
  expect(await run.getStatus()).toMatchObject({ state: 'aborted', jobs: [] });
  expect(listClusterArtifacts()).toEqual([]);
  expect([...run.getCalledRoles('Cancel'), ...run.getCalledRoles('Abort')]).toEqual(['executor', 'executor']);

  const { stdout } = await doctor;
  expect(stdout).toMatch(/^ok +cpu +slurm.* on this machine would accept a job$/m);
  expect(stdout).toMatch(/^FAIL +wrong .*invalid partition/im);
});

test('deleting a record cancels its job; an abort completes despite a login that hangs and then fails, and clean cancels the job', async () => {
  const config = { resources: { gpu: cluster.overSsh } };
  const [deleted, aborted] = [1, 2].map(() =>
    environment.createCampaign({
      tasks: [createTask('T1')],
      config,
      agent: () => createJobWaitAction('gpu', 'sleep 600'),
    }),
  );
  await Promise.all([deleted, aborted].map((run) => run.start(['--detach'])));
  await waitForJob(deleted, { task: 'T1', state: 'running' });
  const { ref } = await waitForJob(aborted, { task: 'T1', state: 'running' });
  // The service may write a page into a directory that is being removed.
  await vi.waitFor(() => rmSync(deleted.paths.record, { recursive: true, force: true }));
  await expectWithPolling(listClusterArtifacts).toHaveLength(2);

  const hangFile = join(environment.dir, 'hung');
  writeFileSync(cluster.profile, `touch ${hangFile}; while [ -e ${hangFile} ]; do sleep 0.1; done\n`);
  await expectWithPolling(() => existsSync(hangFile)).toBe(true);
  await cluster.stopSshd();
  await aborted.runCommand('abort');
  expect((await aborted.runCommand('watch')).all).toMatch(new RegExp(`may still be running.*gpu ${ref}`));
  expect((await aborted.runCommand('clean')).stdout).toContain('an unreachable job');
  writeFileSync(cluster.profile, '');
  rmSync(hangFile);
  await cluster.startSshd();
  expect((await aborted.runCommand('clean')).stdout).toContain('removed');
  expect(listClusterArtifacts()).toEqual([]);
});

const readRoles = (run) => JSON.parse(readFileSync(run.configFile, 'utf8')).roles;
