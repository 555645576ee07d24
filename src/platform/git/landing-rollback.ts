import { readFileSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { lstatIfExists } from '../fs/files.ts';
import type { Env } from '../process/spawn.ts';
import { DIFF_ARGS, parseChanges } from './diff.ts';
import { runGit, splitNulSeparated, tryGit } from './git.ts';

/** A write that is interrupted by a signal or a full disk ends on a block boundary. */
const BLOCK_BYTES = 512;

interface Rollback {
  directory: string;
  /** An index file that may be overwritten. */
  scratchIndex: string;
  from: string;
  to: string;
  env: Env;
}

/**
 * Undoes a partial update of the checkout in `directory` from commit `from` to commit `to`, by restoring files from its
 * index. A file is replaced only if it equals its version in `to` or is a truncated write, so the user's edits stay.
 */
export async function rollBackFiles(rollback: Rollback): Promise<void> {
  const { directory, from, to, env } = rollback;
  const changes = parseChanges(await runGit(directory, [...DIFF_ARGS, '-z', '--name-status', from, to], { env }));
  const differences = await compareWithTarget(rollback);
  for (const { path, status } of changes) {
    if (status === 'deleted') continue;
    const difference = differences.get(path);
    if (!difference || (difference === 'modified' && (await isTruncatedWrite(rollback, path)))) {
      // A submodule is a directory, and a sparse checkout lacks some paths.
      if (lstatIfExists(join(directory, path))?.isDirectory() === false) rmSync(join(directory, path));
    }
  }
  for (const { path, status } of changes) if (status === 'added') removeEmptyDirectories(directory, path);

  const changed = new Set(changes.map(({ path }) => path));
  const missing = splitNulSeparated(await runGit(directory, ['ls-files', '-z', '--deleted'], { env }));
  const restored = missing.filter((path) => changed.has(path) && !lstatIfExists(join(directory, path)));
  await runGit(directory, ['checkout-index', '-z', '--stdin'], { env, input: restored.join('\0') });
}

/** How each file differs from commit `to`, after the repository's filters. Equal files are left out. */
async function compareWithTarget({ directory, scratchIndex, to, env }: Rollback) {
  const options = { env, variables: { GIT_INDEX_FILE: scratchIndex }, config: { 'core.ignoreStat': 'false' } };
  await runGit(directory, ['read-tree', to], options);
  await runGit(directory, ['update-index', '-q', '--refresh'], options);
  const changes = parseChanges(await runGit(directory, ['diff-files', '-z', '--name-status'], options));
  return new Map(changes.map(({ path, status }) => [path, status]));
}

/** Commit `from` counts too, because a rollback can itself be interrupted. */
async function isTruncatedWrite({ directory, from, to, env }: Rollback, path: string): Promise<boolean> {
  const stats = lstatIfExists(join(directory, path));
  if (!stats?.isFile() || stats.size % BLOCK_BYTES !== 0) return false;
  const prefix = readFileSync(join(directory, path), 'latin1');
  for (const commit of [to, from]) {
    const args = ['cat-file', '--filters', `${commit}:${path}`];
    const { stdout } = await tryGit(directory, args, { env, encoding: 'latin1', maxBytes: stats.size });
    if (stdout.length > prefix.length && stdout.startsWith(prefix)) return true;
  }
  return false;
}

function removeEmptyDirectories(root: string, path: string): void {
  for (let current = path; current !== '.'; current = dirname(current)) {
    if (!lstatIfExists(join(root, current))) continue;
    try {
      rmdirSync(join(root, current));
    } catch {
      // It is a file, or is not empty.
      return;
    }
  }
}
