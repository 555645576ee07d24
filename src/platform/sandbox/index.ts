import { getErrorMessage } from '../../lib/errors.ts';
import { exec } from '../process/exec.ts';
import type { Env } from '../process/spawn.ts';
import { wrapInBubblewrap } from './bubblewrap.ts';
import type { SandboxedCommand, SandboxRequest } from './request.ts';
import { wrapInSeatbelt } from './seatbelt.ts';

const BUBBLEWRAP_FIX =
  'Install bubblewrap (such as with `sudo apt install bubblewrap`) and allow it user namespaces (on Ubuntu 24.04: ' +
  '`sudo apt install apparmor-profiles && ' +
  'sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && ' +
  'sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`)';
const SEATBELT_FIX = 'Start codearmy from outside any other sandbox';

/** These name the sockets of programs that run outside the sandbox. */
const HOST_SOCKET_VARIABLES = ['SSH_AUTH_SOCK', 'SSH_AGENT_PID', 'TMUX'];

/** The command and environment that run `request.command` in the sandbox. */
export async function wrapInSandbox(request: SandboxRequest): Promise<SandboxedCommand> {
  const env = Object.fromEntries(Object.entries(request.env).filter(([name]) => !HOST_SOCKET_VARIABLES.includes(name)));
  const hide = [...request.hide, request.env.SSH_AUTH_SOCK ?? []].flat();
  const wrap = process.platform === 'darwin' ? wrapInSeatbelt : wrapInBubblewrap;
  return wrap({ ...request, env, hide });
}

/** Whether a process's `stderr` and non-zero `exitCode` are those of a sandbox that could not start it. */
export const isSandboxFailure = (exitCode: number | null, stderr: string): boolean =>
  exitCode === 1 ? stderr.startsWith('bwrap:') : Boolean(exitCode) && stderr.startsWith('sandbox-exec:');

/** Returns an error message with the fix if the sandbox cannot start on this host. */
export async function validateSandbox(env: Env): Promise<string | undefined> {
  const request = { command: ['true'], cwd: '/', env, write: [], readOnly: [], discard: [], hide: [], visible: [] };
  const cause = await wrapInSandbox(request)
    .then((sandboxed) => exec({ ...sandboxed, cwd: '/' }))
    .then(({ code, stderr }) => (code === 0 ? undefined : stderr.trim() || `exit code ${code}`), getErrorMessage);
  if (cause === undefined) return undefined;
  const fix = process.platform === 'darwin' ? SEATBELT_FIX : BUBBLEWRAP_FIX;
  return `The sandbox does not work here (${cause}). ${fix}, or pass --no-sandbox to run agents and checks unconfined.`;
}
