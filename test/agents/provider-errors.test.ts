import { describe, expect, test } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import { createAgentCall, createAgentOutput } from './calls.ts';

const formatEvents = (...events) => events.map((event) => JSON.stringify(event)).join('\n');

/** The events are those that Claude Code prints for an API error. */
function readClaudeError(status, error, text, ...earlierEvents) {
  const stdout = formatEvents(
    ...earlierEvents,
    { type: 'assistant', error, message: { model: '<synthetic>', content: [{ type: 'text', text }] } },
    { type: 'result', subtype: 'success', is_error: true, api_error_status: status, result: text },
  );
  return AGENTS.claude.read(createAgentCall('claude'), createAgentOutput(1, stdout));
}

function readCodexError(message) {
  const stdout = formatEvents(
    { type: 'turn.started' },
    { type: 'error', message },
    { type: 'turn.failed', error: { message } },
  );
  return AGENTS.codex.read(createAgentCall('codex'), createAgentOutput(1, stdout));
}

describe('Claude Code', () => {
  test.each([
    [400, 'unknown', 'API Error: 400 You have reached your specified API usage limits.', 'refused'],
    [400, 'unknown', "API Error: 400 You're out of extra usage.", 'refused'],
    [429, 'rate_limit', "You're out of extra usage.", 'refused'],
    [400, 'unknown', 'API Error: 400 This organization has been disabled.', 'refused'],
    [429, 'rate_limit', 'Usage credits are required for long context requests.', 'model_rejected'],
    [400, 'unknown', 'The long context beta is not yet available for this subscription.', 'model_rejected'],
    [403, 'authentication_failed', 'Your account does not have access to this model.', 'model_rejected'],
  ])('classifies %d %s "%s" as %s', async (status, error, text, kind) => {
    expect((await readClaudeError(status, error, text)).exitReason.kind).toBe(kind);
  });

  test('waits for a spending limit that has a reset time', async () => {
    const limit = { type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt: 1800000000 } };
    const { exitReason } = await readClaudeError(429, 'rate_limit', "You're out of extra usage.", limit);
    expect(exitReason).toMatchObject({ kind: 'limited', until: 1800000000_000 });
  });

  test.each([
    ['unknown', 'API Error: 400 Region not enabled', true],
    ['invalid_request', 'Prompt is too long', false],
  ])('marks %s "%s" as a provider error: %s', async (error, text, isProviderError) => {
    expect(await readClaudeError(400, error, text)).toMatchObject({ exitReason: { kind: 'failed' }, isProviderError });
  });
});

describe('Codex', () => {
  test.each([
    ['workspace routing discovery failed', 'limited'],
    ['workspace routing discovery timed out', 'limited'],
    ['Failed to refresh token: error sending request', 'limited'],
    ['workspace routing discovery unauthorized (401)', 'refused'],
    ['{"error":{"code":"billing_hard_limit_reached","message":"Billing hard limit has been reached"}}', 'refused'],
    ['You have reached your specified API usage limits.', 'refused'],
    ['Your refresh token was already used. Please log out and sign in again.', 'login_conflict'],
    ['Your refresh token was revoked. Please log out and sign in again.', 'refused'],
  ])('classifies "%s" as %s', async (message, kind) => {
    expect((await readCodexError(message)).exitReason.kind).toBe(kind);
  });

  test('marks a 429 without a body as possibly permanent, unlike an outage', async () => {
    const { exitReason } = await readCodexError('exceeded retry limit, last status: 429 Too Many Requests');
    expect(exitReason).toMatchObject({ kind: 'limited', mayBePermanent: true });
    expect((await readCodexError('unexpected status 503')).exitReason.mayBePermanent).toBeUndefined();
  });

  test.each([
    ['Region not enabled', true],
    ["Codex ran out of room in the model's context window.", false],
  ])('marks "%s" as a provider error: %s', async (message, isProviderError) => {
    expect(await readCodexError(message)).toMatchObject({ exitReason: { kind: 'failed' }, isProviderError });
  });
});

describe('a command agent that exits with code 1', () => {
  test.each([
    ['error: account suspended', true],
    ['cannot write T-1.txt', false],
    ['', false],
  ])('and prints "%s" has a provider error: %s', async (stderr, isProviderError) => {
    const call = createAgentCall('command', { env: { CODEARMY_TASK: 'T-1' } });
    expect(await AGENTS.command.read(call, createAgentOutput(1, '', stderr))).toMatchObject({ isProviderError });
  });
});
