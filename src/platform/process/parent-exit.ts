import { spawn } from 'node:child_process';
import { dirname } from 'node:path';
import { getProcessFiles, getStopFile } from './step-files.ts';

// `read` returns when the parent's end of the pipe closes. The stop file aborts a supervisor that has not yet written
// its claim.
const WATCHDOG_SCRIPT = `read _line
touch "$1" && read _group <"$2" && kill -s KILL -- "-$_group"
rm -rf "$3"`;

/**
 * For a call that no worker will reattach to. When this process exits, even by SIGKILL, the supervised process in `dir`
 * is killed and the parent directory of `dir` is removed.
 */
export function killOnParentExit(dir: string): void {
  const scratchDir = dirname(dir);
  const args = ['-c', WATCHDOG_SCRIPT, 'watchdog', getStopFile(scratchDir), getProcessFiles(dir).claim, scratchDir];
  spawn('/bin/sh', args, { detached: true, stdio: ['pipe', 'ignore', 'ignore'] }).unref();
}
