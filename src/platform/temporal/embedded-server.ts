import { setTimeout as sleep } from 'node:timers/promises';
import type { HomePaths } from '../home/paths.ts';
import { getLogger } from '../process/logger.ts';
import type { Backend } from './backend.ts';
import { ensureTemporal } from './binary.ts';
import { quarantineDatabase, UNUSABLE_DATABASE } from './database.ts';
import { killOrphanedServer } from './orphan.ts';
import { choosePorts, LOOPBACK } from './ports.ts';
import { spawnServer } from './server-process.ts';
import { connectWhenReady, NAMESPACE } from './server-start.ts';

const PORT_IN_USE = /address already in use/;
const MAX_ATTEMPTS = 5;
const MAX_BACKOFF_MS = 30_000;

/** Starts a dev server for `home`, and restarts it on exit until `stop`. The caller must hold the service lock. */
export async function startEmbeddedServer(home: HomePaths, onRestart: () => unknown): Promise<Backend> {
  const logProgress = (message: string) => getLogger().info(message);
  const [binary] = await Promise.all([ensureTemporal(logProgress), killOrphanedServer(home)]);
  let { server, ports, connection } = await startInitialServer(home, binary);
  let isStopped = false;

  async function restartOnExit(): Promise<void> {
    for (let failureCount = 0; ; failureCount++) {
      const startedAt = performance.now();
      const output = await server.ended;
      if (isStopped) return;
      getLogger().warn({ error: output }, 'The Temporal server exited, and will be restarted');
      if (performance.now() - startedAt > MAX_BACKOFF_MS) failureCount = 0;
      // The worker's connection is bound to the port, so changing ports requires a restart of the service.
      if (failureCount >= MAX_ATTEMPTS && PORT_IN_USE.test(output))
        throw new Error(`Another program is listening on Temporal's port ${ports.grpc} or ${ports.ui}.`);
      if (UNUSABLE_DATABASE.test(output)) quarantineDatabase(home);
      await sleep(Math.min(100 * 2 ** failureCount, MAX_BACKOFF_MS));
      if (isStopped) return;
      server = spawnServer(home, binary, ports);
      const probe = await connectWhenReady(home, server, ports).catch(() => undefined);
      await probe?.close();
      if (probe && !isStopped) await notifyRestart();
    }
  }

  async function notifyRestart(): Promise<void> {
    try {
      await onRestart();
    } catch (error) {
      // Runs may be left without a workflow. Killing the server retries the recovery after the backoff.
      getLogger().error({ error }, 'Cannot recover runs after the restart of the Temporal server');
      await server.kill();
    }
  }

  void restartOnExit();
  return {
    connection,
    namespace: NAMESPACE,
    address: `${LOOPBACK}:${ports.grpc}`,
    ui: `http://${LOOPBACK}:${ports.ui}`,
    searchable: true,
    serverPid: () => server.pid,
    async stop() {
      isStopped = true;
      await server.kill();
    },
  };
}

async function startInitialServer(home: HomePaths, binary: string) {
  for (let attempt = 1; ; attempt++) {
    const ports = await choosePorts(home);
    const server = spawnServer(home, binary, ports);
    try {
      return { server, ports, connection: await connectWhenReady(home, server, ports) };
    } catch (error) {
      const output = await server.kill();
      const isDatabaseUnusable = UNUSABLE_DATABASE.test(output);
      if (attempt === MAX_ATTEMPTS || !(isDatabaseUnusable || PORT_IN_USE.test(output))) throw error;
      if (isDatabaseUnusable) quarantineDatabase(home);
    }
  }
}
