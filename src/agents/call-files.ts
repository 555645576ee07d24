// The files that an adapter reads and writes for one call, outside the sandbox.
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isFile } from '../platform/fs/files.ts';
import type { AgentCall } from './agent.ts';

/** Undefined unless `file` is a regular file in `worktree`: a symbolic link could expose a hidden file. */
export function readWorktreeFile(worktree: string, file: string): string | undefined {
  if (!isFile(file) || !realpathSync(file).startsWith(`${realpathSync(worktree)}/`)) return undefined;
  return readFileSync(file, 'utf8');
}

/** Writes a file that may contain secrets into `privateDirectory`, and returns its path. */
export function writePrivateFile({ privateDirectory }: AgentCall, name: string, content: string): string {
  const file = join(privateDirectory, name);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, content, { mode: name.endsWith('.sh') ? 0o700 : 0o600 });
  return file;
}
