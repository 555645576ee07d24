import { type ChildProcess, fork } from 'node:child_process';
import { patch } from '../../lib/patch.ts';
import { serveRequest } from './coprocess.ts';
import type { ExecResult, SpawnRequest } from './spawn.ts';

type Reply = { id: number; exited: ExecResult; error?: { message: string; code?: string } };

const CONTINUE_INTERVAL_MS = 5000;

let spawnerFile: string | undefined;
let spawner: ChildProcess | undefined;
let lastId = 0;
const pendingRequests = new Map<number, (reply: Omit<Reply, 'id' | 'exited'> & Partial<Reply>) => void>();

/** Runs a program to completion. Rejects only if it could not be spawned. */
export function exec(request: SpawnRequest): Promise<ExecResult> {
  if (!spawnerFile) return serveRequest(request);
  const id = ++lastId;
  spawner ??= startSpawner(spawnerFile);
  spawner.send({ id, request });
  return new Promise((resolve, reject) => {
    pendingRequests.set(id, ({ exited, error }) => {
      pendingRequests.delete(id);
      if (exited) resolve(exited);
      else reject(patch<NodeJS.ErrnoException>(new Error(), error ?? {}));
    });
  });
}

/** Routes all later `exec` calls through a spawner process that runs `file`. */
export function enableSpawner(file: string): void {
  spawnerFile = file;
  spawner ??= startSpawner(file);
}

function startSpawner(file: string): ChildProcess {
  // Each `fork` copies the spawner's page tables, so a small heap matters more than optimized code.
  const execArgv = ['--max-semi-space-size=1', '--no-opt'];
  const child = fork(file, { detached: true, execArgv, stdio: ['ignore', 2, 2, 'ipc'] });
  // If the spawner were suspended by a signal, every step would block while the service still appears healthy.
  const continueTimer = setInterval(
    () => pendingRequests.size > 0 && child.kill('SIGCONT'),
    CONTINUE_INTERVAL_MS,
  ).unref();
  const rejectPendingRequests = () => {
    clearInterval(continueTimer);
    if (spawner === child) spawner = undefined;
    for (const settleRequest of pendingRequests.values())
      settleRequest({ error: { message: 'The spawner process exited' } });
  };
  return child
    .on('message', (reply: Reply) => pendingRequests.get(reply.id)?.(reply))
    .on('error', rejectPendingRequests)
    .on('exit', rejectPendingRequests);
}
