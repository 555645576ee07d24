import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  createDeferred,
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  getTaskStates,
  isRunning,
  killProcess,
  listLandedTasks,
  REVIEW_ROLES_DISABLED,
  readControls,
  readEvents,
  waitForEdit,
  waitForServiceInfo,
  waitUntil,
} from './support/faults.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

test('pause lets a running step finish and starts no other, and each control is recorded with who and when', async () => {
  const { promise, resolve } = createDeferred();
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: { parallel: 1 },
    agent: () => promise,
  });
  const cli = run.start();
  await waitUntil(() => run.calls.length === 1);
  const before = Date.now();
  await expectExit(run.runCommand('pause', '-m', 'Lunch'));
  await expectExit(run.runCommand('pause', '-m', 'Lunch'));
  expect(isRunning(run.calls[0].pid)).toBe(true);
  resolve();
  expect(await expectExit(cli, 3)).toMatch(new RegExp(`Lunch[\\s\\S]*codearmy resume ${run.id}`));
  expect([run.getCalledRoles(), await getTaskStates(run)]).toEqual([
    ['executor'],
    { A: 'review_pending', B: 'pending' },
  ]);
  const [{ at, control }] = readEvents(run, 'control');
  expect(control).toMatchObject({ command: 'pause', message: 'Lunch', by: userInfo().username, via: 'cli' });
  expect(at).toBeGreaterThanOrEqual(before);

  await expectExit(run.runCommand('resume'));
  await expectExit(run.runCommand('watch'));
  expect([run.getCalledRoles('A'), run.getCalledRoles('B')]).toEqual([
    ['executor', 'reviewer'],
    ['executor', 'reviewer'],
  ]);
  expect(await expectExit(run.runCommand('pause'), 2)).toMatch(/has completed/);
});

test('Ctrl-C does not stop a watched run; in run, like pause --now, it stops agents and keeps their edits', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: { roles: REVIEW_ROLES_DISABLED },
    agent: () => (run.calls.length < 3 ? { sh: `echo x >> tries.txt; ${EDIT_AND_HANG.sh}` } : undefined),
  });
  const cli = run.start();
  await waitForEdit(run, 'A');
  const watch = run.runCommand('watch');
  // `watch` has started once it has printed an event.
  while (watch.stderr.bytesRead === 0) await expectExit(run.runCommand('steer', 'Carry on'));
  watch.kill('SIGINT');
  await expectExit(watch, 130);
  expect((await run.getStatus()).state).toBe('running');
  expect(isRunning(run.calls[0].pid)).toBe(true);

  cli.kill('SIGINT');
  expect(await expectExit(cli, 3)).toMatch(/codearmy resume[\s\S]*codearmy abort/);
  expect(findRunProcesses(run)).toEqual([]);

  await expectExit(run.runCommand('resume'));
  await expectExit(run.runCommand('resume'));
  await waitUntil(() => run.calls[1] && readFileSync(join(run.calls[1].cwd, 'tries.txt'), 'utf8') === 'x\nx\n');
  await expectExit(run.runCommand('pause', '--now'));
  await expectExit(run.runCommand('watch'), 3);
  expect(findRunProcesses(run)).toEqual([]);

  await expectExit(run.runCommand('resume'));
  await expectExit(run.runCommand('watch'));
  expect([run.readLandedFile('tries.txt'), run.calls.map(({ attempt }) => attempt)]).toEqual(['x\nx', [1, 1, 1]]);
});

test('resume changes the parallelism, the environment and only those settings that its file names', async () => {
  const [first, second] = [createDeferred(), createDeferred()];
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B'), createTask('C')],
    config: { parallel: 1, budget: { usd: 50 }, roles: REVIEW_ROLES_DISABLED },
    agent: (call) => (call.task === 'A' ? first : second).promise,
  });
  await expectExit(run.start(['--detach'], { env: { COLOUR: 'red' } }));
  await waitUntil(() => run.calls.length === 1);
  const file = join(environment.dir, 'more.yaml');
  writeFileSync(file, 'paralel: 2');
  expect(await expectExit(run.runCommand('resume', '--config', file), 2)).toMatch(/paralel/);
  writeFileSync(file, `verify: echo ran >> ${environment.dir}/checked\nbudget: { tokens: 1000 }`);
  await expectExit(
    environment.runCli(['resume', run.id, '--parallel', '3', '--config', file, '--env'], { env: { COLOUR: 'blue' } }),
  );

  await waitUntil(() => run.calls.length === 3);
  first.resolve();
  second.resolve();
  await expectExit(run.runCommand('watch'));
  expect(run.calls.map(({ env }) => env.COLOUR)).toEqual(['red', 'blue', 'blue']);
  expect(existsSync(join(environment.dir, 'checked'))).toBe(true);
  expect(readControls(run)[0].policy.budget).toEqual({ usd: 50, tokens: 1000 });
});

test('abort, with the worker down, kills a grandchild that ignores SIGTERM, and keeps partial work until clean --force', async () => {
  const pidFile = join(environment.dir, 'stubborn.pid');
  const spawnGrandchild = `node -e "child_process.spawn('sh', ['-c', 'trap \\"\\" TERM; echo \\$\\$ > ${pidFile}; while :; do sleep 1; done'], { detached: true, stdio: 'ignore' }).unref()"`;
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B', { depends_on: ['A'] }), createTask('C', { depends_on: ['B'] })],
    config: { roles: REVIEW_ROLES_DISABLED },
    agent: (call) => (call.task === 'B' ? { sh: `${spawnGrandchild}; ${EDIT_AND_HANG.sh}` } : undefined),
  });
  await expectExit(run.start(['--detach']));
  await waitForEdit(run, 'B');
  const grandchild = await waitUntil(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
  expect(await expectExit(run.runCommand('clean'), 2)).toMatch(/has not ended/);
  killProcess((await waitForServiceInfo(environment)).pid);

  const output = await expectExit(run.runCommand('abort', '-m', 'Wrong goal'));
  expect([isRunning(grandchild), findRunProcesses(run), existsSync(run.paths.worktrees)]).toEqual([false, [], false]);
  expect([listLandedTasks(run), await getTaskStates(run)]).toEqual([
    ['A'],
    { A: 'done', B: 'cancelled', C: 'cancelled' },
  ]);
  await expectExit(run.runCommand('abort'));
  await expectExit(run.runCommand('watch'), 1);
  await expectExit(run.runCommand('resume'), 2);

  expect(await expectExit(run.runCommand('diff', 'B'))).toContain('+half');
  run.project.runGit(...output.match(/git (fetch .*)/)[1].split(' '));
  expect(run.project.runGit('show', `codearmy-work/${run.id}/B:half.txt`)).toBe('half');

  const cleanOutput = await expectExit(environment.runCli(['clean']));
  expect(cleanOutput).toMatch(new RegExp(`${run.id}: kept.*unlanded work: B`));
  expect(readdirSync(environment.home.runtimes)).toContain(run.id);
  expect(await expectExit(run.runCommand('clean', '--force'))).toMatch(/removed.*unlanded work: B/);
  expect([existsSync(run.paths.runtime), (await run.getStatus()).state, run.readLandedFile('A.txt')]).toEqual([
    false,
    'aborted',
    'A',
  ]);
});
