import { connect, type NetConnectOpts } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorCode } from '../../lib/errors.ts';
import { withShortPath } from './liveness-socket.ts';
import { spawnDirectly } from './spawn.ts';

const PROBE_TIMEOUT_MS = 1000;
// Limits count probes instead of elapsed time, so that a system suspend counts as at most one probe.
const MAX_PROBES_IF_STOPPED = 3;
const MAX_PROBES = 45;
/** A gRPC server answers this, and a TLS server rejects it. */
const HTTP2_PREFACE = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n';

/** Resolves to false only if nothing answers in `PROBE_TIMEOUT_MS`. A refused connection is an answer. */
export type Probe = () => Promise<boolean>;

export const createLivenessProbe =
  (path: string): Probe =>
  () =>
    withShortPath(path, (shortPath) => probeSocket({ path: shortPath }));

/** `address` is `host:port`. */
export function createServerProbe(address: string): Probe {
  const [, host = address, port = '7233'] = /^\[?(.*?)\]?:(\d+)$/.exec(address) ?? [];
  return () => probeSocket({ host, port: Number(port) }, HTTP2_PREFACE);
}

/**
 * Whether `maxProbes` consecutive probes time out, or `MAX_PROBES_IF_STOPPED` while `ps` shows `pid` as stopped.
 * Returns at the first response. `pid` is null for an external process.
 */
export async function isUnresponsive(pid: number | null, probe: Probe, maxProbes = MAX_PROBES): Promise<boolean> {
  let stoppedCount = 0;
  for (let probeCount = 0; probeCount < maxProbes && stoppedCount < MAX_PROBES_IF_STOPPED; probeCount++) {
    if (await probe()) return false;
    stoppedCount = pid && (await isStopped(pid)) ? stoppedCount + 1 : 0;
  }
  return true;
}

async function isStopped(pid: number): Promise<boolean> {
  const command = ['ps', '-o', 'stat=', '-p', String(pid)];
  const exited = await spawnDirectly({ command, cwd: '/', env: { PATH: `/bin:/usr/bin:${process.env.PATH}` } }).catch(
    () => undefined,
  );
  return exited?.stdout.trim().startsWith('T') ?? false;
}

function probeSocket(target: NetConnectOpts, request?: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(target);
    const finishProbe = (isAnswered: boolean) => {
      socket.destroy();
      resolve(isAnswered);
    };
    if (request) socket.write(request);
    socket
      // If this process was blocked, the answer may be waiting already: it is read before `setImmediate` runs.
      .setTimeout(PROBE_TIMEOUT_MS, () => setImmediate(finishProbe, false))
      .on('data', () => finishProbe(true))
      .on('end', () => finishProbe(true))
      // EAGAIN: the listener's backlog is full.
      .on('error', (error) =>
        getErrorCode(error) === 'EAGAIN' ? sleep(PROBE_TIMEOUT_MS, false).then(finishProbe) : finishProbe(true),
      );
  });
}
