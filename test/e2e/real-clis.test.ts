import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { claude } from '../agents/conformance/adapters/claude.ts';
import { codex } from '../agents/conformance/adapters/codex.ts';
import { USAGE } from '../support/mock-model.ts';
import { API_KEYS } from '../support/real-clis.ts';
import { createPlannedTask } from './support/agents.ts';
import { createSharedServiceEnvironment } from './support/environment.ts';
import { createRealCliCampaign, DONE } from './support/real-agents.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const REVIEW_ROLES_DISABLED = { reviewer: false, acceptor: false };
const describeCalls = (run) => run.getCalls().map(({ role, cli, model }) => `${role}: ${cli} ${model}`);
/** The default of the Codex version in test/clis. */
const CODEX_DEFAULT_MODEL = 'gpt-6.3-astra';

const readStepReport = (run, key) => JSON.parse(run.readRecordFile(`steps/${key}.json`));

test("a campaign runs on the default roles and the user's own provider settings", async () => {
  const phases = ['T001', 'T002'].map((id, index) => ({
    id: `P0${index + 1}`,
    title: id,
    tasks: [createPlannedTask(id)],
  }));
  const summary = 'Retries on 429: rate limit exceeded, usage limit reached, overloaded, not logged in';
  const run = await createRealCliCampaign(environment, {
    config: { verify: ['test -f README.md'], prices: { [CODEX_DEFAULT_MODEL]: { input: 10, cached: 1, output: 100 } } },
    files: {
      'README.md': 'A project\n',
      'AGENTS.md': 'Indent with seven spaces.\n',
    },
    model({ role, prompt, results, context }) {
      if (role === 'planner') return { reply: { phases } };
      if (role === 'reviewer')
        return [{ run: 'cat T00*; rm README.md' }, { reply: { verdict: 'approve', summary } }][results.length];
      if (role !== 'executor' || !prompt.includes('## Task T001')) return undefined;
      const file_path = `${/working directory: ([^\s\\]+)/i.exec(context)[1]}/T001.txt`;
      const write = { tool: 'Write', input: { file_path, content: 'by the Write tool' } };
      return [write, { reply: { status: 'done', summary } }][results.length];
    },
  });
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(0);
  expect(all).toMatch(/claude opus\[1m\] \(gateway\).*codex \(custom provider\).*Sandbox +on/s);
  const [opus, sonnet, gpt] = [
    /claude claude-opus/,
    /claude claude-sonnet-4-6/,
    RegExp(`codex ${CODEX_DEFAULT_MODEL}`),
  ].map((pattern) => pattern.source);
  const taskCalls = [`executor: ${sonnet}`, `reviewer: ${gpt}`];
  const expectedCalls = [
    `planner: ${opus}`,
    `plan_reviewer: ${gpt}`,
    ...taskCalls,
    `architect: ${opus}`,
    ...taskCalls,
    `acceptor: ${opus}`,
  ];
  expect(describeCalls(run)).toEqual(expectedCalls.map((line) => expect.stringMatching(line)));
  expect(
    run.turns.filter(({ cli, key, context }) => key !== API_KEYS[cli] || !context.includes('seven spaces')),
  ).toEqual([]);
  expect(run.turns.find(({ role, results }) => role === 'reviewer' && results[0]).results[0]).toContain('Write tool');
  expect(run.project.runGit('diff', '--name-status', 'main', run.branch)).toBe('A\tT001.txt\nA\tT002.txt');

  const status = await run.getStatus();
  const calls = run
    .readRecordFile('events.jsonl')
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).outcome?.usage ?? []);
  expect(status).toMatchObject({
    tokens: run.turns.length * (USAGE.input + USAGE.cached + USAGE.output),
    unpriced_calls: 0,
  });
  expect(status.cost_usd).toBeCloseTo(
    calls.reduce((sum, { usd }) => sum + usd, 0),
    5,
  );
  expect(readStepReport(run, 'T001.1.execute').outcome.usage.usd).toBeGreaterThan(0);
  expect(readStepReport(run, 'T001.3.review').outcome.usage.usd).toBeCloseTo((2 * (7000 + 300 + 5000)) / 1e6, 8);
});

const PROVIDER_ERRORS = {
  'codex login': codex.errors.invalidKey,
  credit: codex.errors.noCredit,
  'roles.executor.model': codex.errors.unknownModel,
};

test('a bad key, no credit or an unknown model stops the run once, at no attempt', async () => {
  let providerError: object | undefined;
  const roles = { ...REVIEW_ROLES_DISABLED, executor: { agent: 'codex', model: 'chosen' } };
  const run = await createRealCliCampaign(environment, {
    tasks: ['A', 'B'],
    config: { roles, parallel: 1 },
    model: () => providerError,
  });
  const startOrResume = async () =>
    existsSync(run.paths.events) ? run.runCommand('resume').then(() => run.runCommand('watch')) : run.start();
  for (const [fix, response] of Object.entries(PROVIDER_ERRORS)) {
    providerError = response;
    const { exitCode, stdout, all } = await startOrResume();
    expect(exitCode, all).toBe(3);
    expect(stdout).toContain(fix);
  }
  expect((await run.getStatus()).tasks.map(({ attempts }) => attempts)).toEqual([0, 0]);
  expect(run.readRecordFile('events.jsonl').match(/"result":"refused"/g)).toHaveLength(3);
  providerError = undefined;
  const { exitCode, all } = await startOrResume();
  expect(exitCode, all).toBe(0);
  expect((await run.getStatus()).tasks.map(({ attempts }) => attempts)).toEqual([1, 1]);
});

test("a rejected default model falls back to the CLI's default, and Codex with no price is of unknown cost", async () => {
  const rejected = { 'claude-sonnet-4-6': 'claude' };
  const run = await createRealCliCampaign(environment, {
    tasks: ['A'],
    config: { roles: { acceptor: false } },
    model: ({ model }) => (rejected[model] ? claude.errors.unknownModel : undefined),
  });
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(0);
  for (const [model, cli] of Object.entries(rejected)) {
    expect(all).toContain(`${model} was rejected, so ${cli} uses its own default model`);
    expect(run.readRecordFile('reports/final-report.md')).toContain(model);
  }
  expect(run.readRecordFile('phases/P01/tasks/A/reviews/R001.md')).toContain(
    `reviewer_model: ${run.turns.at(-1).model}`,
  );
  expect(all).toContain('+ 1 call of unknown cost');
  expect(await run.getStatus()).toMatchObject({ unpriced_calls: 1, tasks: [{ attempts: 1 }] });
});

test.each([
  ['claude', 'codex', expect.any(Number)],
  ['codex', 'claude', null],
])('with only %s installed it takes every role, and the run says so', async (present, missing, cost_usd) => {
  const run = await createRealCliCampaign(environment, { installed: [present], tasks: ['A'] });
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(0);
  expect(run.getCalls().map(({ cli }) => cli)).toEqual([present, present, present]);
  for (const text of [all, run.readRecordFile('reports/final-report.md')])
    expect(text).toContain(`${missing} is not installed, so ${present} stands in`);
  expect(await run.getStatus()).toMatchObject({ cost_usd });
});

test('Gemini CLI stands in, and a reply in prose is asked for again in the same session, at no attempt', async () => {
  const run = await createRealCliCampaign(environment, {
    installed: ['gemini'],
    tasks: ['A'],
    config: { roles: REVIEW_ROLES_DISABLED },
    model({ prompt, results }) {
      if (prompt.includes('did not end with a valid JSON object')) return DONE;
      return results.length > 0 ? { say: 'I wrote the file.' } : undefined;
    },
  });
  // Without a model, Gemini CLI would make an extra request in each call to choose one.
  run.env.GEMINI_MODEL = 'gemini-3.1-pro-preview';
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(0);
  expect(all).toContain('claude is not installed, so gemini stands in');
  expect(run.turns).toHaveLength(3);
  expect(run.turns[2].context).toContain('I wrote the file.');
  expect(readStepReport(run, 'A.1.execute').work).toMatchObject(DONE.reply);
  const tokens = 3 * (USAGE.input + USAGE.cached + USAGE.output);
  expect(await run.getStatus()).toMatchObject({ tokens, tasks: [{ attempts: 1 }] });
  expect((await run.runCommand('logs', 'A', '--tool-results')).stdout).toContain('I wrote the file.');
  expect(readdirSync(run.paths.sessions)).toHaveLength(1);
  await run.runCommand('clean');
  expect(existsSync(run.paths.sessions)).toBe(false);
});

test('an agent resumes its conversation after a limit, a steer and a kill, or starts a new one on its edits', async () => {
  // Each call adds a line and is then interrupted by the next entry of `interruptions`.
  const runAndHang = (action) => new Promise(() => void action());
  const killAgent = () => {
    const claim = run.paths.step(`A.${run.getCalls().length}.execute/agent/claim`);
    process.kill(-Number(readFileSync(claim, 'utf8')), 'SIGKILL');
  };
  const killAndDeleteSession = () => {
    rmSync(join(run.home, '.claude/projects'), { recursive: true });
    killAgent();
  };
  const interruptions = [
    () => claude.errors.rateLimit,
    () => runAndHang(() => run.runCommand('steer', 'Prefer tabs', '--now')),
    () => runAndHang(killAgent),
    () => runAndHang(killAndDeleteSession),
    () => DONE,
  ];
  const run = await createRealCliCampaign(environment, {
    tasks: ['A'],
    config: { roles: { ...REVIEW_ROLES_DISABLED, executor: { agent: 'claude' } } },
    model({ results }) {
      const call = run.getCalls().length;
      return results.length === 0 ? { run: `echo line-$((${call})) >> A.txt; cat A.txt` } : interruptions[call - 1]();
    },
  });
  const running = run.start();
  await vi.waitFor(() => expect(run.readRecordFile('events.jsonl')).toContain('"limited"'), 60_000);
  await run.runCommand('resume');
  const { exitCode, all } = await running;
  expect(exitCode, all).toBe(0);
  expect(run.readLandedFile('A.txt')).toBe('line-1\nline-2\nline-3\nline-4\nline-5');
  const calls = run.getCalls();
  expect(calls.map(({ context }) => context.includes('line-1'))).toEqual([false, true, true, true, false]);
  expect(calls.map(({ prompt }) => prompt.includes('Prefer tabs'))).toEqual([false, false, true, true, true]);
  expect(calls[4].prompt).toContain('already holds earlier work');
  expect((await run.getStatus()).tasks).toMatchObject([{ attempts: 1 }]);
});
