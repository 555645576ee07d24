import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { command } from '../../src/agents/command/index.ts';
import { createTempDirectory } from '../support/files.ts';
import { createAgentCall, createAgentOutput } from './calls.ts';

async function runAgentScript(script: string, changes = {}) {
  const call = createAgentCall('command', { spec: { command: ['/bin/sh', '-c'], args: [script] } });
  const launch = await command.launch(call);
  const [program, ...args] = launch.command;
  const { exitCode, stdout, stderr } = await execa(program, args, { env: launch.env, reject: false });
  return { launch, ...(await command.read(call, { ...createAgentOutput(exitCode, stdout, stderr), ...changes })) };
}

const buildReplyScript = (json: string) => `printf '${json}' > "$CODEARMY_REPLY"`;

test('a reply is returned without its BOM, its null fields and its cost', async () => {
  const json = '\uFEFF{"status":"done","summary":null,"wait":{"time":null},"cost_usd":0.25}\\r\\n';
  const { exitReason, usd, launch } = await runAgentScript(`${buildReplyScript(json)}; echo bye`);
  expect(exitReason).toStrictEqual({ kind: 'replied', reply: { status: 'done', wait: {} }, text: 'bye' });
  expect(usd).toBe(0.25);
  expect(JSON.parse(readFileSync(launch.env.CODEARMY_SCHEMA, 'utf8')).required).toEqual(['status']);
});

test('no reply is not a failure, and the text is the tail of the output', async () => {
  const { exitReason, usd } = await runAgentScript('seq 100000');
  expect(exitReason).toEqual({ kind: 'replied', reply: undefined, text: expect.stringMatching(/^.{1,4000}100000$/s) });
  expect(usd).toBeUndefined();
});

test('a non-zero exit fails with the output, and its cost counts', async () => {
  const result = await runAgentScript(
    `${buildReplyScript('{"status":"done","cost_usd":2}')}; echo out; echo err >&2; exit 3`,
  );
  expect(result).toMatchObject({
    exitReason: { kind: 'failed', message: 'The agent exited with code 3.\nerr\nout' },
    usd: 2,
  });
});

test('an agent that left no exit status failed, whatever it replied', async () => {
  expect((await runAgentScript(buildReplyScript('{"status":"done"}'), { exit: null })).exitReason.kind).toBe('failed');
});

test.each([
  [0, '2027-01-02T03:04:05+08:00', Date.UTC(2027, 0, 1, 19, 4, 5)],
  [1, 'soon', undefined],
])('a usage limit is a limit with exit %i and retry_at %s', async (exit, time, until) => {
  const { exitReason } = await runAgentScript(
    `${buildReplyScript(`{"error":"usage_limit","retry_at":"${time}"}`)}; exit ${exit}`,
  );
  expect(exitReason).toMatchObject({ kind: 'limited', until });
});

test.each([
  ['not JSON', buildReplyScript('All good')],
  ['a symbolic link', 'ln -s "$CODEARMY_SCHEMA" "$CODEARMY_REPLY"'],
  ['not a regular file', 'mkfifo "$CODEARMY_REPLY"'],
  ['larger than 32 MB', 'dd if=/dev/zero of="$CODEARMY_REPLY" bs=1 count=1 seek=33554432'],
])('a reply that is %s fails', async (cause, script) => {
  expect((await runAgentScript(script)).exitReason).toEqual({
    kind: 'failed',
    message: expect.stringContaining(cause),
  });
});

test('the program is resolved on the PATH, or relative to the repository', async () => {
  const repo = createTempDirectory({ 'bin/agent': '#!/bin/sh', 'bin/notes': 'text' });
  const inspectProgram = (program, PATH = '/bin') => command.inspect({ command: [program] }, { PATH }, repo);
  expect((await inspectProgram('./bin/agent')).installed).toBe(true);
  expect((await inspectProgram('agent', `${repo}/bin`)).installed).toBe(true);
  expect((await inspectProgram('agent')).errorMessage).toContain('agent was not found');
  expect((await inspectProgram('bin/notes')).installed).toBe(false);
});
