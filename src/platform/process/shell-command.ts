import type { Env } from './spawn.ts';

const SCRIPT_VARIABLE = 'CODEARMY_SCRIPT';

/** One program and its arguments, with no operator, redirection or command substitution. The program is group 1. */
const SIMPLE_COMMAND = /^([\w./][\w./-]*)(?: [^\n;&|<>()`\\]*)?$/;

interface ShellLaunch {
  command: string[];
  env: Env;
}

/**
 * Runs `script` with `/bin/sh`, after `prelude`. The script is passed in the environment: in the arguments, it would
 * make its own `pkill -f` match the shell and the supervisor.
 */
export const buildShellLaunch = (script: string, env: Env, prelude = ''): ShellLaunch => ({
  command: ['/bin/sh', '-c', `${prelude}eval "unset ${SCRIPT_VARIABLE}; $${SCRIPT_VARIABLE}"`],
  env: { ...env, [SCRIPT_VARIABLE]: script },
});

/**
 * Makes the shell `exec` a `text` that is a single program. As in a terminal, no shell is then left above the program
 * to die of its `kill 0`. Any other `text` is returned unchanged.
 */
export function execSingleProgram(text: string): string {
  const trimmed = text.trim();
  const program = SIMPLE_COMMAND.exec(trimmed)?.[1];
  return program ? `case $(command -v ${program}) in */*) exec ${trimmed}\nesac; ${text}` : text;
}

/** Runs the `text` of a check, with stderr merged into stdout. Every line must pass, not only the last. */
export const buildCheckLaunch = (text: string, env: Env): ShellLaunch =>
  buildShellLaunch(execSingleProgram(text), env, text.trim().includes('\n') ? 'exec 2>&1; set -e; ' : 'exec 2>&1; ');
