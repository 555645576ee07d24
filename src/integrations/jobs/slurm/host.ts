import { randomUUID } from 'node:crypto';
import type { Cluster } from '../../../engine/jobs/schema.ts';
import { truncateMiddle } from '../../../lib/excerpt.ts';
import { exec } from '../../../platform/process/exec.ts';
import { killTaggedProcesses, TAG_VARIABLE } from '../../../platform/process/kill.ts';
import { createErrorHandler } from '../../../platform/process/logger.ts';
import { quoteShellArgument } from '../../../platform/process/quote.ts';
import type { Env } from '../../../platform/process/spawn.ts';

/** Where Slurm's commands run: this machine, or a login node. */
export interface SlurmHost {
  cluster: Cluster;
  env: Env;
  /** The step's process tag, so that stopping the step kills these commands. */
  tag?: string;
}

/** Disables prompts and detects dead connections. An existing master connection is used, but none is created. */
const SSH_OPTIONS = ['BatchMode=yes', 'ConnectTimeout=20', 'ServerAliveInterval=15', 'ControlMaster=no'];

/** Needed besides the SSH keepalive, because a hung shared file system leaves the connection alive. */
const TIMEOUT_MINUTES = { script: 10, transfer: 120 };

const OUTPUT_MARKER = '@codearmy';
/** Unsets the user's defaults for Slurm's commands, which could filter out the job. */
const PRELUDE = `unset "\${!SQUEUE_@}" "\${!SACCT_@}" "\${!SCANCEL_@}" SBATCH_WAIT SBATCH_ARRAY_INX SBATCH_CLUSTERS
emit() { printf '\\n${OUTPUT_MARKER} %s %s\\n' "$1" "$2"; }`;

/** The values that a script printed, by key. */
export type ScriptOutput = Partial<Record<string, string[]>>;

/** Runs a bash script that reports values with `emit KEY VALUE`. Other output, such as a login banner, is ignored. */
export async function runRemoteScript(host: SlurmHost, script: string): Promise<ScriptOutput> {
  // Many sites put Slurm on the PATH only for a login shell. The braces keep commands from reading the script.
  const shell = host.cluster.ssh ? 'bash -l -s' : 'bash -s';
  const output = await runWithTimeout(
    host,
    TIMEOUT_MINUTES.script,
    buildHostCommand(host, shell),
    `{\n${PRELUDE}\n${script}\n} </dev/null\n`,
  );
  const values: ScriptOutput = {};
  for (const line of output.split('\n').filter((candidate) => candidate.startsWith(`${OUTPUT_MARKER} `))) {
    const [, key = '', ...value] = line.split(' ');
    values[key] = [...(values[key] ?? []), value.join(' ')];
  }
  return values;
}

/** Runs a one-line command that reads a local file, or writes one. */
export async function transferFile(host: SlurmHost, line: string, redirect: '<' | '>', file: string): Promise<void> {
  await runWithTimeout(host, TIMEOUT_MINUTES.transfer, [
    '/bin/sh',
    '-c',
    `exec "$@" ${redirect}"$0"`,
    file,
    ...buildHostCommand(host, line),
  ]);
}

/** Quotes `path` for the cluster's shell, and expands a leading `~/`. */
export const quoteRemotePath = (path: string): string =>
  path.startsWith('~/') ? `"$HOME"/${quoteShellArgument(path.slice(2))}` : quoteShellArgument(path);

function buildHostCommand({ cluster: { ssh, sshArgs } }: SlurmHost, line: string): string[] {
  if (!ssh) return ['/bin/sh', '-c', line];
  // The login shell may be csh or fish, so the command is wrapped in `sh -c`.
  return [
    'ssh',
    ...sshArgs,
    ...SSH_OPTIONS.flatMap((option) => ['-o', option]),
    '-T',
    '--',
    ssh,
    `sh -c ${quoteShellArgument(line)}`,
  ];
}

async function runWithTimeout(
  host: SlurmHost,
  timeoutMinutes: number,
  command: string[],
  input?: string,
): Promise<string> {
  const tag = `${host.tag ?? ''}-${randomUUID()}`;
  let hasTimedOut = false;
  const timer = setTimeout(() => {
    hasTimedOut = true;
    killTaggedProcesses(tag).catch(createErrorHandler('Cannot kill a timed-out Slurm command', { tag }));
  }, timeoutMinutes * 60_000);
  const env = { ...host.env, [TAG_VARIABLE]: tag };
  const { code, stdout, stderr } = await exec({ command, cwd: '/', env, input }).finally(() => clearTimeout(timer));
  if (hasTimedOut) throw new Error(`No response within ${timeoutMinutes} minutes`);
  if (code !== 0) throw new Error(truncateMiddle(stderr.trim(), 600) || `exit code ${code}`);
  return stdout;
}
