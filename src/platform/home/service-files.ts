import { hash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { HomePaths } from './paths.ts';

/** The service's entry point. The build output is flat, so it is in the same directory as every chunk. */
export const WORKER_FILE = fileURLToPath(new URL('worker.js', import.meta.url));

export const getServiceFiles = (home: HomePaths) => ({
  /** The lock that the service holds for its lifetime. */
  serviceLock: join(home.service, 'serving'),
  /** The lock that a command holds while it starts or stops the service. */
  lifecycleLock: join(home.service, 'switching'),
  /** The IPC socket of a service that runs with multiple hosts. */
  ipcSocket: join(home.service, 'desk'),
  stopped: join(home.service, 'stopped'),
  log: join(home.service, 'service.log'),
  ports: join(home.service, 'ports.json'),
  serverPid: join(home.service, 'server.pid'),
});

/** Distinguishes `home` from the other homes on this machine, including copies of it. */
export const getHomeId = (home: HomePaths): string => hash('sha256', realpathSync(home.root)).slice(0, 12);
