import { mkdirSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/client';
import { InMemoryTransport } from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ControlInput } from '../../src/api/controls.ts';
import { limitSize, MAX_RESULT_BYTES } from '../../src/api/mcp/limit-size.ts';
import { createMcpServer } from '../../src/api/mcp/server.ts';
import { getRunStatus } from '../../src/app/queries/get-run-status.ts';
import { getRunPaths } from '../../src/platform/home/paths.ts';
import { saveShellEnv } from '../../src/store/secrets.ts';
import { createPlan, createPlanTask, createScriptedRun } from '../runtime/reports/scripted-run.ts';

async function connectClient(options = {}, env = {}) {
  const { home, paths } = await createScriptedRun(options).play();
  mkdirSync(paths.runtime, { recursive: true });
  const context = { home, env, cwd: home.root, user: 'tester', via: 'cli' };
  const [clientTransport, serverTransport] = InMemoryTransport.createLinkedPair();
  await createMcpServer(context, (work) => work()).connect(serverTransport);
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(clientTransport);
  onTestFinished(() => client.close());
  return { client, context, callTool: (name, input) => client.callTool({ name, arguments: input }) };
}

describe('the tool list', () => {
  test('marks only the queries as read-only', async () => {
    const { tools } = await (await connectClient()).client.listTools();
    const listNames = (readOnlyHint) =>
      tools.filter(({ annotations }) => annotations.readOnlyHint === readOnlyHint).map(({ name }) => name);
    expect(listNames(true)).toEqual(['list_runs', 'get_run', 'wait_for_run', 'get_task', 'get_diff']);
    expect(listNames(false)).toEqual(['start_run', 'send_control', 'followup', 'land_run']);
  });

  test('followup needs no message, and does not offer the fields of a forge review', async () => {
    const { tools } = await (await connectClient()).client.listTools();
    const { required, properties } = tools.find(({ name }) => name === 'followup').inputSchema;
    expect(required).toEqual(['id']);
    expect(properties).not.toHaveProperty('review');
  });

  test("send_control offers each of the HTTP API's controls, except followup, in one object", async () => {
    const { tools } = await (await connectClient()).client.listTools();
    const commands = tools.find(({ name }) => name === 'send_control').inputSchema.properties.command.enum;
    const expected = ControlInput.options.flatMap(({ shape }) => shape.command.options ?? shape.command.value);
    expect([...commands, 'followup'].sort()).toEqual(expected.sort());
  });
});

describe('results', () => {
  test('get_run returns the status JSON, as structured content and as text', async () => {
    const { callTool, context } = await connectClient();
    const { structuredContent, content } = await callTool('get_run', { id: 'ca' });
    expect(structuredContent).toEqual(await getRunStatus(context, { id: 'cache' }));
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
  });

  test('offset continues a truncated task list', async () => {
    const tasks = Array.from({ length: 50 }, (_, index) => ({
      ...createPlanTask(`T${index}`),
      title: 'x'.repeat(900),
    }));
    const { callTool } = await connectClient({ plan: createPlan([tasks]) });
    const { structuredContent: first } = await callTool('get_run', { id: 'cache' });
    expect(first.truncated).toEqual([{ path: 'tasks', kept: first.tasks.length, total: 50 }]);
    const { structuredContent: rest } = await callTool('get_run', { id: 'cache', offset: first.tasks.length });
    expect([...first.tasks, ...rest.tasks].map(({ id }) => id)).toEqual(tasks.map(({ id }) => id));
  });

  test("mask the caller's secrets", async () => {
    const plan = createPlan([[{ ...createPlanTask('T001'), goal: 'Use sk-dummy-12345' }]]);
    const { callTool } = await connectClient({ plan }, { API_KEY: 'sk-dummy-12345' });
    const { structuredContent } = await callTool('get_task', { id: 'cache', task: 'T001' });
    expect(structuredContent.goal).toBe('Use ********');
  });

  test.each([
    ['a long multi-byte string', { patch: '缓存\n'.repeat(100_000) }],
    ['nested arrays', { attempts: Array(30).fill({ steps: Array(30).fill({ output: 'x'.repeat(1000) }) }) }],
  ])('stay within the size limit with %s', (_, result) => {
    const limited = limitSize({ id: 'cache', ...result });
    expect(Buffer.byteLength(JSON.stringify(limited))).toBeLessThanOrEqual(MAX_RESULT_BYTES);
    expect(limited).toMatchObject({ id: 'cache', truncated: expect.arrayContaining([expect.anything()]) });
  });
});

describe('errors', () => {
  test("have the run's secrets masked", async () => {
    const { callTool, context } = await connectClient();
    mkdirSync(context.home.secrets, { recursive: true });
    await saveShellEnv(getRunPaths(context.home, 'cache'), {}, { API_KEY: 'sk-dummy-12345' });
    const { structuredContent } = await callTool('get_task', { id: 'cache', task: 'sk-dummy-12345' });
    expect(structuredContent.error.message).toContain('********');
  });

  test.each([
    ['get_run', { id: 'other' }, 'run_not_found'],
    ['wait_for_run', { id: 'other' }, 'run_not_found'],
    ['send_control', { id: 'cache', command: 'pause', budget: 5 }, 'invalid_input'],
    ['send_control', { id: 'cache', command: 'retry', task: 'T9' }, 'invalid_state'],
    ['start_run', { kind: 'batch', file: 'batch.yaml', verify: ['npm test'] }, 'invalid_input', /take verify/],
    ['land_run', { id: 'cache' }, 'precondition_failed'],
  ])('%s %j is a tool error with the code %s', async (name, input, code, message = /./) => {
    const { callTool } = await connectClient({ approvePlan: true });
    const error = { code, message: expect.stringMatching(message) };
    expect(await callTool(name, input)).toMatchObject({ isError: true, structuredContent: { error } });
  });
});
