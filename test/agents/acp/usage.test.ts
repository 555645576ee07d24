import { describe, expect, test } from 'vitest';
import { acp } from '../../../src/agents/acp/index.ts';
import { calculateUsage } from '../../../src/agents/prices.ts';
import { createAgentCall, createAgentOutput } from '../calls.ts';

const REPLY = { type: 'reply', text: '{"status":"done"}', isRepeated: false };
const createTokenEvent = (source, count) => ({
  type: 'tokens',
  source,
  report: { inputTokens: 1000 * count, cachedReadTokens: 300 * count, totalTokens: 1050 * count },
});

function readResult(program, events, changes = {}) {
  const call = createAgentCall('acp', { spec: { command: [`/opt/bin/${program}`] }, ...changes });
  return acp.read(call, createAgentOutput(0, events.map((event) => JSON.stringify(event)).join('\n')));
}

describe('tokens', () => {
  test.each([
    ['copilot', [createTokenEvent('turn', 1), createTokenEvent('turn', 3)]],
    ['qwen', [createTokenEvent('chunk', 1), createTokenEvent('chunk', 2), createTokenEvent('turn', 2)]],
  ])('of %s are counted by their scope', async (program, events) => {
    expect((await readResult(program, [...events, REPLY])).tokens).toMatchObject({
      input: 2100,
      cached: 900,
      output: 150,
    });
  });

  test('of an unknown program are ignored, so that its call is unpriced even with no model', async () => {
    const result = await readResult('other', [createTokenEvent('turn', 1), { type: 'cost', usd: 0 }, REPLY]);
    expect(calculateUsage(result, undefined, {})).toEqual({ usd: null, tokens: 0, unpriced: {} });
  });
});

describe('the cost', () => {
  test.each([
    [undefined, 3],
    [1, 2],
    [3, 0],
    [5, 3],
  ])('of a session with a total of 3, of which %s was charged, is %d', async (sessionUsd, usd) => {
    const events = [{ type: 'cost', usd: 2 }, { type: 'cost', usd: 3 }, REPLY];
    expect((await readResult('other', events, { sessionUsd })).usd).toBe(usd);
  });

  test('is unknown after a rate limit that followed model output, and absent otherwise', async () => {
    const error = { type: 'error', stage: 'prompt', text: 'Rate limit reached' };
    const readUsage = async (events) => calculateUsage(await readResult('other', events), undefined, {});
    expect(await readUsage([{ type: 'tool_call', text: '$ ls' }, error])).toEqual({ usd: null, tokens: 0 });
    expect(await readUsage([error])).toBeUndefined();
  });
});
