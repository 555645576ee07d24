import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { createPlannedTask } from './support/agents.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import {
  claudeScripts,
  createClaudeRole,
  createDeferred,
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  getResumedSession,
  getTaskStates,
  isRunning,
  listLandedTasks,
  REVIEW_ROLES_DISABLED,
  readControls,
  waitForEdit,
  waitUntil,
} from './support/faults.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('steer reaches later prompts, for all tasks or one, and --now resumes just the agents that it is for', async () => {
  const { promise, resolve } = createDeferred();
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: (agent) => ({ roles: { acceptor: false, executor: createClaudeRole(environment, agent) } }),
    async agent(call) {
      if (call.role !== 'executor') return undefined;
      if (call.task === 'A' && !getResumedSession(call))
        return { sh: `${claudeScripts.printInit('talk')}; ${EDIT_AND_HANG.sh}` };
      await promise;
      return { sh: `touch ${call.task}.txt; ${claudeScripts.printResult()}` };
    },
  });
  const cli = run.start();
  await waitForEdit(run, 'A');
  await expectExit(run.runCommand('steer', 'Nothing', '--task', 'Z'), 2);
  await expectExit(run.runCommand('steer', 'Use tabs'));
  await expectExit(run.runCommand('steer', 'Skip the cache', '--task', 'A', '--now'));
  const resumed = await waitUntil(() => run.calls.find(getResumedSession));
  expect([resumed.task, resumed.attempt, getResumedSession(resumed)]).toEqual(['A', 1, 'talk']);
  expect(resumed.prompt).toMatch(/Use tabs[\s\S]*Skip the cache/);
  resolve();

  await expectExit(cli);
  expect([run.getCalledRoles('B'), run.readLandedFile('half.txt')]).toEqual([['executor', 'reviewer'], 'half']);
  const { prompt } = run.calls.findLast((call) => call.task === 'B');
  expect([prompt.includes('Use tabs'), prompt.includes('Skip the cache')]).toEqual([true, false]);
});

test('replan keeps what has landed, stops the rest, and takes a reviewed plan or a given one', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B', { depends_on: ['A'] }), createTask('C', { depends_on: ['B'] })],
    config: { roles: REVIEW_ROLES_DISABLED },
    agent({ role, task: id }) {
      if (role === 'planner') return { reply: { tasks: [createPlannedTask('D')] } };
      return id === 'B' || id === 'D' ? EDIT_AND_HANG : undefined;
    },
  });
  const cli = run.start();
  const { pid } = await waitForEdit(run, 'B');
  await expectExit(run.runCommand('replan', 'B is a dead end'));
  await waitForEdit(run, 'D');
  expect(isRunning(pid)).toBe(false);
  expect(run.calls.find(({ role }) => role === 'planner').prompt).toContain('B is a dead end');

  const file = join(environment.dir, 'rest.yaml');
  writeFileSync(file, 'tasks: [{ id: E, title: Last, depends_on: [Z] }]');
  await expectExit(run.runCommand('replan', 'Mine', '--plan', file), 2);
  writeFileSync(file, 'userStories: [{ id: E, title: Last }]');
  writeFileSync(join(environment.dir, 'spec.md'), 'Prices are in cents.');
  await expectExit(run.runCommand('replan', 'Mine', '--plan', file));
  await expectExit(cli);
  expect(run.calls.at(-1).prompt).toContain('Prices are in cents.');
  expect(run.calls.map((call) => call.task ?? call.role)).toEqual(['A', 'B', 'planner', 'plan_reviewer', 'D', 'E']);
  expect(run.project.runGit('ls-tree', '--name-only', run.branch).split('\n')).toEqual(['A.txt', 'E.txt', 'README.md']);
});

test('retry, answer and cancel each affect one task, and a repeat changes nothing', async () => {
  const { promise, resolve } = createDeferred();
  const run = environment.createCampaign({
    tasks: [createTask('Flaky'), createTask('Asks'), createTask('Slow'), createTask('After', { depends_on: ['Slow'] })],
    config: { limits: { failures: 0 }, roles: REVIEW_ROLES_DISABLED },
    agent({ task: id, attempt, prompt }) {
      if (id === 'Slow') return EDIT_AND_HANG;
      if (id === 'Flaky') return attempt === 1 ? { exit: 1 } : promise;
      return prompt.includes('Port 81')
        ? promise
        : { reply: { status: 'blocked', blocked: { reason: 'Which port?' } } };
    },
  });
  const cli = run.start();
  await waitForEdit(run, 'Slow');
  for (const _ of [1, 2]) await expectExit(run.runCommand('cancel', 'Slow'));
  expect(await expectExit(cli, 3)).toContain('Which port?');
  expect(await getTaskStates(run)).toEqual({
    Flaky: 'blocked',
    Asks: 'blocked',
    Slow: 'cancelled',
    After: 'cancelled',
  });
  expect(findRunProcesses(run)).toEqual([]);
  expect(await expectExit(run.runCommand('retry', 'Slow'), 2)).toMatch(/was cancelled/);

  for (const _ of [1, 2]) await expectExit(run.runCommand('answer', 'Port 81', '--task', 'Asks'));
  expect((await getTaskStates(run)).Flaky).toBe('blocked');
  for (const _ of [1, 2]) await expectExit(run.runCommand('retry', 'Flaky'));
  resolve();
  await expectExit(run.runCommand('watch'));
  expect([run.getCalledRoles('Flaky').length, run.getCalledRoles('Asks').length]).toEqual([2, 3]);
  expect(run.calls.findLast((call) => call.task === 'Flaky').prompt).not.toContain('Port 81');
  expect(listLandedTasks(run).sort()).toEqual(['Asks', 'Flaky']);
});

test('control.md becomes a control however it was saved, and an invalid one is renamed and annotated with the reason', async () => {
  const run = environment.createCampaign({ tasks: [createTask('A')], agent: () => EDIT_AND_HANG });
  const cli = run.start();
  await waitForEdit(run, 'A');
  const writeControlFile = async (text) => {
    writeFileSync(run.paths.controlFile, text);
    await waitUntil(() => !existsSync(run.paths.controlFile));
  };
  await writeControlFile('---\ncommand: explode\n---\n');
  const rejectedFile = await waitUntil(() => readdirSync(run.paths.record).find((name) => name.includes('rejected')));
  await waitUntil(() => /Not applied[\s\S]*control\.md:2/.test(run.readRecordFile(rejectedFile)));

  await writeControlFile('\uFEFF---\r\ncommand: steer\r\n\r\nmessage: 用中文\r\n---\r\n');
  await writeControlFile('---\ncommand: abort\n---\nEnough\n');
  await expectExit(cli, 1);
  expect(readControls(run)).toMatchObject([
    { command: 'steer', message: '用中文', via: 'control.md', by: userInfo().username },
    { command: 'abort', message: 'Enough' },
  ]);
});

test('ask answers from the record, leaves the run as it was, and its agent exits if it is killed', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    agent: ({ task: id, prompt }) =>
      id || prompt.includes('Take your time') ? EDIT_AND_HANG : { reply: { answer: 'A is half done', cost_usd: 0.25 } },
  });
  await expectExit(run.start(['--detach']));
  const { pid } = await waitForEdit(run, 'A');
  const before = run.readRecordFile('events.jsonl');
  const { stdout } = await run.runCommand('ask', 'How far is A?', '--json');
  expect(JSON.parse(stdout)).toEqual({ answer: 'A is half done', cost_usd: 0.25 });
  expect(run.calls[1].prompt).toContain('How far is A?');
  expect(run.calls[1].prompt).toContain(run.paths.record);

  const askCommand = run.runCommand('ask', 'Take your time');
  const askCall = await waitUntil(() => run.calls[2]);
  expect(isRunning(askCall.pid)).toBe(true);
  askCommand.kill('SIGKILL');
  await waitUntil(() => !isRunning(askCall.pid) && !existsSync(askCall.cwd));
  expect([run.readRecordFile('events.jsonl'), isRunning(pid)]).toEqual([before, true]);
});
