import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createHome } from '../../platform/home/create.ts';
import { releaseDiskReserve } from '../../platform/home/disk.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { getServiceFiles, WORKER_FILE } from '../../platform/home/service-files.ts';
import { readCommandLine } from '../../platform/process/identity.ts';
import { findLockHolder, type LockHolder, withLock } from '../../platform/process/mutex.ts';
import { pollUntil } from '../../platform/process/poll.ts';
import { terminateProcess } from '../../platform/process/terminate.ts';
import { killOrphanedServer } from '../../platform/temporal/orphan.ts';
import { computeBuildHash } from './build.ts';
import { findUnresponsiveProcess } from './health.ts';
import { parseServiceInfo, readServiceInfo, type ServiceInfo } from './info.ts';
import { launchService, type ServiceCaller, START_TIMEOUT_MS } from './launch.ts';
import { createHomeLockedError } from './lock.ts';

// A process requires its own build only once. Otherwise followers of two builds would keep replacing each other's
// service.
const checkedBuilds = new Set<string>();

/** Returns once the service is ready, having started it or replaced one of another build if need be. */
export async function ensureService(caller: ServiceCaller, entry = WORKER_FILE): Promise<ServiceInfo> {
  const { home, env, onProgress } = caller;
  const checkKey = `${home.root}\0${entry}`;
  const build = checkedBuilds.has(checkKey) ? undefined : computeBuildHash(entry);
  const matchesBuild = (info?: ServiceInfo): info is ServiceInfo =>
    info !== undefined && (!build || info.build === build);

  const startService = async () => {
    clearStopMarker(home);
    const running = await waitForPendingStartup(home, onProgress);
    if (matchesBuild(running)) return running;
    if (!env.TEMPORAL_ADDRESS) {
      // Downloaded here rather than in the service, so that the user sees the progress.
      const { ensureTemporal } = await import('../../platform/temporal/binary.ts');
      await ensureTemporal(onProgress, env);
    }
    if (running) onProgress?.('Restarting the service, which runs another build of codearmy. Agents keep working.');
    await terminateWorker(home);
    const { startAsUnit } = await import('./unit.ts');
    return (await startAsUnit(caller, entry)) ?? launchService(caller, entry);
  };

  const running = await readServiceInfo(home);
  // The service itself calls this for another host's command, and could not start its own replacement.
  if (running?.pid === process.pid) return running;
  const isUsable = matchesBuild(running) && !wasStoppedByUser(home) && !(await findUnresponsiveProcess(home, 1));
  const info = isUsable ? running : await withLifecycleLock(home, startService);
  checkedBuilds.add(checkKey);
  return info;
}

/** Stops the worker and its Temporal server, but no agent. Returns whether either was running. */
export async function stopService(home: HomePaths): Promise<boolean> {
  if (!existsSync(home.service)) return false;
  return withLifecycleLock(home, async () => {
    await findLocalHolder(home);
    writeFileSync(getServiceFiles(home).stopped, '');
    const hadWorker = await terminateWorker(home);
    return (await killOrphanedServer(home)) || hadWorker;
  });
}

/** True from `stopService` until the next `ensureService`. */
export const wasStoppedByUser = (home: HomePaths): boolean => existsSync(getServiceFiles(home).stopped);

export const clearStopMarker = (home: HomePaths): void => rmSync(getServiceFiles(home).stopped, { force: true });

function withLifecycleLock<T>(home: HomePaths, work: () => Promise<T>): Promise<T> {
  createHome(home);
  releaseDiskReserve(home);
  return withLock(getServiceFiles(home).lifecycleLock, work);
}

/** Waits for a service that is starting, and kills one that is unresponsive. */
async function waitForPendingStartup(
  home: HomePaths,
  onProgress: ServiceCaller['onProgress'],
): Promise<ServiceInfo | undefined> {
  await pollUntil(async () => {
    await killIfUnresponsive(home, onProgress);
    const holder = await findLocalHolder(home);
    return !holder || parseServiceInfo(holder);
  }, START_TIMEOUT_MS);
  return readServiceInfo(home);
}

/** The next service kills the orphaned Temporal server. */
async function killIfUnresponsive(home: HomePaths, onProgress: ServiceCaller['onProgress']): Promise<void> {
  const unresponsive = await findUnresponsiveProcess(home);
  // It may have been replaced during the probes.
  if (!unresponsive || (await findLocalHolder(home))?.pid !== unresponsive.servicePid) return;
  await assertIsService(home, unresponsive.servicePid);
  onProgress?.(`${unresponsive.description} does not respond, so it is being replaced. Agents keep working.`);
  await terminateProcess(unresponsive.servicePid, 'SIGKILL');
}

/** The lock's socket proves that its holder is alive, but `pid` may belong to another pid namespace. */
async function assertIsService(home: HomePaths, pid: number): Promise<void> {
  if (/\bworker\b/.test((await readCommandLine(pid)) ?? '')) return;
  throw new Error(
    `The service of ${home.root} does not respond, and is not process ${pid} here. End it where it runs.`,
  );
}

async function terminateWorker(home: HomePaths): Promise<boolean> {
  const holder = await findLocalHolder(home);
  if (holder && !(await terminateProcess(holder.pid, 'SIGTERM'))) await terminateProcess(holder.pid, 'SIGKILL');
  return holder !== undefined;
}

async function findLocalHolder(home: HomePaths): Promise<LockHolder | undefined> {
  const holder = await findLockHolder(getServiceFiles(home).serviceLock);
  if (holder && !holder.local) throw createHomeLockedError(home, holder);
  return holder;
}
