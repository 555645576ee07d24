import { getErrorCode } from '../lib/errors.ts';

/** 128 + SIGPIPE, as a shell reports it. */
const SIGPIPE_EXIT_CODE = 141;

let pendingWork: Promise<unknown> = Promise.resolve();

/** Exits when a reader such as `head` closes the pipe. Runs continue in the service. */
export function exitOnClosedPipe(): void {
  // While progress is being written the result is unknown, and exit code 0 would mean a completed run.
  process.stderr.on('error', (error) => exitAfterPendingWork(error, SIGPIPE_EXIT_CODE));
  process.stdout.on('error', (error) => exitAfterPendingWork(error, process.exitCode));
}

/** Makes the exit after a closed pipe wait until `work` has settled. */
export function deferExitUntilDone<T>(work: Promise<T>): Promise<T> {
  pendingWork = Promise.allSettled([pendingWork, work]);
  return work;
}

const exitAfterPendingWork = (error: unknown, exitCode: typeof process.exitCode): Promise<unknown> =>
  pendingWork.finally(() => process.exit(getErrorCode(error) === 'EPIPE' ? exitCode : 1));
