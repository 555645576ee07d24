import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  claudeScripts,
  createClaudeRole,
  createDeferred,
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  getResumedSession,
  killProcess,
  listLandedTasks,
  REVIEW_ROLES_DISABLED,
  readEvents,
  waitForEdit,
  waitForServiceInfo,
  waitUntil,
} from './support/faults.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const getRetryTime = () => new Date(Date.now() + 5 * 3_600_000).toISOString();
const listStepResults = (run) => readEvents(run, 'step_finished').map(({ outcome }) => outcome.result);

test('spend and a usage limit both survive a restart, and the spend is counted once', async () => {
  const { promise, resolve } = createDeferred();
  const retry_at = getRetryTime();
  const limitedRun = environment.createCampaign({
    tasks: [createTask('A')],
    agent: () => ({ reply: { error: 'usage_limit', retry_at } }),
  });
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B'), createTask('C')],
    config: { parallel: 1, roles: REVIEW_ROLES_DISABLED },
    async agent(call) {
      if (call.task === 'B') await promise;
      return { sh: `touch ${call.task}.txt`, reply: { status: 'done', cost_usd: 0.6 } };
    },
  });
  await expectExit(limitedRun.start(['--detach']));
  const cli = run.start(['--budget', '1']);
  await waitUntil(() => run.calls.length === 2 && listStepResults(limitedRun).includes('limited'));
  killProcess((await waitForServiceInfo(environment)).pid);
  resolve();

  expect(await expectExit(cli, 3)).toMatch(/budget is spent: \$1\.20 of \$1\.00[\s\S]*--budget/);
  expect(await run.getStatus()).toMatchObject({ state: 'paused', cost_usd: 1.2 });
  expect(listLandedTasks(run)).toEqual(['A', 'B']);
  expect(await expectExit(run.runCommand('resume'), 2)).toMatch(/budget is exhausted/);
  await expectExit(run.runCommand('resume', '--budget', '5'));
  await expectExit(run.runCommand('watch'));
  expect([(await run.getStatus()).cost_usd, run.calls.length]).toEqual([1.8, 3]);
  expect([limitedRun.calls.length, (await limitedRun.getStatus()).tasks[0].state]).toEqual([1, 'waiting']);
});

test('a budget in tokens pauses the run, and their cost is unknown until the model has a price', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: (agent) => ({
      parallel: 1,
      budget: { tokens: 1000 },
      roles: { ...REVIEW_ROLES_DISABLED, executor: { ...createClaudeRole(environment, agent), model: 'small' } },
    }),
    agent: (call) => ({ sh: `touch ${call.task}.txt; ${claudeScripts.printResult(2000)}` }),
  });
  expect(await expectExit(run.start(), 3)).toMatch(/token budget is spent: 2000 of 1000[\s\S]*Cost .*unknown/);
  expect(await run.getStatus()).toMatchObject({ state: 'paused', cost_usd: null, tokens: 2000 });

  const file = join(environment.dir, 'priced.yaml');
  writeFileSync(file, 'budget: { tokens: 9000 }\nprices: { small: { input: 500, output: 0 } }');
  await expectExit(run.runCommand('resume', '--config', file));
  await expectExit(run.runCommand('watch'));
  expect(await run.getStatus()).toMatchObject({ cost_usd: 1, tokens: 4000, unpriced_calls: 1 });
});

test('a budget in time pauses the run before its next call', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: { parallel: 1, budget: { time: '1s' }, roles: REVIEW_ROLES_DISABLED },
    agent: () => ({ sh: 'sleep 1; touch A.txt' }),
  });
  expect(await expectExit(run.start(), 3)).toMatch(/time budget is spent/);
  expect([run.calls.length, listLandedTasks(run)]).toEqual([1, ['A']]);
});

test('a usage limit is one wait for all tasks of its provider, costs no attempt, and lets other providers work', async () => {
  const retry_at = getRetryTime();
  let isLimited = true;
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B'), createTask('C')],
    config: (agent) => ({ parallel: 2, roles: { acceptor: false, reviewer: { ...agent, env: { ACCOUNT: 'other' } } } }),
    async agent(call) {
      if (call.task === 'A') await waitUntil(() => listStepResults(run).includes('limited'));
      else if (isLimited) return { reply: { error: 'usage_limit', retry_at } };
    },
  });
  await expectExit(run.start(['--detach']));
  await waitUntil(() => readEvents(run).some(({ outcome }) => outcome?.landed));
  const { state, reason, tasks } = await run.getStatus();
  expect([state, ...tasks.map((item) => item.state)]).toEqual(['running', 'done', 'waiting', 'pending']);
  expect(reason).toContain(retry_at.slice(0, 16));
  expect([run.getCalledRoles('B'), run.getCalledRoles('C')]).toEqual([['executor'], []]);

  isLimited = false;
  await expectExit(run.runCommand('resume'));
  await expectExit(run.runCommand('watch'));
  expect((await run.getStatus()).tasks.map(({ attempts }) => attempts)).toEqual([1, 1, 1]);
});

test('when a usage limit ends, the agent resumes its conversation by itself', async () => {
  let resetsAt: number;
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: (agent) => ({ roles: { ...REVIEW_ROLES_DISABLED, executor: createClaudeRole(environment, agent) } }),
    agent(call) {
      if (getResumedSession(call)) return { sh: claudeScripts.printResult() };
      resetsAt = Date.now() + 2000;
      return {
        sh: `${claudeScripts.printInit('talk')}; echo half > half.txt; ${claudeScripts.printRateLimit(resetsAt)}`,
      };
    },
  });
  await expectExit(run.start());
  expect([run.calls.map(getResumedSession), run.readLandedFile('half.txt')]).toEqual([[undefined, 'talk'], 'half']);
  expect(readEvents(run).findLast(({ step }) => step?.agent).at).toBeGreaterThanOrEqual(resetsAt - 1);
});

test('a role at its usage limit passes its edits and its later tasks to its fallback', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: (agent) => ({
      parallel: 1,
      roles: { ...REVIEW_ROLES_DISABLED, executor: { ...agent, fallback: { ...agent, env: { ACCOUNT: 'spare' } } } },
    }),
    agent: ({ env }) =>
      env.ACCOUNT
        ? undefined
        : { sh: 'echo half > half.txt', reply: { error: 'usage_limit', retry_at: getRetryTime() } },
  });
  await expectExit(run.start());
  expect(run.calls.map((call) => `${call.task} ${call.env.ACCOUNT ?? 'own'}`)).toEqual(['A own', 'A spare', 'B spare']);
  expect(run.readLandedFile('half.txt')).toBe('half');
});

test('an agent that goes silent, runs too long or is killed is retried on its edits, while other tasks continue', async () => {
  const FIRST_ACTIONS = {
    Silent: EDIT_AND_HANG,
    Endless: { sh: 'echo half > half.txt; while :; do echo busy; sleep 0.1; done' },
    Killed: { sh: 'echo half > half.txt; kill -9 $PPID' },
  };
  const run = environment.createCampaign({
    tasks: ['Silent', 'Endless', 'Killed', 'Fine'].map((id) => createTask(id)),
    config: { limits: { silence: '4s', step: '6s' }, roles: REVIEW_ROLES_DISABLED },
    agent: ({ task: id }) =>
      FIRST_ACTIONS[id] && (run.getCalledRoles(id).length === 1 ? FIRST_ACTIONS[id] : { sh: `mv half.txt ${id}.txt` }),
  });
  await expectExit(run.start());
  const getFirstResult = (id) => readEvents(run).find(({ key }) => key === `${id}.1.execute`).outcome.result;
  expect(['Silent', 'Endless', 'Killed', 'Fine'].map(getFirstResult)).toEqual(['timeout', 'timeout', 'lost', 'done']);
  expect(Object.keys(FIRST_ACTIONS).map((id) => run.readLandedFile(`${id}.txt`))).toEqual(['half', 'half', 'half']);
  expect(findRunProcesses(run)).toEqual([]);
});

test('a check that hangs fails at its time limit, and the debugger is told', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: { verify: ['[ ! -e hang ] || sleep 600'], limits: { check: '2s' }, roles: REVIEW_ROLES_DISABLED },
    agent: ({ role }) => ({ sh: role === 'executor' ? 'touch hang A.txt' : 'rm hang' }),
  });
  await expectExit(run.start());
  expect(run.getCalledRoles()).toEqual(['executor', 'debugger']);
  expect(run.calls[1].prompt).toMatch(/time limit/);
});

test('checks that are killed on every merge stop the run for a person, and do not loop forever', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: { verify: ['[ ! -e A.txt ] || [ ! -e B.txt ] || kill -9 $$'], roles: REVIEW_ROLES_DISABLED },
  });
  expect(await expectExit(run.start(), 3)).toMatch(/killed each time/);
  expect(run.calls).toHaveLength(2);
});

test('max_agents applies across runs, and a run that is paused while it waits starts nothing', async () => {
  writeFileSync(environment.home.config, 'max_agents: 1');
  onTestFinished(() => rmSync(environment.home.config));
  const config = { roles: REVIEW_ROLES_DISABLED };
  const busy = environment.createCampaign({ tasks: [createTask('A')], config, agent: () => EDIT_AND_HANG });
  const [paused, stopped, waiting] = [1, 2, 3].map(() =>
    environment.createCampaign({ tasks: [createTask('A')], config }),
  );
  await expectExit(busy.start(['--detach']));
  await waitForEdit(busy, 'A');
  await Promise.all([paused, stopped, waiting].map((run) => expectExit(run.start(['--detach']))));
  for (const run of [paused, stopped, waiting]) await waitUntil(() => readEvents(run).some(({ step }) => step?.agent));
  await expectExit(paused.runCommand('pause'));
  await expectExit(stopped.runCommand('abort'));
  expect(await stopped.getStatus()).toMatchObject({ cost_usd: 0, unpriced_calls: 0 });
  expect(waiting.calls).toEqual([]);

  await expectExit(busy.runCommand('abort'));
  await expectExit(waiting.runCommand('watch'));
  await expectExit(paused.runCommand('watch'), 3);
  expect([paused, stopped, waiting].map(({ calls }) => calls.length)).toEqual([0, 0, 1]);
});
