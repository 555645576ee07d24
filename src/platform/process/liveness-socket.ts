// A Unix socket as a liveness check. The kernel closes it when its process exits, so a zombie, a reused pid or a reboot
// cannot cause a false positive.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rm, symlink } from 'node:fs/promises';
import { connect, createServer, type Server } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { getErrorCode } from '../../lib/errors.ts';

const MAX_SOCKET_PATH_BYTES = 103;
const PROBE_TIMEOUT_MS = 150;

export function listenOnLivenessSocket(path: string): Promise<Server> {
  return withShortPath(path, async (shortPath) => {
    const server = createServer((socket) => socket.destroy());
    await once(server.listen(shortPath).unref(), 'listening');
    return server;
  });
}

/** Connects to `path` twice, because the socket of a process that is exiting can still accept one connection. */
export const isSocketAlive = (path: string): Promise<boolean> =>
  withShortPath(path, async (shortPath) => (await probeSocket(shortPath)) && probeSocket(shortPath));

function probeSocket(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(path).resume();
    socket
      .setTimeout(PROBE_TIMEOUT_MS, () => socket.destroy())
      .on('error', (error) => resolve(!['ECONNREFUSED', 'ENOENT', 'ENOTSOCK'].includes(getErrorCode(error) ?? '')))
      .on('close', () => resolve(true));
  });
}

export async function withShortPath<T>(path: string, callback: (shortPath: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return callback(path);
  // Not TMPDIR, which may also exceed `MAX_SOCKET_PATH_BYTES`.
  const link = `/tmp/codearmy-${randomBytes(8).toString('hex')}`;
  await symlink(dirname(path), link);
  try {
    return await callback(join(link, basename(path)));
  } finally {
    await rm(link);
  }
}
