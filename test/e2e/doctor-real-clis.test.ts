import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { API_KEYS } from '../support/real-clis.ts';
import { createTestEnvironment } from './support/environment.ts';
import { createRealCliCampaign } from './support/real-agents.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const OK = { reply: { ok: true } };
const createError = (status, type, message) => ({ status, error: { type, message } });

async function runDoctor(args, { model = () => OK, config = {}, prepare = (_home) => {} } = {}) {
  const { project, env, turns, home } = await createRealCliCampaign(environment, { model });
  writeFileSync(join(project.path, 'codearmy.yaml'), JSON.stringify(config));
  prepare(home);
  const { exitCode, stdout } = await environment.runCli(['doctor', '--json', ...args], { cwd: project.path, env });
  const { checks } = JSON.parse(stdout);
  return { exitCode, checks, turns, calls: checks.filter(({ name }) => name === 'live') };
}

describe('doctor', () => {
  test('reports a login that the sandbox hides', async () => {
    const { exitCode, checks } = await runDoctor([], {
      config: { sandbox: { hide: ['~/.codex/auth.json'] } },
      prepare(home) {
        writeFileSync(join(home, '.codex/config.toml'), '');
        writeFileSync(join(home, '.codex/auth.json'), JSON.stringify({ OPENAI_API_KEY: 'sk-dummy-key-0123456789' }));
      },
    });
    expect(exitCode).toBe(1);
    const detail = expect.stringMatching(/codex login status.*in the sandbox.*sandbox\.hide/);
    expect(checks.filter(({ ok }) => !ok)).toEqual([
      { name: 'plan_reviewer', ok: false, detail },
      { name: 'reviewer', ok: false, detail },
    ]);
  });
});

describe('doctor --live', () => {
  test('calls each distinct role once, and reports its model, time and cost', async () => {
    const reviewer = { model: 'house-model' };
    const prices = { 'house-model': { input: 10, cached: 1, output: 100 } };
    const config = { roles: { plan_reviewer: reviewer, reviewer }, prices };
    const { exitCode, calls, turns } = await runDoctor(['--live'], { config });
    expect(calls.map(({ roles, agent, ok }) => [roles.join(' '), agent, ok])).toEqual([
      ['planner architect acceptor', 'claude', true],
      ['plan_reviewer reviewer', 'codex', true],
      ['executor debugger', 'claude', true],
    ]);
    expect(turns.map(({ key }) => key).sort()).toEqual([API_KEYS.claude, API_KEYS.claude, API_KEYS.codex]);
    expect(calls.map(({ model }) => model.replace('[1m]', '')).sort()).toEqual(turns.map(({ model }) => model).sort());
    for (const call of calls) expect(Math.min(call.ms, call.cost_usd), call.detail).toBeGreaterThan(0);
    expect(exitCode).toBe(0);
  });

  test('classifies each failure and names its fix, and falls back from a rejected default model', async () => {
    const { exitCode, calls } = await runDoctor(['--live'], {
      config: { roles: { planner: { model: 'no-such-model' } } },
      model({ cli, model }) {
        if (cli === 'codex') return createError(401, 'invalid_request_error', 'Incorrect API key provided');
        return /no-such-model|sonnet-4-6/.test(model) ? createError(404, 'not_found_error', `model: ${model}`) : OK;
      },
    });
    expect(calls).toMatchObject([
      { ok: false, failure: 'model_rejected', detail: expect.stringContaining('roles.planner.model') },
      { ok: false, failure: 'refused', detail: expect.stringContaining('codex login') },
      { ok: true, failure: null, detail: expect.stringContaining('claude-sonnet-4-6 was rejected') },
    ]);
    expect(exitCode).toBe(1);
  });
});
