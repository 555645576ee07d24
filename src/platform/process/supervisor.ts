import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getModifiedTime, readTextIfExists } from '../fs/files.ts';
import { getElapsedExcludingSuspend } from './elapsed-time.ts';
import { exec } from './exec.ts';
import { readCommandLine } from './identity.ts';
import { killTaggedProcesses, TAG_VARIABLE } from './kill.ts';
import { createErrorHandler } from './logger.ts';
import type { Env } from './spawn.ts';
import { getProcessFiles, getStopFile } from './step-files.ts';

// `set -C` makes the claim exclusive. The trap lets the supervisor survive a signal to its group, and distinguish a
// shutdown from a failure. The last line kills any process that the program left running.
const SUPERVISOR_SCRIPT = `set -C; _signal=; trap _signal=signalled TERM INT HUP
echo $$ >"$1/claim" || exit
_dir=$1; shift
[ -e "$_dir/../stop" ] && exit
"$@" <"$_dir/stdin" >>"$_dir/stdout" 2>>"$_dir/stderr"
echo $? $_signal >"$_dir/exit"
kill -s KILL 0`;

const POLL_INTERVAL_MS = 100;
const POLLS_PER_PS = 20;
/** The shell's exit codes for a program that was terminated by SIGKILL or SIGTERM. */
const KILLED_EXIT_CODES = [137, 143];
export const SIGTERM_EXIT_CODE = 143;

export interface SupervisionRequest {
  /** A subdirectory of the step's directory. It is the idempotency key of the process. */
  dir: string;
  tag: string;
  limits: { totalMs: number; silenceMs?: number };
  /** Called only if the process has never been started. */
  launch(): Promise<{ command: string[]; cwd: string; env: Env; stdin: string }>;
}

export type ProcessResult = { ms: number } & (
  | { exit: number; terminationReason?: never }
  | {
      exit: null;
      terminationReason: 'stopped' | 'lost' | 'timeout';
      mayHaveSucceeded?: boolean;
      /** SIGTERM reached the program but not its supervisor, as when the program runs `kill 0`. */
      wasTerminatedAlone?: boolean;
    }
);

/** Starts the process, reattaches to it, or reads its exit status. Idempotent: the process runs at most once. */
export async function superviseProcess({ dir, tag, limits, launch }: SupervisionRequest): Promise<ProcessResult> {
  const files = getProcessFiles(dir);
  const handleError = createErrorHandler('Cannot enforce the timeouts of a process', { tag });
  const watchdog = setInterval(() => enforceTimeouts(dir, tag, limits).catch(handleError), 500);
  try {
    if (!wasStarted(dir)) await startSupervisor(dir, tag, await launch());
    for (
      let pollCount = 0;
      !readExitStatus(dir) && (await isAlive(dir, tag, pollCount % POLLS_PER_PS === 0));
      pollCount++
    )
      await sleep(POLL_INTERVAL_MS);
  } finally {
    clearInterval(watchdog);
  }

  // A process that was stopped before it started has no output files.
  for (const file of [files.stdout, files.stderr]) if (!existsSync(file)) writeFileSync(file, '');
  const ms = getElapsedExcludingSuspend(
    getModifiedTime(files.claim),
    Math.max(getLastOutputTime(dir), getModifiedTime(files.exit)),
  );
  const exitStatus = readExitStatus(dir);
  if (exitStatus && !exitStatus.signalled && !KILLED_EXIT_CODES.includes(exitStatus.code))
    return { ms, exit: exitStatus.code };
  // Its children must not keep editing the worktree that the next attempt uses.
  await killTaggedProcesses(tag);
  const wasTerminatedAlone = exitStatus?.code === SIGTERM_EXIT_CODE && !exitStatus.signalled;
  return {
    ms,
    exit: null,
    // The program may have signalled its own group to clean up. The caller must still verify that the output is
    // complete.
    mayHaveSucceeded: exitStatus?.code === 0 || wasTerminatedAlone,
    wasTerminatedAlone,
    terminationReason: existsSync(getStopFile(dirname(dir)))
      ? 'stopped'
      : existsSync(files.timedOut)
        ? 'timeout'
        : 'lost',
  };
}

export const wasStarted = (dir: string): boolean => existsSync(getProcessFiles(dir).claim);

async function startSupervisor(
  dir: string,
  tag: string,
  { command, cwd, env, stdin }: Awaited<ReturnType<SupervisionRequest['launch']>>,
) {
  mkdirSync(dir, { recursive: true });
  writeFileSync(getProcessFiles(dir).stdin, stdin);
  const supervisor = ['/bin/sh', '-c', SUPERVISOR_SCRIPT, `${TAG_VARIABLE}=${tag}`, dir, ...command];
  try {
    await exec({ command: supervisor, cwd, env: { ...env, [TAG_VARIABLE]: tag }, detached: true });
  } catch (error) {
    if (!wasStarted(dir)) throw error;
  }
  if (!wasStarted(dir)) throw new Error(`Could not write to ${dir}. Is the disk full?`);
}

function readExitStatus(dir: string): { code: number; signalled: boolean } | undefined {
  const [, code, signalled] = readTextIfExists(getProcessFiles(dir).exit)?.match(/^(\d+)( signalled)?\n/) ?? [];
  return code === undefined ? undefined : { code: Number(code), signalled: signalled !== undefined };
}

/** Only `ps` detects a zombie or a reused pid, but it is too slow for every poll. */
export async function isAlive(dir: string, tag: string, shouldUsePs: boolean): Promise<boolean> {
  const pid = Number(readTextIfExists(getProcessFiles(dir).claim));
  if (!shouldUsePs && pid > 0) {
    try {
      return process.kill(pid, 0);
    } catch {
      return false;
    }
  }
  return pid > 0 && ((await readCommandLine(pid))?.includes(tag) ?? false);
}

async function enforceTimeouts(
  dir: string,
  tag: string,
  { totalMs, silenceMs = Infinity }: SupervisionRequest['limits'],
) {
  const { claim, timedOut } = getProcessFiles(dir);
  if (!wasStarted(dir) || readExitStatus(dir)) return;
  const now = Date.now();
  if (
    getElapsedExcludingSuspend(getModifiedTime(claim), now) < totalMs &&
    getElapsedExcludingSuspend(getLastOutputTime(dir), now) < silenceMs
  )
    return;
  writeFileSync(timedOut, '');
  await killTaggedProcesses(tag);
}

function getLastOutputTime(dir: string): number {
  const { claim, stdout, stderr } = getProcessFiles(dir);
  return Math.max(...[claim, stdout, stderr].map(getModifiedTime));
}
