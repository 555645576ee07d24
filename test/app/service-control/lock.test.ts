import { mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { readServiceInfo } from '../../../src/app/service-control/info.ts';
import { ensureService, stopService } from '../../../src/app/service-control/lifecycle.ts';
import { lockHome } from '../../../src/app/service-control/lock.ts';
import { getServiceFiles } from '../../../src/platform/home/service-files.ts';
import { rotateLog } from '../../../src/platform/process/log.ts';
import { createHomeWithSpecialCharacters, createTempDirectory } from '../../service/support.ts';

// The source tree has no service bundle to hash.
vi.mock('../../../src/app/service-control/build.ts', () => ({ computeBuildHash: () => 'build' }));

const announcement = { server_pid: null, address: 'here:1', ui: null, namespace: 'default' };

function writeStaleClaim(home, text) {
  mkdirSync(getServiceFiles(home).serviceLock, { recursive: true });
  const file = join(getServiceFiles(home).serviceLock, 'left.json');
  writeFileSync(file, text);
  return file;
}

test.each([
  ['whose pid now belongs to another process', JSON.stringify({ pid: process.pid, host: hostname() })],
  ['that a power cut left empty', ''],
])('exactly one of many starters takes over a claim %s', async (_, claim) => {
  const home = createHomeWithSpecialCharacters();
  writeStaleClaim(home, claim);
  const attempts = await Promise.allSettled(Array.from({ length: 30 }, () => lockHome(home)));
  const winners = attempts.filter(({ status }) => status === 'fulfilled');
  expect(winners).toHaveLength(1);
  for (const { reason } of attempts.filter(({ reason }) => reason)) expect(reason.message).toMatch(/already serves/);
  winners[0].value.release();
});

test('a service is visible only between its announcement and its release', async () => {
  const home = createHomeWithSpecialCharacters();
  expect(await readServiceInfo(home)).toBeUndefined();
  const lock = await lockHome(home);
  expect(await readServiceInfo(home)).toBeUndefined();
  lock.announce(announcement);
  expect(await readServiceInfo(home)).toMatchObject({ ...announcement, pid: process.pid, host: hostname() });
  lock.release();
  expect(await readServiceInfo(home)).toBeUndefined();
});

test('a home is refused while another host serves it, and free once its lease has expired', async () => {
  const home = createHomeWithSpecialCharacters();
  const claim = writeStaleClaim(home, JSON.stringify({ pid: 4242, host: 'login2' }));
  for (const action of [lockHome, () => ensureService({ home, env: {} }), stopService]) {
    await expect(action(home)).rejects.toThrow(/login2.*codearmy down.*CODEARMY_HOME/);
  }
  const aMinuteAgo = new Date(Date.now() - 60_000);
  utimesSync(claim, aMinuteAgo, aMinuteAgo);
  (await lockHome(home)).release();
});

test('an existing home is made inaccessible to other users', async () => {
  const home = createHomeWithSpecialCharacters();
  mkdirSync(home.root, { mode: 0o755 });
  (await lockHome(home)).release();
  for (const dir of [home.root, home.secrets, home.inbox]) expect(statSync(dir).mode & 0o777).toBe(0o700);
});

test('a large log is rotated into one older file', () => {
  const log = join(createTempDirectory(), 'log');
  writeFileSync(log, 'small');
  rotateLog(log);
  expect(readFileSync(log, 'utf8')).toBe('small');
  writeFileSync(log, Buffer.alloc(6_000_000));
  rotateLog(log);
  expect([statSync(log).size, statSync(`${log}.1`).size]).toEqual([0, 6_000_000]);
});
