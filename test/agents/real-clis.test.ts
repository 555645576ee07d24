// What is particular to one CLI. See conformance/ for what every adapter must do.
import { describe, expect, onTestFinished, test } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import { Review } from '../../src/engine/replies.ts';
import { createTempDirectory, writeFiles } from '../support/files.ts';
import { createSequenceScript, startMockModel } from '../support/mock-model.ts';
import { APPROVE, createCliFixture, DONE, getExpectedTokens } from './cli-fixture.ts';

const JUDGE = { readOnly: true, reply: Review };
const createFixture = (agent) => createCliFixture({ agent });

describe.each(['claude', 'codex'])('%s', (agent) => {
  test('needs no login with a key in the environment', async () => {
    const { env, spec, results } = await createFixture(agent);
    const keyEnv = { HOME: results, PATH: env.PATH, ANTHROPIC_API_KEY: 'k', CODEX_API_KEY: 'k' };
    expect(await AGENTS[agent].inspect(spec, keyEnv, results)).toEqual({ installed: true, billing: 'API key' });
  });
});

test('a program that never responds is not reported as logged out', async () => {
  const directory = createTempDirectory({ claude: '#!/bin/sh\ntrap "" TERM\nexec /bin/sleep 600' });
  const readiness = await AGENTS.claude.inspect({ args: [], env: {} }, { PATH: directory, HOME: directory }, directory);
  expect(readiness).toEqual({ installed: true, billing: 'login' });
});

test("a role's provider overrides the gateway in the user's Claude Code settings, and does not get the shell's key", async () => {
  const { callAgent, env, model } = await createFixture('claude');
  const other = await startMockModel(() => DONE);
  onTestFinished(other.close);
  await callAgent(() => DONE, {
    env: { ...env, ANTHROPIC_API_KEY: 'of-the-shell' },
    spec: { env: { ANTHROPIC_BASE_URL: other.url, ANTHROPIC_AUTH_TOKEN: 'of-the-role' } },
  });
  expect([model.turns.length, other.turns[0].key]).toEqual([0, 'of-the-role']);
});

test('a key helper can read a store that the sandbox otherwise hides', async () => {
  const { callAgent, home, model } = await createFixture('claude');
  const settings = { apiKeyHelper: 'cat ~/.aws/key', env: { ANTHROPIC_BASE_URL: model.url } };
  writeFiles(home, { '.claude/settings.json': JSON.stringify(settings), '.aws/key': 'from-the-store' });
  expect((await callAgent(() => DONE)).turn.key).toBe('from-the-store');
});

test("the user's own permission rules do not let an unsandboxed Claude Code judge write", async () => {
  const { callAgent, readRootFile, home } = await createFixture('claude');
  const settings = { ...JSON.parse(readRootFile('home/.claude/settings.json')), permissions: { allow: ['Bash'] } };
  writeFiles(home, { '.claude/settings.json': JSON.stringify(settings) });
  const { exitReason } = await callAgent(createSequenceScript({ run: 'echo judged > a.txt' }, APPROVE), {
    ...JUDGE,
    sandboxed: false,
  });
  expect([exitReason.kind, readRootFile('worktree/a.txt')]).toEqual(['replied', 'one\n']);
});

test("Codex's usage limit has its exact reset time, and the tokens spent before it", async () => {
  const { callAgent } = await createFixture('codex');
  const resetsAt = Math.floor(Date.now() / 1000) + 7200;
  const headers = { 'x-codex-primary-used-percent': '100', 'x-codex-primary-reset-at': String(resetsAt) };
  const limit = { status: 429, error: { type: 'usage_limit_reached', resets_at: resetsAt }, headers };
  const result = await callAgent(createSequenceScript({ run: 'true' }, limit));
  expect(result).toMatchObject({
    exitReason: { kind: 'limited', until: resetsAt * 1000 },
    tokens: getExpectedTokens(1),
  });
});

test.each(['', 'model = "in-house"\n'])(
  "Codex's default model is known before a call, with %j in its settings",
  async (line) => {
    const { callAgent, env, home, readRootFile } = await createFixture('codex');
    writeFiles(home, { '.codex/config.toml': line + readRootFile('home/.codex/config.toml') });
    const { turn, model } = await callAgent(() => DONE);
    expect([await AGENTS.codex.findBilledModel({ args: [] }, env), model]).toEqual([turn.model, turn.model]);
  },
);
