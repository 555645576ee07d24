import { afterAll, describe, expect, test } from 'vitest';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  isRunning,
  waitForEdit,
  waitForServiceInfo,
} from './support/faults.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

async function startHungRun() {
  const run = environment.createCampaign({ tasks: [createTask('A')], agent: () => EDIT_AND_HANG });
  await expectExit(run.start(['--detach']));
  await waitForEdit(run, 'A');
  return run;
}

describe('a process that is stopped by SIGSTOP', () => {
  test('is reported by `doctor` and replaced by `abort`, if it is the service', async () => {
    const run = await startHungRun();
    const { pid } = await waitForServiceInfo(environment);
    process.kill(pid, 'SIGSTOP');
    const { checks } = JSON.parse((await environment.runCli(['doctor', '--json'])).stdout);
    expect(checks.find(({ name }) => name === 'temporal')).toMatchObject({
      ok: false,
      detail: expect.stringContaining(`process ${pid}`),
    });
    await expectExit(run.runCommand('abort'));
    expect([(await run.getStatus()).state, findRunProcesses(run), isRunning(pid)]).toEqual(['aborted', [], false]);
  });

  test('is replaced by the service with no command, if it is the server', async () => {
    const run = await startHungRun();
    const { pid, server_pid: serverPid } = await waitForServiceInfo(environment);
    process.kill(serverPid, 'SIGSTOP');
    await expect
      .poll(async () => (await waitForServiceInfo(environment)).server_pid, { timeout: 60_000 })
      .not.toBe(serverPid);
    await expectExit(run.runCommand('abort'));
    expect([(await waitForServiceInfo(environment)).pid, isRunning(serverPid), run.calls.length]).toEqual([
      pid,
      false,
      1,
    ]);
  });

  test('is ended by `down`', async () => {
    await expectExit(environment.runCli(['up']));
    const { pid, server_pid: serverPid } = await waitForServiceInfo(environment);
    for (const item of [pid, serverPid]) process.kill(item, 'SIGSTOP');
    await expectExit(environment.runCli(['down']));
    expect([pid, serverPid].filter(isRunning)).toEqual([]);
  });
});
