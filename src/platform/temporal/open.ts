import type { Client } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import type { HomePaths } from '../home/paths.ts';
import type { Backend } from './backend.ts';
import { createPayloadCodec } from './codec.ts';
import { startEmbeddedServer } from './embedded-server.ts';
import { getHomeKey } from './key.ts';
import { getTaskQueue } from './names.ts';
import { deriveSharedKey } from './shared-key.ts';

export interface Temporal extends Omit<Backend, 'stop'> {
  client: Client;
  taskQueue: string;
  dataConverter: DataConverter;
  close(): Promise<void>;
}

interface OpenOptions {
  /**
   * Called after the embedded server restarts, possibly with an empty database. If it throws, the server restarts
   * again.
   */
  onRestart(): unknown;
}

/**
 * Connects to TEMPORAL_ADDRESS, or else starts an embedded server. Call it before importing the SDK, so that the server
 * starts while the SDK loads.
 */
export async function openTemporal(home: HomePaths, { onRestart }: OpenOptions): Promise<Temporal> {
  const dataConverter = { payloadCodecs: [createPayloadCodec(deriveSharedKey('sign') ?? getHomeKey(home))] };
  const address = process.env.TEMPORAL_ADDRESS;
  const { stop, ...backend } = address
    ? await (await import('./external-server.ts')).connectToExternalServer(address)
    : await startEmbeddedServer(home, onRestart);
  const { connection, namespace } = backend;
  const { Client } = await import('./sdk.ts');
  return {
    ...backend,
    client: new Client({ connection, namespace, dataConverter }),
    taskQueue: getTaskQueue(home),
    dataConverter,
    async close() {
      // Fails while a worker still uses the connection, which then closes when the process exits.
      await connection.close().catch(() => {});
      await stop();
    },
  };
}
