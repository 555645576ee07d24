import { rmSync } from 'node:fs';
import { beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { readServiceInfo } from '../../../src/app/service-control/info.ts';
import { ensureService, stopService, wasStoppedByUser } from '../../../src/app/service-control/lifecycle.ts';
import { readCommandLine } from '../../../src/platform/process/identity.ts';
import { buildWorker, createServiceHome, useTemporalBinary, waitUntil } from '../../service/support.ts';

const { env } = process;
let entry: string;
beforeAll(async () => {
  entry = await buildWorker();
});
beforeEach(useTemporalBinary);

const checkAlive = async (...pids) => (await Promise.all(pids.map(readCommandLine))).map(Boolean);

test('twenty callers get one service, which stays down from a stop until the next call', async () => {
  const home = createServiceHome();
  const infos = await Promise.all(Array.from({ length: 20 }, () => ensureService({ home, env }, entry)));
  expect(new Set(infos.map(({ pid }) => pid)).size).toBe(1);
  const [{ pid, server_pid, ui }] = infos;
  expect(await checkAlive(pid, server_pid)).toEqual([true, true]);

  expect(await stopService(home)).toBe(true);
  expect(await checkAlive(pid, server_pid)).toEqual([false, false]);
  expect(await stopService(home)).toBe(false);
  expect(wasStoppedByUser(home)).toBe(true);

  expect(await ensureService({ home, env }, entry)).toMatchObject({ ui });
  expect(wasStoppedByUser(home)).toBe(false);
});

test('the server of a killed service is killed by the next service, which keeps the ports, and by a stop', async () => {
  const home = createServiceHome();
  const first = await ensureService({ home, env }, entry);
  process.kill(first.pid, 'SIGKILL');
  const second = await ensureService({ home, env }, entry);
  expect(second).toMatchObject({ address: first.address, ui: first.ui });
  expect(await checkAlive(first.server_pid, second.pid, second.server_pid)).toEqual([false, true, true]);

  process.kill(second.pid, 'SIGKILL');
  expect(await stopService(home)).toBe(true);
  expect(await checkAlive(second.server_pid)).toEqual([false]);
});

test('another build replaces the service, and the first does not replace it again', async () => {
  const home = createServiceHome();
  const first = await ensureService({ home, env }, entry);
  expect(await ensureService({ home, env }, await buildWorker())).toEqual(first);
  const second = await ensureService({ home, env }, await buildWorker('two'));
  expect(await checkAlive(first.pid, first.server_pid, second.pid)).toEqual([false, false, true]);
  expect(await ensureService({ home, env }, entry)).toEqual(second);
});

test('a failed start reports its cause', async () => {
  const { address } = await ensureService({ home: createServiceHome(), env }, entry);
  vi.stubEnv('TEMPORAL_ADDRESS', address);
  vi.stubEnv('TEMPORAL_NAMESPACE', 'missing');
  await expect(ensureService({ home: createServiceHome(), env }, entry)).rejects.toThrow(
    /Cannot use the Temporal server.*missing/,
  );
});

test('a suspended service keeps its lock, and one whose home is deleted exits with its server', async () => {
  const home = createServiceHome();
  const info = await ensureService({ home, env }, entry);
  process.kill(info.pid, 'SIGSTOP');
  expect(await readServiceInfo(home).finally(() => process.kill(info.pid, 'SIGCONT'))).toEqual(info);
  rmSync(home.root, { recursive: true });
  await waitUntil(async () => expect(await checkAlive(info.pid, info.server_pid)).toEqual([false, false]));
});
