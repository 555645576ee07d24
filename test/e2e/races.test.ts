import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  createDeferred,
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  REVIEW_ROLES_DISABLED,
  waitForEdit,
  waitUntil,
} from './support/faults.ts';
import { listLandedFiles, runAndExpectExit, sendControlAndExpectExit } from './support/outcome.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const roles = REVIEW_ROLES_DISABLED;

test('a task that is cancelled while the service is down does not land, though its merge has passed', async () => {
  const [startedFile, continueFile] = [join(environment.dir, 'seen'), join(environment.dir, 'go')];
  const blockingCheck = `if [ -e A.txt -a -e B.txt ]; then : > ${startedFile}; until [ -e ${continueFile} ]; do sleep 0.1; done; fi`;
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: { roles, verify: [blockingCheck] },
  });
  await run.start(['--detach']);
  await waitUntil(() => existsSync(startedFile));
  await environment.runCli(['down']);
  writeFileSync(continueFile, '');
  await waitUntil(() => findRunProcesses(run).length === 0);
  const { id } = (await run.getStatus()).tasks.findLast(({ state }) => state === 'merging');
  expect((await sendControlAndExpectExit(0, run, 'cancel', id)).tasks[id].state).toBe('cancelled');
  expect(listLandedFiles(run)).not.toContain(`${id}.txt`);
});

test('checks that are added after the last task has landed still run on the result', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: { limits: { rounds: 0 } },
    agent: ({ role, attempt }) => (role === 'acceptor' && attempt === 1 ? { reply: { verdict: 'rework' } } : undefined),
  });
  await runAndExpectExit(3, run);
  run.configure({ verify: ['cat missing'] });
  expect((await sendControlAndExpectExit(3, run, 'resume', '--config', run.configFile)).reason).toContain(
    'cat missing',
  );
});

test('an agent is adopted through a symlink to the home, and its old secret stays masked', async () => {
  const { promise, resolve } = createDeferred();
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: { roles },
    agent: () => promise.then(() => ({ sh: ': > A.txt; echo "Used $MY_TOKEN"' })),
  });
  await run.start(['--detach'], { env: { MY_TOKEN: 'old-secret-1' } });
  await waitUntil(() => run.calls.length === 1);
  await environment.runCli(['down']);
  symlinkSync(environment.home.root, join(environment.dir, 'link'));
  const env = { CODEARMY_HOME: join(environment.dir, 'link'), MY_TOKEN: 'new-secret-2' };
  await expectExit(environment.runCli(['resume', run.id, '--env'], { env }));
  resolve();
  await expectExit(run.runCommand('watch'));
  expect(run.calls).toHaveLength(1);
  expect(run.project.runGit('log', '-1', '--format=%b', run.branch)).toMatch(/^Used \*+\n/);
});

test('without the sandbox, what an agent leaves running cannot write into the next task', async () => {
  const watcher = `setsid sh -c 'until [ -e B.txt ]; do sleep 0.05; done; : > stray' >/dev/null 2>&1 &`;
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B', { depends_on: ['A'] })],
    config: { roles },
    agent: ({ task }) => ({ sh: task === 'A' ? `${watcher} sleep 0.2; : > A.txt` : ': > B.txt; sleep 0.5' }),
  });
  await runAndExpectExit(0, run);
  expect(listLandedFiles(run)).toEqual(['A.txt', 'B.txt', 'README.md']);
});

test('a fallback that differs only in its arguments is used', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: (agent) => ({ roles: { ...roles, executor: { ...agent, fallback: { ...agent, args: ['other'] } } } }),
    agent: ({ args }) =>
      args.length > 0 ? undefined : { reply: { error: 'usage_limit', retry_at: '2999-01-01T00:00:00Z' } },
  });
  await runAndExpectExit(0, run);
  expect(run.calls.map(({ args }) => args)).toEqual([[], ['other']]);
});

test('`retry` ends a wait, and a TMPDIR that a reboot deleted is not inherited', async () => {
  const TMPDIR = join(environment.dir, 'session');
  mkdirSync(TMPDIR);
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: { roles },
    agent: () =>
      run.calls.length > 1 ? undefined : { reply: { status: 'waiting', wait: { time: '2999-01-01T00:00:00Z' } } },
  });
  await run.start(['--detach'], { env: { TMPDIR } });
  await waitUntil(() => run.readStatus().tasks[0]?.state === 'waiting');
  rmSync(TMPDIR, { recursive: true });
  await sendControlAndExpectExit(0, run, 'retry', 'A');
  expect(run.calls.map(({ env }) => env.TMPDIR)).toEqual([TMPDIR, undefined]);
});

test('unlanded work stays reachable when a replan reuses its task id', async () => {
  const run = environment.createCampaign({ tasks: [createTask('A')], config: { roles }, agent: () => EDIT_AND_HANG });
  await run.start(['--detach']);
  await waitForEdit(run, 'A');
  const plan = join(environment.dir, 'again.json');
  writeFileSync(plan, JSON.stringify([createTask('first'), createTask('A', { depends_on: ['first'] })]));
  await expectExit(run.runCommand('replan', 'Reorder', '--plan', plan));
  await waitForEdit(run, 'first');
  await expectExit(run.runCommand('abort'));
  expect(await expectExit(run.runCommand('diff', 'A'))).toContain('+half');
  expect(await expectExit(run.runCommand('clean'))).toMatch(/kept.*\bA\b/);
});

test('a run whose state is larger than a Temporal message is taken over by a new service', async () => {
  const pendingTasks = Array.from({ length: 1600 }, (_, i) =>
    createTask(`T${i}`, { title: '题'.repeat(990), depends_on: ['A'] }),
  );
  const run = environment.createCampaign({
    tasks: [createTask('A'), ...pendingTasks],
    config: { roles },
    agent: () => EDIT_AND_HANG,
  });
  await run.start(['--detach']);
  await waitForEdit(run, 'A');
  await environment.runCli(['down']);
  expect(await expectExit(run.runCommand('abort'))).toContain('Aborted');
});
