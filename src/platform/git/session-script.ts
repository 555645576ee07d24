import { buildGitEnv } from './environment.ts';
import { getStdoutOrThrow } from './git.ts';
import { STALL_TIMEOUT_CONFIG } from './remote.ts';
import type { Clone } from './types.ts';

// `read` returns when this process closes its end of the pipe or exits.
const WATCHDOG_SCRIPT = `exec 3<&0 </dev/null
(read _line <&3 || kill -s TERM 0) >/dev/null 2>&1 &
exec 3<&-
`;

/**
 * Runs `script` in a new session, so that a terminal's Ctrl-C does not reach it. It is terminated when this process
 * exits, so it never writes unsupervised. `script` must be a constant: pass all variable text in `args`.
 */
export async function runScriptInNewSession(cwd: string, script: string, args: string[], { env }: Pick<Clone, 'env'>) {
  const { execa } = await import('execa');
  const { exitCode, stderr, shortMessage } = await execa('sh', ['-ec', WATCHDOG_SCRIPT + script, 'sh', ...args], {
    cwd,
    env: buildGitEnv({ env, config: STALL_TIMEOUT_CONFIG }),
    extendEnv: false,
    detached: true,
    reject: false,
  });
  getStdoutOrThrow({ code: exitCode ?? 1, stdout: '', stderr: stderr || (shortMessage?.split(':')[0] ?? '') });
}
