import type { Env } from '../../platform/process/spawn.ts';

const TIMEOUT_MS = 30_000;

/** Runs the user's `notify` command. `notification` is passed only on stdin, so no shell parses an agent's text. */
export async function runNotifyCommand(
  command: string,
  notification: object,
  options: { cwd: string; env: Env },
): Promise<void> {
  const { execa } = await import('execa');
  const child = execa('/bin/sh', ['-c', command], {
    ...options,
    extendEnv: false,
    input: `${JSON.stringify(notification)}\n`,
    stdout: 'ignore',
    detached: true,
    reject: false,
    maxBuffer: 1_000_000,
  });
  // Kills the process group, because a child of the shell would outlive the shell.
  const killProcessGroup = () => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The process has already exited.
    }
  };
  const timer = setTimeout(killProcessGroup, TIMEOUT_MS);
  process.once('exit', killProcessGroup);
  const { exitCode, signal, code, stderr } = await child;
  clearTimeout(timer);
  process.off('exit', killProcessGroup);
  if (exitCode === 0) return;
  const reason = signal === 'SIGKILL' ? `took over ${TIMEOUT_MS / 1000} s` : `ended with ${exitCode ?? signal ?? code}`;
  throw new Error(`The command ${reason}. ${stderr ?? ''}`);
}
