import type { NativeConnection } from '@temporalio/worker';
import { getErrorMessage } from '../../lib/errors.ts';
import type { HomePaths } from '../home/paths.ts';
import { pollUntil } from '../process/poll.ts';
import { isListening, LOOPBACK, type Ports } from './ports.ts';
import { registerSearchAttributes } from './search.ts';
import { getMarkerNamespace, type ServerProcess } from './server-process.ts';

export const NAMESPACE = 'default';
const RETENTION_SECONDS = 90 * 24 * 3600;
const TIMEOUT_MS = 60_000;

/** Connects once the newly spawned `server` is ready. Otherwise kills it, and throws an error with its output. */
export async function connectWhenReady(home: HomePaths, server: ServerProcess, ports: Ports) {
  const { NativeConnection } = await import('./sdk.ts');
  let lastError = 'it opened no port';
  const tryConnect = async () => {
    if (!(await isListening(ports.grpc)) || !(await isListening(ports.ui))) return undefined;
    let connection: NativeConnection | undefined;
    try {
      connection = await NativeConnection.connect({ address: `${LOOPBACK}:${ports.grpc}` });
      await configureNamespace(home, connection);
      return connection;
    } catch (error) {
      lastError = getErrorMessage(error);
      await connection?.close();
      return undefined;
    }
  };

  // Calls to a server that has exited, or to another program on its port, can take a long time to fail.
  const ready = pollUntil(async () => (server.hasEnded() ? 'ended' : tryConnect()), TIMEOUT_MS);
  const outcome = await Promise.race([ready, server.ended]);
  if (typeof outcome === 'object') return outcome;
  const output = await server.kill();
  throw new Error(`Temporal's server did not start: ${outcome ? output : `${lastError}\n${output}`}`);
}

async function configureNamespace(home: HomePaths, connection: NativeConnection): Promise<void> {
  const service = connection.workflowService;
  await service.describeNamespace({ namespace: getMarkerNamespace(home) });
  const { config } = await service.describeNamespace({ namespace: NAMESPACE });
  if (Number(config?.workflowExecutionRetentionTtl?.seconds) !== RETENTION_SECONDS) {
    const { msToTs } = await import('@temporalio/common');
    const workflowExecutionRetentionTtl = msToTs(RETENTION_SECONDS * 1000);
    await service.updateNamespace({ namespace: NAMESPACE, config: { workflowExecutionRetentionTtl } });
  }
  if (!(await registerSearchAttributes(connection, NAMESPACE))) throw new Error('it rejected the search attributes');
}
