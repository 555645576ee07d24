import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import type { Socket } from 'node:net';
import pLimit from 'p-limit';
import { type ExecResult, type SpawnRequest, spawnDirectly } from './spawn.ts';

/** Bounds the age of the settings, and of any deleted file, that a coprocess holds. */
const LIFETIME_MS = 10_000;

const coprocesses = new Map<string, Coprocess>();

/** Sends a request with a `terminator` to the coprocess for its command, and runs any other in a new process. */
export async function serveRequest(request: SpawnRequest): Promise<ExecResult> {
  const { input = '', terminator, ...program } = request;
  if (terminator === undefined) return spawnDirectly(request);
  // The inode distinguishes a directory from a deleted one at the same path.
  const key = JSON.stringify([program, statSync(program.cwd).ino]);
  const coprocess = coprocesses.get(key) ?? new Coprocess(program);
  if (!coprocesses.has(key)) {
    coprocesses.set(key, coprocess);
    setTimeout(() => coprocesses.delete(key) && coprocess.close(), LIFETIME_MS).unref();
  }
  return coprocess.sendRequest(input, terminator);
}

interface PendingRequest {
  onOutput(text: string): void;
  resolve(result: ExecResult): void;
  reject(error: Error): void;
}

/** A program that answers one request at a time on stdin and stdout. If it exits, the next request starts it again. */
class Coprocess {
  readonly #program: SpawnRequest;
  readonly #mutex = pLimit(1);
  #child: ChildProcessWithoutNullStreams | undefined;
  #pendingRequest: PendingRequest | undefined;

  constructor(program: SpawnRequest) {
    this.#program = program;
  }

  sendRequest(input: string, terminator: string): Promise<ExecResult> {
    return this.#mutex(() => {
      this.#child ??= this.#startChild();
      const child = this.#child;
      let stdout = '';
      // Searching all of `stdout` for each chunk would take quadratic time.
      let tail = '';
      return new Promise<ExecResult>((resolve, reject) => {
        const onOutput = (text: string) => {
          stdout += text;
          tail = (tail + text).slice(-terminator.length);
          if (tail === terminator) resolve({ code: 0, stdout: stdout.slice(0, -terminator.length), stderr: '' });
        };
        this.#pendingRequest = { onOutput, resolve, reject };
        setReferenced(child, true);
        child.stdin.write(input);
      }).finally(() => setReferenced(child, false));
    });
  }

  close(): Promise<unknown> {
    return this.#mutex(() => this.#child?.stdin.end());
  }

  #startChild(): ChildProcessWithoutNullStreams {
    const { command, cwd, env, encoding = 'utf8' } = this.#program;
    const [program = '', ...args] = command;
    const child = spawn(program, args, { cwd, env });
    let stderr = '';
    // Ignores EPIPE, since the exit reports the failure.
    child.stdin.on('error', () => {});
    child.stdout.setEncoding(encoding).on('data', (text) => this.#pendingRequest?.onOutput(text));
    child.stderr.setEncoding(encoding).on('data', (text) => {
      stderr += text;
    });
    child.on('error', (error) => this.#pendingRequest?.reject(error));
    return child.on('close', (code) => {
      this.#child = undefined;
      this.#pendingRequest?.resolve({ code: code || 1, stdout: '', stderr });
    });
  }
}

/** An idle coprocess must not delay this process's exit, after which it reads EOF and exits too. */
function setReferenced(child: ChildProcessWithoutNullStreams, isReferenced: boolean): void {
  for (const handle of [child, ...(child.stdio as unknown as Socket[])]) handle[isReferenced ? 'ref' : 'unref']();
}
