import { appendFileSync, readdirSync, readFileSync, truncateSync, utimesSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import { formatOutputLine } from '../../src/agents/output.ts';
import { createAgentCall, createAgentOutput } from './calls.ts';

const getFixturePath = (path) => fileURLToPath(new URL(`../fixtures/transcripts/${path}`, import.meta.url));
const readTranscript = (cli, name) => readFileSync(getFixturePath(`${cli}/${name}.jsonl`), 'utf8');

function readFixtureResult(cli, name, changes = {}) {
  const output = {
    exit: Number(readFileSync(getFixturePath(`${cli}/${name}.exit`), 'utf8')),
    stdoutFile: getFixturePath(`${cli}/${name}.jsonl`),
    stderrFile: getFixturePath(`${cli}/${name}.stderr`),
  };
  const session = name.startsWith('resume') ? '22222222-2222-4222-8222-222222222222' : undefined;
  return AGENTS[cli].read(createAgentCall(cli, { session }), { ...output, ...changes });
}

const readOutputResult = (cli, ...output) => AGENTS[cli].read(createAgentCall(cli), createAgentOutput(...output));

const FIXTURES_BY_EXIT_KIND = {
  claude: {
    replied: `success-structured success-tool structured-never-called empty-reply resume retry-then-success
      usage-warning fallback-model permission-denied background-two-results`,
    limited: `usage-limit 429 429-long-retry-after 500 529 connection-refused stream-dropped timeout stall stall-headers`,
    refused: '401 not-logged-in credit-balance',
    model_rejected: 'unknown-model',
    session_lost: 'resume-unknown',
    failed: `context-too-long refusal max-tokens max-turns max-budget structured-invalid sigint sigterm sandbox-missing
      session-id-in-use`,
  },
  codex: {
    replied: 'success-structured success-tool success-patch structured-invalid empty-reply resume retry-then-success',
    limited: `usage-limit 429 429-long-retry-after 500 503-overloaded connection-refused connection-refused-bounded
      stream-dropped stall`,
    refused: '401 not-logged-in quota',
    model_rejected: 'unknown-model',
    session_lost: 'resume-unknown',
    failed: 'context-too-long schema-rejected sigint sigterm stall-headers',
  },
  gemini: {
    replied: 'success-tool',
    limited: 'usage-limit 503 connection-refused',
    refused: '401 not-logged-in untrusted',
    model_rejected: 'unknown-model',
    failed: 'context-too-long',
  },
  opencode: {
    replied: 'success-tool',
    limited: '429-long-retry-after connection-refused',
    refused: '401',
    session_lost: 'resume-unknown',
  },
};

test.each(Object.keys(FIXTURES_BY_EXIT_KIND))('every recorded transcript of %s is classified', async (cli) => {
  const names = readdirSync(getFixturePath(cli)).flatMap((file) => file.match(/.*(?=\.jsonl)/) ?? []);
  const actual = await Promise.all(
    names.map(async (name) => [name, (await readFixtureResult(cli, name)).exitReason.kind]),
  );
  const expected = Object.entries(FIXTURES_BY_EXIT_KIND[cli]).flatMap(([kind, list]) =>
    list.split(/\s+/).map((name) => [name, kind]),
  );
  expect(Object.fromEntries(actual)).toEqual(Object.fromEntries(expected));
});

describe.each(['claude', 'codex'])('%s', (cli) => {
  test('a complete reply counts even where the exit status was lost, but not after a bad one', async () => {
    const { exitReason } = await readFixtureResult(cli, 'success-structured', { exit: null });
    expect(exitReason).toMatchObject({ kind: 'replied', reply: { verdict: 'approve', notes: ['ok'] } });
    expect((await readFixtureResult(cli, 'success-structured', { exit: 1 })).exitReason.kind).toBe('failed');
  });

  test('truncated output yields the session and no reply', async () => {
    const result = await readOutputResult(cli, null, readTranscript(cli, 'success-structured').slice(0, -20));
    expect(result).toMatchObject({ exitReason: { kind: 'failed' }, session: expect.stringMatching(/^[\da-f-]{36}$/) });
  });

  test('prose is not parsed as a reply, or as a usage limit that it mentions', async () => {
    const text = 'I handled the usage limit, the rate limit and status 429.';
    const lines = readTranscript(cli, cli === 'claude' ? 'structured-never-called' : 'structured-invalid');
    const { exitReason } = await readOutputResult(cli, 0, lines.replaceAll('Looks good to me.', text));
    expect(exitReason).toEqual({ kind: 'replied', reply: undefined, text });
  });

  test('a missing login and a missing binary name their fixes', async () => {
    expect((await readFixtureResult(cli, 'not-logged-in')).exitReason.message).toMatch(
      /`claude auth login`|`codex login`/,
    );
    const { exitReason } = await readOutputResult(cli, 127, '', `sh: ${cli}: not found`);
    expect(exitReason).toEqual({ kind: 'refused', message: expect.stringContaining('npm install -g') });
  });

  test('a line of 500 MB is skipped without being buffered', async () => {
    const output = createAgentOutput(0, '{');
    truncateSync(output.stdoutFile, 500 * 2 ** 20);
    appendFileSync(output.stdoutFile, `\n${readTranscript(cli, 'success-structured')}`);
    const before = process.resourceUsage().maxRSS;
    expect((await AGENTS[cli].read(createAgentCall(cli), output)).exitReason.kind).toBe('replied');
    expect(process.resourceUsage().maxRSS - before).toBeLessThan(150 * 1024);
  });
});

test('Claude Code is billed for this call alone, over all of its results', async () => {
  const resumed = await readFixtureResult('claude', 'resume');
  expect(resumed).toMatchObject({ usd: expect.closeTo(0.0045, 6), tokens: { input: 1000, cached: 0, output: 100 } });
  expect((await readFixtureResult('claude', 'background-two-results')).usd).toBeCloseTo(0.0135, 6);
});

test('a Claude Code call that was interrupted has tokens and an unknown cost', async () => {
  const result = await readFixtureResult('claude', 'sigterm', { exit: null });
  expect(result).toMatchObject({ usd: undefined, tokens: { input: 1000 }, model: 'claude-sonnet-4-6' });
});

test("Claude Code's guess at the price of another provider's model is not a cost", async () => {
  const lines = readTranscript('claude', 'success-tool').replaceAll('"costBasis":"list"', '"costBasis":"unknown"');
  expect(await readOutputResult('claude', 0, lines)).toMatchObject({ usd: undefined, tokens: { cached: 500 } });
});

test("Claude Code's usage limit has its reset time, and a plain 429 has none", async () => {
  expect((await readFixtureResult('claude', 'usage-limit')).exitReason.until).toBe(1798901488_000);
  expect((await readFixtureResult('claude', '429')).exitReason.until).toBeUndefined();
});

test("Codex's cached tokens are counted separately, and a resumed conversation's total is not this call's", async () => {
  expect((await readFixtureResult('codex', 'success-tool')).tokens).toEqual({ input: 2000, cached: 500, output: 200 });
  expect((await readFixtureResult('codex', 'resume')).tokens).toBeUndefined();
});

test.each([
  ['2:51 PM', new Date(2027, 0, 2, 14, 52)],
  ['Jan 4th, 2027 8:27 PM', new Date(2027, 0, 4, 20, 28)],
])('Codex\'s "try again at %s" is read as local time', async (time, until) => {
  const output = createAgentOutput(1, readTranscript('codex', 'usage-limit').replaceAll('2:51 PM', time));
  utimesSync(output.stdoutFile, 0, new Date(2027, 0, 2, 12));
  expect((await AGENTS.codex.read(createAgentCall('codex'), output)).exitReason.until).toBe(until.getTime());
});

const formatLines = (cli, stdout) => stdout.split('\n').map((line) => formatOutputLine(AGENTS[cli], line));

test.each([
  ['claude', 'success-tool', ['Write /repo/hello2.txt', 'Wrote hello2.txt']],
  ['claude', 'success-structured', []],
  ['codex', 'success-patch', ['Edit /repo/b.txt', 'done']],
  ['codex', 'sigterm', [expect.stringMatching(/^\$ nohup .* sleep 303$/)]],
])('%s formats the displayable lines of %s', (cli, name, expected) => {
  expect(formatLines(cli, readTranscript(cli, name)).filter(Boolean)).toEqual(expected);
});

describe('gemini', () => {
  test('a usage limit has its reset time', async () => {
    const { timestamp } = JSON.parse(readTranscript('gemini', 'usage-limit').trim().split('\n').at(-1));
    const { exitReason } = await readFixtureResult('gemini', 'usage-limit');
    expect(exitReason.until - Date.parse(timestamp)).toBe((3 * 3600 + 20 * 60 + 5) * 1000);
  });

  test("a full context window is not the provider's fault", async () => {
    expect((await readFixtureResult('gemini', 'context-too-long')).isProviderError).toBe(false);
  });

  test('a turn that the CLI ends early is a failure, although its status is "success"', async () => {
    const loop = JSON.stringify({ type: 'error', severity: 'warning', message: 'Loop detected, stopping execution' });
    const stdout = readTranscript('gemini', 'success-tool').replace('{"type":"result"', `${loop}\n$&`);
    expect((await readOutputResult('gemini', 0, stdout)).exitReason).toEqual({
      kind: 'failed',
      message: expect.stringContaining('Loop detected'),
    });
  });

  test('the chunks of a message are one line of the log', () => {
    const formatChunk = (content) => JSON.stringify({ type: 'message', role: 'assistant', content, delta: true });
    const toolCall = readTranscript('gemini', 'success-tool').split('\n')[2];
    const stdout = [formatChunk('I will wri'), formatChunk('te it.'), toolCall, formatChunk('Done.')].join('\n');
    expect(formatLines('gemini', AGENTS.gemini.joinChunks(stdout))).toEqual([
      'I will write it.',
      'write_file /repo/hello.txt',
      'Done.',
    ]);
  });
});

describe('opencode', () => {
  test('the cost is the sum of its steps', async () => {
    expect(await readFixtureResult('opencode', 'success-tool')).toMatchObject({
      usd: 0.009,
      tokens: { input: 2000, output: 200 },
    });
  });

  test('a cost of zero is unknown', async () => {
    const stdout = readTranscript('opencode', 'success-tool').replaceAll('"cost":0.0045', '"cost":0');
    expect((await readOutputResult('opencode', 0, stdout)).usd).toBeUndefined();
  });

  test('a turn that ends after a tool call is a failure, although the exit code is 0', async () => {
    const stdout = readTranscript('opencode', 'success-tool').split('\n').slice(0, 3).join('\n');
    expect((await readOutputResult('opencode', 0, stdout)).exitReason.kind).toBe('failed');
  });
});
