import { execa } from 'execa';
import getPort from 'get-port';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  createDeferred,
  expectExit,
  listLandedTasks,
  readControls,
  runWorkflowCommand,
  waitForServiceInfo,
  waitForTemporal,
  waitUntil,
} from './support/faults.ts';

const port = await getPort({ host: '127.0.0.1' });
const environment = await createTestEnvironment({
  TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
  CODEARMY_HISTORY_LIMIT: '10',
});
afterAll(environment.close);

async function startServer() {
  const options = {
    env: { ...environment.env, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
    extendEnv: false,
    reject: false,
  };
  const server = execa(
    'temporal',
    ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', `${port}`],
    options,
  );
  const stop = async () => server.kill('SIGKILL') && server;
  onTestFinished(stop);
  await waitForTemporal(port, options);
  return stop;
}

test("on the user's own server, workflows that continue as new or are lost repeat no agent and lose no control", async () => {
  const stopServer = await startServer();
  const worker = environment.runCli(['worker']);
  expect(await waitForServiceInfo(environment)).toMatchObject({ pid: worker.pid, server_pid: null });
  const { promise, resolve } = createDeferred();
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: { roles: { acceptor: false } },
    agent: () => promise,
  });
  const cli = run.start();
  await waitUntil(() => run.calls.length === 2);

  const getExecutionId = async () =>
    JSON.parse(await runWorkflowCommand(environment, run, 'describe')).workflowExecutionInfo.execution.runId;
  const firstExecutionId = await getExecutionId();
  const messages = ['Note 1', 'Note 2', 'Note 3', 'Note 4', 'Note 5', 'Note 6'];
  await Promise.all(messages.slice(0, 3).map((message) => expectExit(run.runCommand('steer', message))));
  for (const message of messages.slice(3, 5)) await expectExit(run.runCommand('steer', message));
  expect(await getExecutionId()).not.toBe(firstExecutionId);

  // This server has no persistence, so a restart loses the workflow.
  await stopServer();
  const steer = run.runCommand('steer', messages[5]);
  await startServer();
  await expectExit(steer);
  resolve();
  await expectExit(cli);
  expect(
    readControls(run)
      .map(({ message }) => message)
      .sort(),
  ).toEqual(messages);
  expect([run.getCalledRoles().sort(), listLandedTasks(run).sort()]).toEqual([
    ['executor', 'executor', 'reviewer', 'reviewer'],
    ['A', 'B'],
  ]);

  worker.kill('SIGINT');
  await expectExit(worker);
});
