import { loadClientConnectConfig } from '@temporalio/envconfig';
import { isLoopbackHostname } from '../../lib/address.ts';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import type { Backend } from './backend.ts';
import { NativeConnection } from './sdk.ts';
import { registerSearchAttributes } from './search.ts';

const UI_PORT_OFFSET = 1000;

/** Connects to the server at `address`, with the namespace, TLS and API key that Temporal's own tools would use. */
export async function connectToExternalServer(address: string): Promise<Backend> {
  let connection: NativeConnection | undefined;
  try {
    const { connectionOptions, namespace: configured } = loadClientConnectConfig();
    const namespace = configured || 'default';
    connection = await NativeConnection.connect(connectionOptions);
    await connection.workflowService.describeNamespace({ namespace });
    const searchable = await registerSearchAttributes(connection, namespace);
    return {
      connection,
      namespace,
      address,
      ui: getWebUiUrl(address),
      searchable,
      serverPid: () => null,
      async stop() {},
    };
  } catch (error) {
    await connection?.close();
    throw new InputError(
      `Cannot use the Temporal server at ${address}: ${getErrorMessage(error)}\nCheck that it runs, and check ` +
        'TEMPORAL_NAMESPACE, TEMPORAL_TLS and TEMPORAL_API_KEY. Without TEMPORAL_ADDRESS, codearmy runs a server of its own.',
    );
  }
}

export function getWebUiUrl(address: string): string | null {
  if (process.env.CODEARMY_TEMPORAL_UI) return process.env.CODEARMY_TEMPORAL_UI.replace(/\/+$/, '');
  const [, host = '', port = '7233'] = /^(.*?)(?::(\d+))?$/.exec(address) ?? [];
  if (/\.(tmprl\.cloud|api\.temporal\.io)$/.test(host)) return 'https://cloud.temporal.io';
  return isLoopbackHostname(host) ? `http://${host}:${Number(port) + UI_PORT_OFFSET}` : null;
}
