import { describe, expect, test } from 'vitest';
import { applyInterruption } from '../../../src/engine/reducers/interruption.ts';
import { hasExhaustedOutageRetries } from '../../../src/runtime/steps/agent-call.ts';

const HOUR_MS = 3_600_000;

/** Fails each call as soon as the outage allows it, and returns the hour at which the retries are exhausted, if any. */
function findExhaustionHour(choices) {
  const state = { updatedAt: 0, outages: {}, policy: { roles: { reviewer: choices } } };
  const step = { agent: { role: 'reviewer', provider: 'codex' } };
  while (state.updatedAt < 100 * HOUR_MS) {
    if (hasExhaustedOutageRetries({ record: { state }, step })) return state.updatedAt / HOUR_MS;
    applyInterruption(state, {}, step, { result: 'limited' });
    state.updatedAt = state.outages.codex.until;
  }
}

describe('an outage that may be a spending limit', () => {
  test('is retried for a little more than a day', () => {
    expect(Math.floor(findExhaustionHour([{}]))).toBe(25);
  });

  test('is retried indefinitely if the role has a fallback', () => {
    expect(findExhaustionHour([{}, {}])).toBeUndefined();
  });
});
