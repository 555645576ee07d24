// The built bridge, against programs that behave as other ACP programs than the one of the conformance suite do.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { describe, expect, test, vi } from 'vitest';
import { acp } from '../../../src/agents/acp/index.ts';
import { formatOutputLine } from '../../../src/agents/output.ts';
import { createAgentCall, createAgentOutput } from '../calls.ts';

vi.mock('../../../src/agents/acp/bridge-file.ts', () => import('./built-bridge.ts'));

const PROGRAM_FILE = fileURLToPath(new URL('scripted-program.mjs', import.meta.url));
const DONE_TURN = { updates: ['{"status":', '"done"}'] };
const REPLIED = { kind: 'replied', reply: { status: 'done' } };

async function startCall(script, { spec, ...changes } = {}) {
  const command = [process.execPath, PROGRAM_FILE, JSON.stringify(script)];
  const call = createAgentCall('acp', { spec: { command, ...spec }, ...changes });
  const logFile = join(call.scratch, 'requests.jsonl');
  const launched = await acp.launch({ ...call, env: { REQUEST_LOG: logFile } });
  const options = { env: launched.env, extendEnv: false, input: 'Do the task.', reject: false };
  const bridge = execa(launched.command[0], launched.command.slice(1), options);
  const listRequests = (name) =>
    (existsSync(logFile) ? readFileSync(logFile, 'utf8').trim().split('\n') : [])
      .map((line) => JSON.parse(line))
      .flatMap(({ method, params }) => (method === name ? [params] : []));
  async function finish() {
    const { exitCode, stdout, stderr } = await bridge;
    const result = await acp.read(call, createAgentOutput(exitCode, stdout, stderr));
    const logLines = stdout.split('\n').flatMap((line) => formatOutputLine(acp, line) ?? []);
    const prompts = listRequests('session/prompt').map(({ prompt }) => prompt[0].text);
    return { ...result, exitCode, logLines, prompts, listRequests };
  }
  return { bridge, listRequests, finish };
}

const callProgram = async (script, changes) => (await startCall(script, changes)).finish();

describe('a reply', () => {
  test('that does not fit the schema is requested again, with the cause', async () => {
    const { exitReason, prompts } = await callProgram({ turns: [{ updates: ['{"status":"fine"}'] }, DONE_TURN] });
    expect(exitReason).toMatchObject(REPLIED);
    expect(prompts).toEqual(['Do the task.', expect.stringMatching(/does not fit the schema.*status/s)]);
  });

  test('is neither a replayed message nor one that precedes a tool call, and is requested three times', async () => {
    const toolCall = { sessionUpdate: 'tool_call', toolCallId: 't', title: 'ls', kind: 'execute', status: 'completed' };
    const turns = [{}, { updates: [...DONE_TURN.updates, toolCall] }, { updates: ['Fixed the rate ', 'limit.'] }];
    const script = { capabilities: { loadSession: true }, history: ['Earlier', ...DONE_TURN.updates], turns };
    const { exitReason, prompts, logLines } = await callProgram(script, { session: 'session-1' });
    expect(exitReason).toEqual({ kind: 'replied', reply: undefined, text: 'Fixed the rate limit.' });
    expect([prompts.length, logLines]).toEqual([3, ['{"status":"done"}', '$ ls', 'Fixed the rate limit.']]);
  });

  test('of a truncated turn is a failure', async () => {
    const { exitReason } = await callProgram({ turns: [{ ...DONE_TURN, stopReason: 'max_tokens' }] });
    expect(exitReason).toMatchObject({ kind: 'failed', message: expect.stringContaining('max_tokens') });
  });
});

describe('a read-only role without the sandbox', () => {
  test('may only read, and is asked to continue after a denial ends its turn', async () => {
    const script = { turns: [{ permissions: ['read', 'execute', 'edit'] }, DONE_TURN] };
    const result = await callProgram(script, { readOnly: true, sandboxed: false });
    const optionIds = result.listRequests('permission').map(({ optionId }) => optionId);
    expect(optionIds).toEqual(['id-allow_once', 'id-reject_once', 'id-reject_once']);
    expect(result).toMatchObject({
      exitReason: REPLIED,
      prompts: ['Do the task.', expect.stringContaining('denied')],
      toolErrors: ['Tool execute was denied: $ execute a.txt', 'Tool edit was denied: edit a.txt'],
    });
  });
});

describe("the role's model", () => {
  const options = ['small', 'large'].map((name) => ({ value: `vendor/${name}`, name }));
  const configOptions = [
    { id: 'm', name: 'Model', category: 'model', type: 'select', currentValue: 'vendor/small', options },
  ];

  test('is selected by its name, and an effort that the program lacks is reported', async () => {
    const result = await callProgram(
      { configOptions, turns: [DONE_TURN] },
      { spec: { model: 'Large', effort: 'low' } },
    );
    expect(result.listRequests('session/set_config_option')).toMatchObject([{ configId: 'm', value: 'vendor/large' }]);
    expect(result).toMatchObject({ exitReason: REPLIED, warnings: [expect.stringContaining('`effort: low`')] });
  });

  test('is rejected before any prompt if the program does not offer it', async () => {
    const { exitReason, prompts } = await callProgram({ configOptions }, { spec: { model: 'huge' } });
    const message = expect.stringContaining('vendor/small, vendor/large');
    expect([exitReason, prompts]).toEqual([{ kind: 'model_rejected', message }, []]);
  });
});

describe('a failure', () => {
  const createErrorTurn = (message, data) => ({ turns: [{ error: { code: -32603, message, data } }] });

  test.each([
    ['a required login', { openError: { code: -32000, message: 'Sign in' } }, 'refused'],
    ['an error in `data`', createErrorTurn('Internal error', { details: '429 Too many requests' }), 'limited'],
    ['an error as a message', { turns: [{ updates: ['Info: Retrying...', 'Error: HTTP 401'] }] }, 'refused'],
    ['one message for every prompt', { turns: Array(3).fill({ updates: ['Rate limit exceeded'] }) }, 'limited'],
    ['an exit during the turn', { turns: [{ ...DONE_TURN, exitCode: 3 }] }, 'failed'],
  ])('is classified from %s', async (_name, script, kind) => {
    expect((await callProgram(script)).exitReason.kind).toBe(kind);
  });

  test('to resume is a lost session if the program has no such method', async () => {
    expect((await callProgram({}, { session: 'session-1' })).exitReason).toEqual({ kind: 'session_lost' });
  });

  test.each([['/no/such/program'], ['/bin/echo']])('of %s to speak ACP names `command`', async (program) => {
    const { exitReason } = await callProgram({}, { spec: { command: [program] } });
    expect(exitReason).toEqual({ kind: 'refused', message: expect.stringContaining('`command`') });
  });
});

describe('SIGTERM', () => {
  test('cancels the turn, and keeps the session', async () => {
    const { bridge, listRequests, finish } = await startCall({ turns: [{ waitsForCancel: true }] });
    await vi.waitFor(() => expect(listRequests('session/prompt')).toHaveLength(1), 50_000);
    bridge.kill('SIGTERM');
    expect(await finish()).toMatchObject({ exitCode: 143, session: 'session-1', exitReason: { kind: 'failed' } });
    await vi.waitFor(() => expect(listRequests('session/cancel')).toHaveLength(1), 50_000);
  });
});
