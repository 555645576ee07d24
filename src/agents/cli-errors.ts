// The errors of a CLI itself, as opposed to those that it relays from its provider.
import { joinPatterns } from '../lib/patterns.ts';
import type { AgentExitReason, AgentOutput } from './agent.ts';
import { describeExit, readOutputTail } from './output.ts';

/** How messages name a CLI. */
export interface CliInfo {
  name: string;
  installCommand: string;
}

const INVALID_OPTIONS = joinPatterns(
  [
    /^error: (unknown option|option '|unexpected argument|invalid value)/,
    /^Error loading config|^Error: failed to load \w+ config/,
  ],
  'm',
);

export const describeMissingCli = ({ name, installCommand }: CliInfo): string =>
  `${name} is not installed. Install it with \`${installCommand}\`.`;

/** `roleKeys` are the keys of the role that may have caused it. */
export function createOptionsRefusal(cli: CliInfo, detail: string, roleKeys = '`args`'): AgentExitReason {
  const fix = `Correct its settings or the role's ${roleKeys}, or update it with \`${cli.installCommand}\`.`;
  return { kind: 'refused', message: `${cli.name} rejected its options. ${fix}\n${detail}`.trim() };
}

/** Infers the exit reason from the exit code and stderr, for a CLI whose events do not report one. */
export function inferExitReason(cli: CliInfo, { exit, stderrFile }: AgentOutput): AgentExitReason {
  const { name, installCommand } = cli;
  const stderr = readOutputTail(stderrFile);
  if (exit === 126 || exit === 127 || /^bwrap: execvp|native binary not installed/m.test(stderr)) {
    const message = `${name} could not be started. Install it with \`${installCommand}\`.\n${stderr}`;
    return { kind: 'refused', message };
  }
  return INVALID_OPTIONS.test(stderr)
    ? createOptionsRefusal(cli, stderr, '`args` and `effort`')
    : classifyProcessExit(name, exit, stderr);
}

/** For a process that ended without a known error of the program `name`. */
export const classifyProcessExit = (name: string, exit: number | null, stderr: string): AgentExitReason =>
  stderr.startsWith('bwrap: ')
    ? { kind: 'refused', message: `The sandbox could not be set up. Run \`codearmy doctor\`.\n${stderr}` }
    : { kind: 'failed', message: `${name} ${describeExit(exit)}.\n${stderr}`.trim() };
