import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { deriveCredentials } from '../../src/api/http/credentials.ts';
import { createDashboardServer } from '../../src/api/http/server.ts';
import { readJsonIfExists, writeJson } from '../../src/platform/fs/json-file.ts';
import { getHomePaths } from '../../src/platform/home/paths.ts';
import { DashboardEndpoint, getDashboardFiles } from '../../src/store/dashboard.ts';

const SESSION = { id: '1', startedAt: 0, user: 'user', cwd: '/', env: {}, host: '127.0.0.1', port: 0 };

/** Starts the server after another one has listened on its previous port, and `actOnPort` has run. */
async function restartServer(actOnPort) {
  const home = getHomePaths(mkdtempSync(join(tmpdir(), 'api-')));
  const other = createServer();
  onTestFinished(() => {
    other.close();
    rmSync(home.root, { recursive: true });
  });
  await once(other.listen(0, SESSION.host), 'listening');
  const previous = { ...deriveCredentials('key', 'nonce'), sessionId: '1', port: other.address().port };
  const { endpoint } = getDashboardFiles(home);
  await writeJson(endpoint, previous);
  await actOnPort(other, previous.port);
  await createDashboardServer(home).applySession(SESSION);
  const current = readJsonIfExists(endpoint, DashboardEndpoint);
  return ['port', 'reconnectKey', 'token'].filter((key) => current[key] === previous[key]);
}

describe('a restart', () => {
  test('keeps the port and the key, but not the token', async () => {
    expect(await restartServer((other) => other.close())).toEqual(['port', 'reconnectKey']);
  });

  test('keeps nothing if another server listens on the port', async () => {
    expect(await restartServer(() => {})).toEqual([]);
  });

  test('keeps nothing if another server has stopped listening and kept a connection', async () => {
    const keepConnection = async (other, port) => {
      const client = connect(port, SESSION.host);
      onTestFinished(() => void client.destroy());
      await once(other, 'connection');
      other.close();
    };
    expect(await restartServer(keepConnection)).toEqual([]);
  });
});
