// An inter-process lock that is released as soon as its holder exits.
//
// The lock is a directory that contains one claim file and its liveness socket. It is acquired by renaming a staging
// directory onto it, which succeeds only if it is empty. File names are unique per claim, so deleting a stale claim can
// never delete a live one.
import { randomBytes } from 'node:crypto';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, stat, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { getErrorCode } from '../../lib/errors.ts';
import { isSocketAlive, listenOnLivenessSocket } from './liveness-socket.ts';
import { createLivenessProbe, isUnresponsive } from './responsiveness.ts';

/**
 * A liveness socket is unreachable from another host, so there a claim is valid for this long after its last renewal.
 */
export const LEASE_SECONDS = 30;
const RENEW_INTERVAL_MS = 5000;

const Claim = z.object({ pid: z.int().positive(), host: z.string(), note: z.unknown().optional() });
export type LockHolder = z.infer<typeof Claim> & { local: boolean; socket: string };

interface Lock {
  /** Stores `note` in the claim file, where other processes read it as `LockHolder.note`. */
  publish(note: unknown): void;
  release(): void;
}

export async function tryLock(dir: string, onLost?: () => void): Promise<{ lock: Lock } | { holder: LockHolder }> {
  for (;;) {
    const names = await listLockFiles(dir);
    const holder = await findLiveHolder(dir, names);
    if (holder) return { holder };
    await Promise.all(names.map((name) => rm(join(dir, name), { force: true })));
    const lock = await tryAcquire(dir, onLost);
    if (lock) return { lock };
  }
}

/** Runs `work` under the lock `dir`. `onContention` is called on each failed attempt to acquire it, and may throw. */
export async function withLock<T>(
  dir: string,
  work: () => Promise<T>,
  onContention?: (holder: LockHolder) => void,
): Promise<T> {
  for (;;) {
    const attempt = await tryLock(dir);
    if ('lock' in attempt) return work().finally(attempt.lock.release);
    onContention?.(attempt.holder);
    const { local, pid, socket } = attempt.holder;
    if (local && (await isUnresponsive(pid, createLivenessProbe(socket))))
      throw new Error(`Process ${pid} holds the lock ${dir} and is suspended or hung. End it with: kill -9 ${pid}`);
    await sleep(50);
  }
}

export const findLockHolder = async (dir: string): Promise<LockHolder | undefined> =>
  findLiveHolder(dir, await listLockFiles(dir));

async function findLiveHolder(dir: string, names: string[]): Promise<LockHolder | undefined> {
  for (const name of names.filter((name) => name.endsWith('.json'))) {
    const file = join(dir, name);
    const found = await readClaim(file);
    if (!found) continue;
    const { renewedAt, ...claim } = found;
    const socket = file.replace(/json$/, 'sock');
    if (await isSocketAlive(socket)) return { ...claim, socket, local: true };
    const isLeaseValid = Math.abs(Date.now() - renewedAt) < LEASE_SECONDS * 1000;
    if (claim.host !== hostname() && isLeaseValid) return { ...claim, socket, local: false };
  }
  return undefined;
}

async function readClaim(file: string) {
  try {
    return { ...Claim.parse(JSON.parse(await readFile(file, 'utf8'))), renewedAt: (await stat(file)).mtimeMs };
  } catch (error) {
    // The lock was released after the listing, or the file was truncated by a power failure.
    if (isMissingFileError(error) || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

async function tryAcquire(dir: string, onLost?: () => void): Promise<Lock | undefined> {
  const id = randomBytes(6).toString('hex');
  const stagingDir = `${dir}.${id}`;
  const file = join(dir, `${id}.json`);
  const writeClaim = (directory: string, note?: unknown) => {
    writeFileSync(join(directory, `${id}.new`), JSON.stringify({ pid: process.pid, host: hostname(), note }));
    renameSync(join(directory, `${id}.new`), join(directory, `${id}.json`));
  };

  await mkdir(stagingDir, { recursive: true });
  const livenessServer = await listenOnLivenessSocket(join(stagingDir, `${id}.sock`));
  try {
    writeClaim(stagingDir);
    await rename(stagingDir, dir);
  } catch (error) {
    livenessServer.close();
    await rm(stagingDir, { recursive: true });
    if (getErrorCode(error) === 'ENOTEMPTY' || getErrorCode(error) === 'EEXIST') return undefined;
    throw error;
  }

  const renewLease = () =>
    utimes(file, new Date(), new Date()).catch((error) => isMissingFileError(error) && onLost?.());
  const renewalTimer = setInterval(renewLease, RENEW_INTERVAL_MS).unref();
  return {
    publish: (note) => writeClaim(dir, note),
    release() {
      clearInterval(renewalTimer);
      livenessServer.close();
      for (const name of [`${id}.json`, `${id}.sock`]) rmSync(join(dir, name), { force: true });
    },
  };
}

const listLockFiles = (dir: string): Promise<string[]> =>
  readdir(dir).catch((error) => (isMissingFileError(error) ? [] : Promise.reject(error)));

const isMissingFileError = (error: unknown) => getErrorCode(error) === 'ENOENT' || getErrorCode(error) === 'ESTALE';
