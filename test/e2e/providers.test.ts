import { afterAll, describe, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { expectExit, REVIEW_ROLES_DISABLED } from './support/faults.ts';
import { runAndExpectExit, sendControlAndExpectExit } from './support/outcome.ts';
import { createRealCliCampaign } from './support/real-agents.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const startCampaign = (executor, { config = {}, ...options } = {}) =>
  createRealCliCampaign(environment, {
    tasks: ['A', 'B'],
    config: { sandbox: false, parallel: 1, roles: { ...REVIEW_ROLES_DISABLED, executor }, ...config },
    ...options,
  });
const createError = (status, message) => ({ status, error: { type: 'invalid_request_error', message } });
const listAttempts = ({ tasks }) => Object.values(tasks).map(({ attempts }) => attempts);

describe('a dollar budget', () => {
  test("stops Codex at its list price, and the CLI's warning is shown once", async () => {
    const run = await startCampaign({ agent: 'codex', model: 'gpt-5.4' }, { tasks: ['A', 'B', 'C'] });
    const status = await runAndExpectExit(3, run, ['--budget', '0.01']);
    // Each call makes two requests.
    expect(status.cost_usd).toBeCloseTo((4 * (700 * 2.5 + 300 * 0.25 + 50 * 15)) / 1e6, 6);
    expect([status.state, run.getCalls().length]).toEqual(['paused', 2]);
    expect(status.stderr.match(/Warning from codex: Model metadata/g)).toHaveLength(1);
  });

  test('stops before the first call of a Codex model that has no price, until there is a token budget', async () => {
    const run = await startCampaign({ agent: 'codex', model: 'in-house' }, { tasks: ['A'] });
    const { reason } = await runAndExpectExit(3, run, ['--budget', '1']);
    expect(reason).toMatch(/in-house.*`prices: .*`budget\.tokens`/);
    expect(await expectExit(run.runCommand('resume', '--budget', '2'), 2)).toContain('budget.tokens');
    expect(run.getCalls()).toEqual([]);

    run.configure({ budget: { tokens: 100_000 } });
    await sendControlAndExpectExit(0, run, 'resume', '--config', run.configFile);
  });

  test('runs Codex with a model that has a price, if the user chose none', async () => {
    const run = await startCampaign({ agent: 'codex' }, { tasks: ['A'] });
    expect((await runAndExpectExit(0, run, ['--budget', '1'])).cost_usd).toBeGreaterThan(0);
  });

  test('stops a new loop before the first call of a Codex model that has no price', async () => {
    const { id, project, env, getCalls } = await createRealCliCampaign(environment, {});
    const args = ['loop', '--name', id, '--requirement', 'Write x.txt', '--model', 'in-house', '--budget', '1'];
    await expectExit(environment.runCli(args, { cwd: project.path, env }), 3);
    expect(getCalls()).toEqual([]);
  });

  test('stops after the first unpriced call of Claude Code, and counts that call once it has a price', async () => {
    const run = await startCampaign({ agent: 'claude', model: 'in-house' });
    const status = await runAndExpectExit(3, run, ['--budget', '1']);
    expect(status.reason).toMatch(/in-house.*`prices: .*`budget\.tokens`/);
    expect([run.getCalls().length, status.tasks.A.state]).toEqual([1, 'done']);

    run.configure({ prices: { 'in-house': { input: 0, output: 1000 } } });
    const resumed = await sendControlAndExpectExit(0, run, 'resume', '--config', run.configFile);
    expect(resumed).toMatchObject({ cost_usd: 0.2, unpriced_calls: 0 });
  });
});

describe("a provider's error", () => {
  test('that is unknown stops the run once and spends no attempt', async () => {
    let requestCount = 0;
    let isBroken = true;
    const model = () => (isBroken ? createError(400, `Region not enabled (req_${++requestCount}x)`) : undefined);
    const run = await startCampaign({ agent: 'codex' }, { model });
    const status = await runAndExpectExit(3, run);
    expect(status).toMatchObject({ state: 'needs_human', reason: expect.stringContaining('Region not enabled') });
    expect([listAttempts(status), run.getCalls().length]).toEqual([[0, 0], 2]);

    isBroken = false;
    expect(listAttempts(await sendControlAndExpectExit(0, run, 'resume'))).toEqual([1, 1]);
  });

  test('that a command agent prints for every task does the same', async () => {
    const run = environment.createCampaign({
      tasks: ['A', 'B', 'C', 'D'].map((id) => createTask(id)),
      config: { parallel: 1, roles: REVIEW_ROLES_DISABLED },
      agent: () => ({ sh: 'echo "account on hold, trace $$" >&2; exit 1' }),
    });
    expect([listAttempts(await runAndExpectExit(3, run)), run.calls.length]).toEqual([[0, 0, 0, 0], 3]);
  });

  test("about the long context of the default model makes the planner use the CLI's own", async () => {
    const message = 'Usage credits are required for long context requests.';
    const error = { status: 429, error: { type: 'rate_limit_error', message } };
    const model = () => (run.turns.length === 1 ? error : undefined);
    const run = await createRealCliCampaign(environment, {
      config: { sandbox: false, roles: REVIEW_ROLES_DISABLED },
      model,
    });
    expect((await runAndExpectExit(0, run)).stderr).toContain('opus[1m] was rejected');
  });

  test('about a reused refresh token is retried, and stops the run only if it persists', async () => {
    const error = createError(400, 'Your refresh token was already used. Please log out and sign in again.');
    const model = ({ context }) => (run.turns.length === 1 || context.includes('## Task B:') ? error : undefined);
    const run = await startCampaign({ agent: 'codex' }, { model });
    const status = await runAndExpectExit(3, run);
    expect(status.reason).toContain('codex login');
    expect([status.tasks.A.state, listAttempts(status)]).toEqual(['done', [1, 0]]);
  });
});
