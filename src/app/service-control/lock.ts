import { InputError } from '../../lib/errors.ts';
import { createHome } from '../../platform/home/create.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { getServiceFiles, WORKER_FILE } from '../../platform/home/service-files.ts';
import { rotateLog } from '../../platform/process/log.ts';
import { getLogger } from '../../platform/process/logger.ts';
import { LEASE_SECONDS, type LockHolder, tryLock } from '../../platform/process/mutex.ts';
import { computeBuildHash } from './build.ts';
import type { ServiceInfo } from './info.ts';

const LOG_ROTATION_INTERVAL_MS = 10_000;

interface HomeLock {
  /** Declares the service ready. Call it again when the server's pid changes. */
  announce(info: Pick<ServiceInfo, 'server_pid' | 'address' | 'ui' | 'namespace'>): void;
  release(): void;
}

/** Makes this process the home's one service. It is sent SIGTERM if the home is later deleted or taken over. */
export async function lockHome(home: HomePaths): Promise<HomeLock> {
  createHome(home);
  const { serviceLock, log } = getServiceFiles(home);
  const attempt = await tryLock(serviceLock, () => {
    getLogger().warn(`Stopping: ${home.root} was deleted, or another service has taken it over.`);
    process.kill(process.pid, 'SIGTERM');
  });
  if ('holder' in attempt) throw createHomeLockedError(home, attempt.holder);

  const build = computeBuildHash(WORKER_FILE);
  const rotationTimer = setInterval(rotateLog, LOG_ROTATION_INTERVAL_MS, log).unref();
  return {
    announce: (info) => attempt.lock.publish({ ...info, build }),
    release() {
      clearInterval(rotationTimer);
      attempt.lock.release();
    },
  };
}

export function createHomeLockedError(home: HomePaths, { local, pid, host }: LockHolder): InputError {
  return new InputError(
    local
      ? `Process ${pid} already serves ${home.root}. Stop it with \`codearmy down\`.`
      : `The host ${host} serves ${home.root}. Work there, run \`codearmy down\` there, or set CODEARMY_HOME to ` +
          `another directory. If its service has ended, the home is free within ${LEASE_SECONDS} seconds.`,
  );
}
