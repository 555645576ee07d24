import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { getPrompts, listLandedFiles, runAndExpectExit, sendControlAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('each --repo has its own checks and branch, a task reads the other, and none lands unless all can', async () => {
  const api = environment.createRepo({ 'api.md': '', 'codearmy.yaml': 'verify: cat api.md\n' }, 'api');
  const web = environment.createRepo(
    { 'web.md': '', 'codearmy.yaml': 'verify: cat web.md\nprotected: web.md\n' },
    'web',
  );
  const run = environment.createCampaign({
    project: api,
    config: { sandbox: HAS_SANDBOX },
    tasks: [createTask('A', { repo: 'api' }), createTask('W', { repo: 'web', depends_on: ['A'] })],
    agent({ role, task, prompt }) {
      if (role === 'debugger') return { sh: ': > web.md' };
      if (role !== 'executor' || task !== 'W') return;
      return { sh: `cp ${prompt.match(/^- api: (\/.*)/m)[1]}/A.txt W.txt; echo 1 > web.md` };
    },
  });
  const { repos, tasks } = await runAndExpectExit(0, run, ['--repo', '.', '--repo', '../web']);
  expect(repos).toEqual([
    { name: 'api', branch: run.branch, commit: tasks.A.commit, verified: true },
    { name: 'web', branch: run.branch, commit: tasks.W.commit, verified: true },
  ]);
  expect(getPrompts(run, 'debugger', 'W')[0]).toMatch(/changed protected paths.*web\.md/);
  expect(run.readRecordFile('repos/web.md')).toContain('cat web.md');
  expect(run.readRecordFile('repos/api.md')).toContain('cat api.md');
  expect(web.runGit('show', `${run.branch}:W.txt`)).toBe('A');

  writeFiles(web.path, { 'web.md': 'Unsaved' });
  expect((await run.runCommand('land')).exitCode).toBe(1);
  expect(existsSync(join(api.path, 'A.txt'))).toBe(false);
  web.runGit('restore', '.');
  expect((await run.runCommand('land')).exitCode).toBe(0);
  expect([existsSync(join(api.path, 'A.txt')), existsSync(join(web.path, 'W.txt'))]).toEqual([true, true]);
});

test('`repos:` names a directory and a URL, from a directory that is not a repository', async () => {
  const [local, origin] = [environment.createRepo(), environment.createRepo({ 'lib.md': '' })];
  const server = join(environment.dir, 'server.git');
  origin.runGit('clone', '--bare', '.', server);
  const run = environment.createCampaign({
    project: local,
    tasks: [createTask('A', { repo: 'app' }), createTask('L', { repo: 'lib' })],
    config: { repos: { app: local.path, lib: { path: `file://${server}`, verify: ['cat lib.md'] } } },
    agent({ role, task }) {
      if (role !== 'executor' || task !== 'L') return;
      origin.commit({ pushed: '1\n' });
      origin.runGit('push', server, 'main');
    },
  });
  const cwd = join(environment.dir, 'plain');
  mkdirSync(cwd);
  await runAndExpectExit(0, run, [], { cwd });
  expect(listLandedFiles(run)).toEqual(['A.txt', 'README.md']);
  expect((await run.runCommand('land')).exitCode).toBe(0);
  expect(origin.runGit('-C', server, 'ls-tree', '--name-only', 'main')).toBe('L.txt\nlib.md\npushed');
});

test('after a stop for the failing checks of one base, a base that has moved meanwhile is checked again', async () => {
  const [first, second] = [environment.createRepo(), environment.createRepo()];
  const run = environment.createCampaign({
    project: first,
    config: {
      repos: {
        first: { path: first.path, verify: 'test ! -e broken' },
        second: { path: second.path, verify: 'cat ok' },
      },
    },
  });
  await runAndExpectExit(3, run);
  first.commit({ broken: '' });
  second.commit({ ok: '' });
  expect((await sendControlAndExpectExit(3, run, 'resume')).reason).toContain('test ! -e broken');
  expect(run.calls).toEqual([]);
});

test('a checkout of the result branch is fast-forwarded, once that overwrites no file of the user', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B', { depends_on: ['A'] })],
    async agent({ role, task }) {
      if (role !== 'executor' || task !== 'B') return;
      await expect.poll(() => run.project.runGit('branch'), { timeout: 60_000, interval: 200 }).toContain(run.branch);
      run.project.runGit('switch', run.branch);
      writeFiles(run.project.path, { 'B.txt': 'mine\n', 'README.md': 'edited\n' });
    },
  });
  expect((await runAndExpectExit(3, run)).reason).toContain('is checked out');
  expect(listLandedFiles(run)).toEqual(['A.txt', 'README.md']);
  run.project.runGit('clean', '-f');
  await expect.poll(() => run.readStatus().state, { timeout: 60_000, interval: 200 }).toBe('completed');
  expect([run.readLandedFile('B.txt'), run.project.runGit('status', '-s')]).toEqual(['B', ' M README.md']);
});

test('commits that the user made on the result branch are adopted', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    agent({ role }) {
      if (role !== 'executor') return;
      run.project.runGit('switch', '-c', run.branch);
      run.project.commit({ mine: '1\n' });
      run.project.runGit('switch', 'main');
    },
  });
  await runAndExpectExit(0, run);
  expect(listLandedFiles(run)).toEqual(['A.txt', 'README.md', 'mine']);
});
