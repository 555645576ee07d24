import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HomePaths } from '../home/paths.ts';
import { getHomeId, getServiceFiles } from '../home/service-files.ts';
import { createServerProbe, isUnresponsive } from '../process/responsiveness.ts';
import { getDatabaseName, UNUSABLE_DATABASE } from './database.ts';
import { LOOPBACK, type Ports } from './ports.ts';

export interface ServerProcess {
  pid: number;
  /** Resolves to the tail of stderr when the server has exited. */
  ended: Promise<string>;
  hasEnded(): boolean;
  kill(): Promise<string>;
}

const MAX_OUTPUT_LENGTH = 8000;
const PROBE_INTERVAL_MS = 5000;

// With the defaults, an activity costs 100 ms and the shortest timer a second.
const DYNAMIC_CONFIG = {
  'system.enableActivityEagerExecution': true,
  'history.transferProcessorMaxPollRPS': 1000,
  'history.timerProcessorMaxPollRPS': 1000,
  'history.timerProcessorMaxTimeShift': '50ms',
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  'frontend.enableServerVersionCheck': false,
};

/** An empty namespace that only the server of `home` has. It detects another server listening on the same port. */
export const getMarkerNamespace = (home: HomePaths): string => `codearmy-${getHomeId(home)}`;

export function spawnServer(home: HomePaths, binary: string, ports: Ports): ServerProcess {
  const args = [
    ['server', 'start-dev', '--ip', LOOPBACK, '--port', `${ports.grpc}`, '--ui-port', `${ports.ui}`],
    // Relative, since the server reads the name as a URI, which a `?` or `%` in the home's path would break.
    ['--db-filename', getDatabaseName(home), '--namespace', getMarkerNamespace(home), '--log-level', 'error'],
    // A power failure may lose the last writes. Runs resume from their records, which are fsynced.
    ['--sqlite-pragma', 'journal_mode=WAL', '--sqlite-pragma', 'synchronous=NORMAL'],
    ...Object.entries(DYNAMIC_CONFIG).map(([name, value]) => [
      '--dynamic-config-value',
      `${name}=${JSON.stringify(value)}`,
    ]),
  ].flat();
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'));
  // The server writes its own pid file, so that the pid is recorded even if this process is killed during the spawn.
  const child = spawn(
    '/bin/sh',
    ['-c', 'echo $$ >"$0" && exec "$@"', getServiceFiles(home).serverPid, binary, ...args],
    {
      cwd: home.service,
      env: { ...Object.fromEntries(inherited), TEMPORAL_VERSION_CHECK_DISABLED: '1', GOGC: '300' },
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe'],
    },
  );

  let output = '';
  const hasEnded = () => child.exitCode !== null || child.signalCode !== null;
  // Its writes survive a kill, and a graceful stop would only add seconds of waiting for pollers.
  const killGroup = () => child.pid && !hasEnded() && process.kill(-child.pid, 'SIGKILL');
  process.on('exit', killGroup);
  child.on('error', (error) => {
    output = error.message;
  });
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    if (UNUSABLE_DATABASE.test(output)) return;
    output = output.slice(-MAX_OUTPUT_LENGTH) + text;
    // If it detects corruption after start-up, the server keeps running and fails every request.
    if (UNUSABLE_DATABASE.test(output)) killGroup();
  });
  const ended = new Promise<string>((resolve) =>
    child.on('close', (code, signal) => {
      process.off('exit', killGroup);
      resolve(output.trim() || `exit ${signal ?? code}`);
    }),
  );
  void (async () => {
    const probe = createServerProbe(`${LOOPBACK}:${ports.grpc}`);
    do await sleep(PROBE_INTERVAL_MS, undefined, { ref: false });
    while (!hasEnded() && !(await isUnresponsive(child.pid ?? null, probe)));
    if (hasEnded()) return;
    output += '\nIt was killed, because it did not respond.';
    killGroup();
  })();
  return {
    pid: child.pid ?? 0,
    ended,
    hasEnded,
    kill() {
      killGroup();
      return ended;
    },
  };
}
