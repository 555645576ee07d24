import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { getErrorMessage } from '../../lib/errors.ts';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { hasConnectionOnPort } from '../../platform/process/connections.ts';
import { DashboardEndpoint, type DashboardSession, getDashboardFiles } from '../../store/dashboard.ts';
import { createApp } from './app.ts';
import { createRandomHex, deriveCredentials } from './credentials.ts';

/** The port and the reconnect key outlive a restart of the service, so that open pages reconnect. */
export function createDashboardServer(home: HomePaths) {
  const endpointFile = getDashboardFiles(home).endpoint;
  const server = createServer();
  const nonce = createRandomHex();

  async function listen(host: string, port: number): Promise<number> {
    // A process that has stopped listening can keep a browser's connection, and would receive the new token on it.
    if (port !== 0 && (await hasConnectionOnPort(port))) throw new Error(`another process uses port ${port}`);
    await once(server.listen(port, host), 'listening');
    return (server.address() as AddressInfo).port;
  }

  async function applySession(session: DashboardSession): Promise<void> {
    const previous = readJsonIfExists(endpointFile, DashboardEndpoint);
    server.close().closeAllConnections();
    const result = await listen(session.host, session.port || (previous?.port ?? 0))
      .catch((error) => (session.port ? Promise.reject(error) : listen(session.host, 0)))
      .then(
        (port) => ({ port }),
        (error) => ({ port: 0, error: getErrorMessage(error) }),
      );
    // A process that has taken the previous port could make open pages derive the token for this nonce.
    const reconnectKey = previous?.port === result.port ? previous.reconnectKey : createRandomHex();
    const credentials = deriveCredentials(reconnectKey, nonce);
    server.removeAllListeners('request').on('request', getRequestListener(createApp(home, session, credentials).fetch));
    await writeJson(endpointFile, { ...result, sessionId: session.id, reconnectKey, token: credentials.token }, 0o600);
  }

  return { applySession };
}
