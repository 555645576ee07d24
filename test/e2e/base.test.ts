import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import {
  APPROVE,
  expectToContainAll,
  getPrompts,
  listLandedFiles,
  runAndExpectExit,
  sendControlAndExpectExit,
} from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('failing baseline checks stop the run before any paid call, and it resumes after a commit fixes them', async () => {
  const run = environment.createCampaign({ config: { verify: ['cat mended'] } });
  expect((await runAndExpectExit(3, run)).reason).toMatch(/already fail on the base.*cat mended/);
  expect(run.calls).toEqual([]);
  run.project.commit({ mended: 'yes\n' });
  await sendControlAndExpectExit(0, run, 'resume');
  expect(listLandedFiles(run)).toEqual(['README.md', 'T001.txt', 'mended']);
});

test('a setup that fails stops the run too, and `resume` retries it', async () => {
  const database = join(environment.dir, 'database');
  const run = environment.createCampaign({ tasks: [createTask('A')], config: { setup: [`cat ${database}`] } });
  expect((await runAndExpectExit(3, run)).reason).toContain(database);
  expect(run.calls).toEqual([]);
  writeFileSync(database, 'up');
  await sendControlAndExpectExit(0, run, 'resume');
});

test('--allow-red-base tells the agents what fails, and still lands only what passes', async () => {
  const run = environment.createCampaign({
    config: { verify: ['cat green'] },
    agent: ({ role }) => (role === 'debugger' ? { sh: 'echo 1 > green' } : undefined),
  });
  await runAndExpectExit(0, run, ['--allow-red-base']);
  expect(run.getCalledRoles('T001')).toEqual(['executor', 'debugger', 'reviewer']);
  for (const role of ['planner', 'executor'])
    expectToContainAll(getPrompts(run, role)[0], 'fail on the base', 'cat: green');
});

test('new commits on the base are merged, resolved, checked and reviewed, and `land` fast-forwards', async () => {
  const run = environment.createCampaign({
    files: { shared: 'old\n', 'vault/key': 'old\n' },
    plan: { phases: [{ tasks: [createTask('A')] }, { tasks: [createTask('B')] }] },
    config: { verify: ['test ! -e B.txt || test ! -e rival'], protected: ['vault'] },
    agent({ role, task }) {
      if (role === 'acceptor') return { sh: 'test -e renamed', ...APPROVE };
      if (role !== 'executor') return;
      if (task === 'A') run.project.commit({ shared: 'theirs\n', 'vault/key': 'new\n' });
      if (task === 'B') run.project.commit({ rival: '1\n' });
      const scripts = { A: 'echo ours > shared', B: 'cp shared B.txt', '_base-1': 'echo both > shared' };
      return { sh: scripts[task] ?? 'mv rival renamed' };
    },
  });
  await runAndExpectExit(0, run);
  for (const id of ['_base-1', '_base-2']) expect(run.getCalledRoles(id)).toEqual(['executor', 'reviewer']);
  expect(getPrompts(run, 'executor', '_base-1')[0]).toMatch(/merge conflict[\s\S]*- shared/);
  expect(getPrompts(run, 'reviewer', '_base-1')[0]).toContain('+both');
  expect(getPrompts(run, 'executor', '_base-2')[0]).toContain('The checks failed');
  expect(['B.txt', 'vault/key'].map(run.readLandedFile)).toEqual(['both', 'new']);

  const { exitCode, all } = await run.runCommand('land');
  expect(exitCode, all).toBe(0);
  expect(run.project.runGit('rev-parse', 'HEAD')).toBe(run.project.runGit('rev-parse', run.branch));
  expect(readFileSync(join(run.project.path, 'shared'), 'utf8')).toBe('both\n');
  expect(run.project.runGit('status', '-s')).toBe('');
});

test('once the base has moved past a completed run, `land` refuses until `update` has merged it', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: { verify: ['ls'] },
    agent: ({ role, task }) => (role === 'executor' && task !== 'A' ? { sh: 'echo both > A.txt' } : undefined),
  });
  await runAndExpectExit(0, run);
  run.project.commit({ other: '1\n' });
  const refused = await run.runCommand('land');
  expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringContaining(`codearmy update ${run.id}`)]);

  expect((await run.runCommand('update')).exitCode).toBe(0);
  expect(run.readLandedFile('other')).toBe('1');
  expect(run.calls).toHaveLength(3);

  run.project.commit({ 'A.txt': 'theirs\n' });
  expect((await run.runCommand('update')).exitCode).toBe(0);
  expect(run.getCalledRoles().slice(3)).toEqual(['executor', 'reviewer']);
  expect((await run.runCommand('land')).exitCode).toBe(0);
  expect(run.project.runGit('show', 'main:A.txt')).toBe('both');
  expect((await run.runCommand('diff')).stdout).toMatch(/^diff --git a\/A.txt[\s\S]*-theirs\n\+both$/);
});

test("`update` brings a person's fix to a blocked task", async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A', { verify: ['cat fixture'] })],
    config: { limits: { failures: 0 } },
  });
  await runAndExpectExit(3, run);
  run.project.commit({ fixture: '1\n' });
  await sendControlAndExpectExit(3, run, 'update');
  await sendControlAndExpectExit(0, run, 'retry', 'A');
  expect(listLandedFiles(run)).toEqual(['A.txt', 'README.md', 'fixture']);
});

test('--base starts from another branch, and `land` moves that branch alone', async () => {
  const run = environment.createCampaign({ tasks: [createTask('A')] });
  const { runGit, commit } = run.project;
  runGit('branch', 'release');
  commit({ unreleased: '1\n' });
  await runAndExpectExit(0, run, ['--base', 'release']);
  expect((await run.runCommand('land')).exitCode).toBe(0);
  expect(runGit('ls-tree', '--name-only', 'release')).toBe('A.txt\nREADME.md');
  expect(runGit('ls-files')).toBe('README.md\nunreleased');
});

test('`land` does not restore a commit that the user has dropped from the base', async () => {
  const run = environment.createCampaign({ tasks: [createTask('A')] });
  run.project.commit({ mistake: 'oops\n' });
  await runAndExpectExit(0, run);
  run.project.runGit('reset', '--hard', 'HEAD^');
  const { exitCode, stderr } = await run.runCommand('land');
  expect([exitCode, run.project.runGit('ls-files')]).toEqual([1, 'README.md']);
  expect(stderr).toContain('dropped commits');
});

test('a run with failing baseline checks in which nothing lands is not verified', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A', { kind: 'research' })],
    config: { verify: ['cat green'] },
    agent: ({ role }) => (role === 'executor' ? { sh: 'echo notes > "$CODEARMY_RESULTS/notes"' } : undefined),
  });
  expect((await runAndExpectExit(0, run, ['--allow-red-base'])).verified).toBe(false);
});

test('a base that is rewritten during the run is not merged, and neither `update` nor `land` undoes that', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    agent({ role }) {
      if (role !== 'executor') return;
      run.project.runGit('reset', '--hard', 'HEAD^');
      run.project.commit({ other: 'fine\n' });
    },
  });
  run.project.commit({ leaked: 'oops\n' });
  await runAndExpectExit(0, run);
  for (const command of ['update', 'land']) expect((await run.runCommand(command)).stderr).toContain('dropped commits');
  expect(run.project.runGit('ls-files')).toBe('README.md\nother');
});

test('aborting a blocked update leaves the run completed', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    agent: ({ role, task }) => (task === '_base-1' && role !== 'reviewer' ? { exit: 1 } : undefined),
  });
  await runAndExpectExit(0, run);
  run.project.commit({ 'A.txt': 'theirs\n' });
  expect((await run.runCommand('update')).exitCode).toBe(3);
  expect((await run.runCommand('status')).stdout).toMatch(/^ {2}base merge +blocked/m);
  await run.runCommand('abort');
  expect([(await run.getStatus()).state, run.readLandedFile('A.txt')]).toEqual(['completed', 'A']);
});
