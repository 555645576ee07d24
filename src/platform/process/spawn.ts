import { spawn } from 'node:child_process';
import { constants } from 'node:os';

export type Env = Record<string, string>;

export interface SpawnRequest {
  command: string[];
  cwd: string;
  env: Env;
  input?: string;
  /** Starts a new session with no pipes, so that the program outlives this process. */
  detached?: boolean;
  /** Output past this many bytes is dropped, and the program is stopped. */
  maxBytes?: number;
  /** The encoding of stdout and stderr, for output that may not be UTF-8. */
  encoding?: 'latin1';
  /** After this time the program is killed, and the timeout is appended to `stderr`. */
  timeoutMs?: number;
  /** The program is a coprocess: it stays for later requests, and its response to `input` ends with this text. */
  terminator?: string;
}

export interface ExecResult {
  /** 128 plus the signal number if a signal terminated the program. */
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs a program to completion. This is on the hot path of every step, so it uses only Node's built-in modules. */
export function spawnDirectly({
  command,
  cwd,
  env,
  input,
  detached,
  maxBytes = Infinity,
  encoding,
  timeoutMs,
}: SpawnRequest): Promise<ExecResult> {
  const [program = '', ...args] = command;
  const child = spawn(program, args, {
    cwd,
    env,
    detached,
    stdio: detached ? 'ignore' : [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name]?.setEncoding(encoding ?? 'utf8').on('data', (text: string) => {
      output[name] += text;
      if (output[name].length > maxBytes) child[name]?.destroy();
    });
  }
  // Ignores EPIPE: a program may exit without reading its input, and its exit code reports the outcome.
  child.stdin?.on('error', () => {}).end(input);
  const handleTimeout = (afterMs: number) => {
    output.stderr += `\nno answer in ${afterMs / 1000} s`;
    child.kill('SIGKILL');
    // Its children may hold the pipes open.
    for (const stream of [child.stdout, child.stderr]) stream?.destroy();
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(handleTimeout, timeoutMs, timeoutMs).unref();
  child.once('close', () => clearTimeout(timer));
  return new Promise((resolve, reject) => {
    child.once('error', reject);
    child.once('close', (code, signal) =>
      resolve({ code: signal ? 128 + constants.signals[signal] : (code ?? 1), ...output }),
    );
  });
}
