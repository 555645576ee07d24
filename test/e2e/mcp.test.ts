import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { CLI_PATH, createTask, createTestEnvironment } from './support/environment.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

test('a client takes a run from its plan, through a question during other work, to a landed follow-up', async () => {
  let finishSlowTask: () => void;
  const slowTask = new Promise<void>((resolve) => {
    finishSlowTask = resolve;
  });
  const { id, project, configFile } = environment.createCampaign({
    tasks: [createTask('Slow'), createTask('Asks')],
    config: { roles: { reviewer: false, acceptor: false } },
    agent({ task, prompt }) {
      if (task === 'Slow') return slowTask;
      if (task === 'Asks' && !prompt.includes('Use Redis'))
        return { reply: { status: 'blocked', blocked: { reason: 'Which store?' } } };
    },
  });
  writeFiles(environment.home.root, { 'config.yaml': readFileSync(configFile, 'utf8') });
  const client = new Client({ name: 'test', version: '1' });
  const protocolErrors = [];
  client.onerror = (error) => protocolErrors.push(error);
  const launch = { command: process.execPath, args: [CLI_PATH, 'mcp'], env: environment.env, cwd: environment.dir };
  await client.connect(new StdioClientTransport({ ...launch, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const callTool = async (name, input = {}) => {
    const { structuredContent, isError, content } = await client.callTool({ name, arguments: { id, ...input } });
    expect(isError, content[0].text).toBeUndefined();
    return structuredContent;
  };

  await callTool('start_run', { objective: 'Do it', repo: project.path, plan: `${id}.json`, approvePlan: true });
  expect((await callTool('wait_for_run')).plan.phases[0].tasks).toMatchObject([{ id: 'Slow' }, { id: 'Asks' }]);
  await callTool('send_control', { command: 'approve' });

  const { result, state, needs } = await callTool('wait_for_run');
  expect({ result, state, needs }).toMatchObject({ result: 'question', state: 'running', needs: [{ task: 'Asks' }] });
  const seenSteps = [needs[0].step];
  expect(await callTool('wait_for_run', { seenSteps, timeoutMs: 100 })).toMatchObject({ result: 'timeout' });
  await callTool('send_control', { command: 'answer', task: 'Asks', message: 'Use Redis' });
  finishSlowTask();
  expect(await callTool('wait_for_run')).toMatchObject({ result: 'ended', state: 'completed', tasks_done: 2 });
  expect((await callTool('get_diff', { task: 'Asks' })).diffs[0].patch).toContain('+Asks');

  const { task } = await callTool('followup', { message: 'One more file' });
  expect(await callTool('wait_for_run')).toMatchObject({ result: 'ended', tasks_done: 3 });
  await callTool('land_run');
  expect(readFileSync(join(project.path, `${task}.txt`), 'utf8')).toBe(`${task}\n`);
  expect(protocolErrors).toEqual([]);
});
