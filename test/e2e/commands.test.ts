import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { expectToContainAll } from './support/outcome.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const runJsonCommand = async (args: string[], options = {}) =>
  JSON.parse((await environment.runCli([...args, '--json'], options)).stdout);

test('`init` writes the commands that it detects, a run reads them, and a second `init` changes nothing', async () => {
  const { path } = environment.createRepo({ 'package.json': '{"scripts":{"test":"node --test"}}', 'src/a.js': '' });
  expect((await environment.runCli(['init'], { cwd: join(path, 'src') })).exitCode).toBe(0);
  const configText = readFileSync(join(path, 'codearmy.yaml'), 'utf8');
  expect(configText).toMatch(/^#[\s\S]*npm test/);
  expect((await environment.runCli(['init'], { cwd: path })).exitCode).toBe(2);
  expect(readFileSync(join(path, 'codearmy.yaml'), 'utf8')).toBe(configText);

  const home = join(environment.dir, 'other-home');
  const roles = ['planner', 'plan_reviewer', 'executor', 'reviewer'].map((role) => `${role}: { command: [cat] }`);
  writeFiles(home, { 'config.yaml': `verify: ls\nsandbox: false\nroles: { ${roles} }` });
  const options = { cwd: path, env: { CODEARMY_HOME: home } };
  const spec = await runJsonCommand(['run', 'Add a cache', '--dry-run'], options);
  expect(spec).toMatchObject({ branch: 'codearmy/add-a-cache', repos: [{ verify: ['npm test'] }], notes: [] });
  expect((await environment.runCli(['doctor'], options)).exitCode).toBe(0);
});

test('`doctor` exits 1 and names the fix for what is missing or wrong', async () => {
  const { exitCode, stdout } = await environment.runCli(['doctor']);
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/^ok +git[\s\S]*FAIL +executor .*npm i[\s\S]*sandbox[\s\S]*ok +temporal/);
  expect(/ok +sandbox/.test(stdout)).toBe(HAS_SANDBOX);
  const { path } = environment.createRepo({ 'codearmy.yaml': 'paralel: 2\n' });
  expect((await runJsonCommand(['doctor'], { cwd: path })).checks).toContainEqual({
    name: 'configuration',
    ok: false,
    detail: expect.stringContaining('paralel'),
  });
});

describe('with a completed run and one that needs a person', () => {
  const completedRun = environment.createCampaign({
    tasks: [createTask('A'), createTask('B', { depends_on: ['A'] })],
    config: { verify: ['echo "checked $((1 + 1))"'] },
    agent: ({ role, task }) =>
      role === 'executor' ? { sh: `echo "hello from ${task}"; echo 1 > ${task}` } : undefined,
  });
  const blockedRun = environment.createCampaign({
    tasks: [createTask('A')],
    agent: () => ({ sh: 'echo half > A', exit: 1 }),
  });
  let [runResult, detachResult, watchResult] = [];
  beforeAll(async () => {
    runResult = await completedRun.start();
    detachResult = await blockedRun.start(['--detach']);
    watchResult = await blockedRun.runCommand('watch');
  });

  test('`run` prints its settings on stderr, and the outcome and the next command on stdout', () => {
    expect(runResult.exitCode).toBe(0);
    expectToContainAll(runResult.stderr, 'Roles', 'Checks', 'Budget', completedRun.branch);
    expectToContainAll(runResult.stdout, 'Completed', 'Cost', `codearmy land ${completedRun.id}`);
    expect([detachResult.exitCode, detachResult.stdout, watchResult.exitCode]).toEqual([0, blockedRun.id, 3]);
    expect(watchResult.stdout).toContain(`codearmy retry ${blockedRun.id} A`);
  });

  test('an id that exists is refused, and its run is left as it was', async () => {
    const events = completedRun.readRecordFile('events.jsonl');
    expect(await completedRun.start()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('is taken') });
    expect(completedRun.readRecordFile('events.jsonl')).toBe(events);
  });

  test('a unique prefix serves as an id', async () => {
    expect((await runJsonCommand(['status', completedRun.id.slice(0, -1)])).id).toBe(completedRun.id);
    expect(await environment.runCli(['status', 'run'])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining(blockedRun.id),
    });
    expect((await environment.runCli(['status', 'nothing'])).exitCode).toBe(2);
  });

  test("`diff` shows the result, or one task's part of it", async () => {
    const listChangedFiles = async (...args) =>
      (await environment.runCli(['diff', ...args])).stdout.match(/(?<=^\+\+\+ b\/).*/gm);
    expect(await listChangedFiles(completedRun.id)).toEqual(['A', 'B']);
    expect(await listChangedFiles(completedRun.id, 'B')).toEqual(['B']);
    expect(await listChangedFiles(blockedRun.id, 'A')).toEqual(['A']);
    expect(await blockedRun.runCommand('diff')).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining('not landed'),
    });
    expect((await completedRun.runCommand('diff', 'Z')).exitCode).toBe(2);
  });

  test("`logs` shows what a task's agents and checks printed", async () => {
    const { stdout } = await completedRun.runCommand('logs', 'B');
    expectToContainAll(stdout, 'hello from B', 'checked 2');
    expect(stdout).not.toContain('hello from A');
  });

  test('`watch` exits 1 for an aborted run, which does not land', async () => {
    expect((await blockedRun.runCommand('abort')).exitCode).toBe(0);
    expect((await blockedRun.runCommand('watch')).exitCode).toBe(1);
    expect((await blockedRun.runCommand('land')).exitCode).toBe(1);
  });

  test('`list` and `status` work with the service down, and skip what is not a run', async () => {
    await environment.runCli(['down']);
    mkdirSync(join(environment.home.root, 'not-a-run'));
    expect((await runJsonCommand(['list'])).map(({ id }) => id).sort()).toEqual(
      [completedRun.id, blockedRun.id].sort(),
    );
    expect(await completedRun.getStatus()).toMatchObject({
      id: completedRun.id,
      kind: 'campaign',
      state: 'completed',
      reason: null,
      branch: completedRun.branch,
      service: 'down',
      cost_usd: null,
      tasks: [
        { id: 'A', phase: 'P01', title: 'Task A', state: 'done', attempts: 1, reason: null },
        { id: 'B', commit: completedRun.project.runGit('rev-parse', completedRun.branch) },
      ],
    });
    expect((await completedRun.runCommand('status')).stdout).toMatch(/B +done .*Task B/);
  });
});
