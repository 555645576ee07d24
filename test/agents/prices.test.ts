import { describe, expect, test } from 'vitest';
import { calculateUsage } from '../../src/agents/prices.ts';

const REPLIED = { kind: 'replied', text: '' };
const FAILED = { kind: 'failed', message: '' };
const TOKENS = { input: 1000, cached: 2000, output: 100, cacheWrite: 400 };
const calculateReplyUsage = (result, prices = {}) =>
  calculateUsage({ exitReason: REPLIED, ...result }, undefined, prices);

describe('the price list', () => {
  test('prices cache reads and cache writes at their own rates', () => {
    const expected = (600 * 3 + 400 * 3.75 + 2000 * 0.3 + 100 * 15) / 1e6;
    expect(calculateReplyUsage({ model: 'claude-sonnet-4-6', tokens: TOKENS }).usd).toBeCloseTo(expected, 9);
  });

  test('applies a long-context tier to one large request, and not to a sum of requests', () => {
    const tokens = { input: 1e6, cached: 0, output: 0 };
    expect(calculateReplyUsage({ model: 'gpt-5.4', tokens }).usd).toBeCloseTo(2.5, 9);
    expect(
      calculateReplyUsage({ model: 'gpt-5.4', tokens, charges: [{ tokens, isSingleRequest: true }] }).usd,
    ).toBeCloseTo(5, 9);
  });

  test("is overridden by the CLI's cost, which is overridden by the user's price", () => {
    const result = { model: 'claude-sonnet-4-6', tokens: TOKENS, usd: 7 };
    const price = { input: 1000, cached: 0, output: 0, cacheWrite: 2000 };
    expect(calculateReplyUsage(result).usd).toBe(7);
    expect(calculateReplyUsage(result, { 'claude-sonnet-4-6': price }).usd).toBeCloseTo(1.4, 9);
  });
});

describe('a model that is not listed', () => {
  const model = 'claude-opus-99';

  test('is reported with its tokens', () => {
    expect(calculateReplyUsage({ model, tokens: TOKENS })).toEqual({
      usd: null,
      tokens: 3100,
      unpriced: { model, tokens: TOKENS },
    });
  });

  test('is estimated from its family when the call was interrupted', () => {
    const usage = calculateReplyUsage({
      exitReason: FAILED,
      tokens: TOKENS,
      charges: [{ model, tokens: TOKENS, allowsEstimate: true }],
    });
    expect(usage.usd).toBeGreaterThan(0);
    expect(usage.unpriced).toBeUndefined();
  });
});

describe('a call without usage', () => {
  test('is unpriced only if its role names a model', () => {
    expect(calculateUsage({ exitReason: REPLIED }, 'local', {}).unpriced).toEqual({ model: 'local' });
    expect(calculateUsage({ exitReason: REPLIED }, undefined, {})).toEqual({ usd: null, tokens: 0 });
  });

  test('is not counted if the provider rejected it', () => {
    expect(calculateReplyUsage({ exitReason: FAILED, isProviderError: true })).toBeUndefined();
  });
});
