import { randomUUID } from 'node:crypto';
import { getErrorCode } from '../../lib/errors.ts';
import { exec } from '../process/exec.ts';
import { TAG_VARIABLE } from '../process/kill.ts';
import type { Env, ExecResult, SpawnRequest } from '../process/spawn.ts';
import { buildGitEnv, type GitSettings } from './environment.ts';

export interface GitOptions extends GitSettings {
  input?: string;
  maxBytes?: number;
  encoding?: 'latin1';
  timeoutMs?: number;
}

const MIN_VERSION = { major: 2, minor: 38 };

/** A request that names no object and occurs in no file. Git echoes it, which marks the end of a response. */
export const SENTINEL = `end-${randomUUID()}`;

/** Runs git and returns its stdout. Rejects with git's error output if the exit code is not 0. */
export async function runGit(cwd: string, args: string[], options: GitOptions): Promise<string> {
  return getStdoutOrThrow(await tryGit(cwd, args, options));
}

/** Like `runGit`, but resolves for any exit code. */
export function tryGit(cwd: string, args: string[], options: GitOptions): Promise<ExecResult> {
  return execWithGitEnv(cwd, ['git', ...args], options);
}

/**
 * Writes `input` to a git command that reads requests from stdin, and returns its output up to `terminator`. Later
 * requests reuse the process, since starting git takes much longer than answering one.
 */
export async function requestGit(
  cwd: string,
  args: string[],
  { input, terminator, encoding, ...settings }: GitSettings & Pick<SpawnRequest, 'input' | 'terminator' | 'encoding'>,
): Promise<string> {
  const env = buildGitEnv(settings);
  // Steps share the process, so it must not be killed with the one that started it.
  delete env[TAG_VARIABLE];
  return getStdoutOrThrow(await exec({ command: ['git', ...args], cwd, env, input, terminator, encoding }));
}

/** Runs several git commands in one spawn. `script` must be a constant: pass all variable text in `args`. */
export async function runGitScript(cwd: string, script: string, args: string[], options: GitOptions): Promise<string> {
  return getStdoutOrThrow(await tryGitScript(cwd, script, args, options));
}

export function tryGitScript(cwd: string, script: string, args: string[], options: GitOptions): Promise<ExecResult> {
  return execWithGitEnv(cwd, ['sh', '-ec', script, 'sh', ...args], options);
}

/** Returns an error message if git is missing, broken or older than `MIN_VERSION`. */
export async function validateGitInstallation(env: Env): Promise<string | undefined> {
  const fix = `Install git ${MIN_VERSION.major}.${MIN_VERSION.minor} or newer.`;
  try {
    const result = await tryGit('/', ['version'], { env });
    const [version, major, minor] = /(\d+)\.(\d+)\S*/.exec(result.stdout) ?? [];
    if (!version) return `git does not run: ${formatErrorOutput(result)}. ${fix}`;
    const versionOrder = Number(major) - MIN_VERSION.major || Number(minor) - MIN_VERSION.minor;
    return versionOrder < 0 ? `git ${version} is too old. ${fix}` : undefined;
  } catch (error) {
    if (getErrorCode(error) === 'ENOENT') return `git is not on PATH. ${fix}`;
    throw error;
  }
}

export function getStdoutOrThrow(exited: ExecResult): string {
  if (exited.code !== 0) throw new Error(`git failed: ${formatErrorOutput(exited)}`);
  return exited.stdout;
}

/** The last lines of `stderr` as one line, without credentials. */
export function formatErrorOutput({ code, stderr }: ExecResult): string {
  const lines = stderr.split('\n').filter((line) => line.trim() && !line.startsWith('hint:'));
  const lastLines = lines.slice(-8).map((line) => line.replace(/^(fatal|error): /, '').trim());
  return stripCredentials(lastLines.join(' ')).replace(/\.$/, '') || `exit code ${code}`;
}

export const stripCredentials = (text: string): string => text.replace(/(https?:\/\/)[^/\s]+@/g, '$1');

/** Makes a commit `message` valid as a command-line argument. */
export const toMessageArgument = (message: string): string => message.replaceAll('\0', '').slice(0, 20_000);

/** Parses the output of a git command that was run with `-z`. */
export const splitNulSeparated = (output: string): string[] => output.split('\0').filter(Boolean);

function execWithGitEnv(cwd: string, command: string[], options: GitOptions): Promise<ExecResult> {
  return exec({
    command,
    cwd,
    env: buildGitEnv(options),
    input: options.input,
    maxBytes: options.maxBytes,
    encoding: options.encoding,
    timeoutMs: options.timeoutMs,
  });
}
