import { getErrorCode } from '../../lib/errors.ts';
import { readCommandLine } from './identity.ts';
import { pollUntil } from './poll.ts';

const GRACE_MS = 10_000;

/** Sends `signal` to `pid` (a process group if negative). Returns whether it exited within `GRACE_MS`. */
export async function terminateProcess(pid: number, signal: NodeJS.Signals): Promise<boolean> {
  try {
    process.kill(pid, signal);
    // A stopped process handles the signal only once it runs again.
    if (signal !== 'SIGKILL') process.kill(pid, 'SIGCONT');
  } catch (error) {
    if (getErrorCode(error) !== 'ESRCH') throw error;
  }
  return (await pollUntil(async () => !(await readCommandLine(Math.abs(pid))), GRACE_MS)) ?? false;
}
