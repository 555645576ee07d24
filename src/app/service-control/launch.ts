import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { InputError } from '../../lib/errors.ts';
import { getFileSize } from '../../platform/fs/files.ts';
import { getServiceFiles } from '../../platform/home/service-files.ts';
import { readLogSince, rotateLog } from '../../platform/process/log.ts';
import { findLockHolder } from '../../platform/process/mutex.ts';
import { pollUntil } from '../../platform/process/poll.ts';
import type { CallerContext } from '../context.ts';
import { parseServiceInfo, type ServiceInfo } from './info.ts';

export const START_TIMEOUT_MS = 120_000;
/** On a large machine glibc would keep a memory pool for each thread. */
export const LOW_MEMORY_ENV = { MALLOC_ARENA_MAX: '2' };
/** Polling competes with the starting service for CPU. */
const POLL_INTERVAL_MS = 50;
const MAX_LAUNCH_ATTEMPTS = 5;

/** A service that is started for this caller gets its `env`. */
export type ServiceCaller = Pick<CallerContext, 'home' | 'env' | 'onProgress'>;

/** Starts the service in the background and waits until it, or a concurrently started one, is ready. */
export async function launchService(caller: ServiceCaller, entry: string): Promise<ServiceInfo> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await launchOnce(caller, entry);
    } catch (error) {
      if (!(error instanceof CrashError) || attempt === MAX_LAUNCH_ATTEMPTS) throw error;
    }
  }
}

/** The service or its Temporal server exited during startup, possibly because it was killed. */
class CrashError extends Error {}

async function launchOnce({ home, env }: ServiceCaller, entry: string): Promise<ServiceInfo> {
  const { log, serviceLock } = getServiceFiles(home);
  rotateLog(log);
  const offset = getFileSize(log);
  const logDescriptor = openSync(log, 'a', 0o600);
  const child = spawn(process.execPath, [entry], {
    cwd: home.root,
    env: { ...LOW_MEMORY_ENV, ...env, CODEARMY_HOME: home.root },
    detached: true,
    stdio: ['ignore', logDescriptor, logDescriptor],
  });
  closeSync(logDescriptor);
  child.unref();
  await once(child, 'spawn');

  const formatFailure = (reason: string) => `The service ${reason}.\n${readLogSince(log, offset)}\nIts log is ${log}`;
  const readInfo = async () => {
    const exitStatus = child.signalCode ?? child.exitCode;
    const holder = await findLockHolder(serviceLock);
    if (exitStatus !== null && !holder?.local)
      throw new (exitStatus === 2 ? InputError : CrashError)(formatFailure(`could not start (exit ${exitStatus})`));
    return parseServiceInfo(holder);
  };
  const info = await pollUntil(readInfo, START_TIMEOUT_MS, POLL_INTERVAL_MS);
  if (!info) throw new Error(formatFailure('is still not ready; `codearmy down` stops it'));
  return info;
}
