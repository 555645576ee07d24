import { createHash } from 'node:crypto';
import { createReadStream, readlinkSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { isWithin, lstatIfExists, removePath } from '../../fs/files.ts';
import { getStdoutOrThrow, runGit, splitNulSeparated, tryGit } from '../git.ts';
import type { Checkout } from './git-dirs.ts';
import type { WorktreeMetadata } from './metadata.ts';
import { wasWrittenSince } from './untracked-files.ts';

/** A difference between a checkout's files and its commit. */
interface Edit {
  /** Relative to the worktree root. A nested repository is one entry that ends in a slash. */
  path: string;
  /** Relative to the checkout root, decoded as latin1 because a file name need not be UTF-8. */
  rawPath: string;
  isNew: boolean;
  isDeleted: boolean;
  /** An ignored file, or a directory that is ignored as a whole, whoever wrote it. */
  isIgnored: boolean;
}

const STATUS_ARGS = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=all'];
const FORCE_ADDED_ARGS = ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'];

export async function listEdits(checkout: Checkout, { withIgnored = false } = {}): Promise<Edit[]> {
  const { dir, prefix, options } = checkout;
  const latin1Options = { ...options, encoding: 'latin1' as const };
  const status = await tryGit(dir, withIgnored ? [...STATUS_ARGS, '--ignored=matching'] : STATUS_ARGS, latin1Options);
  // Git only prints a warning, and would omit the files.
  if (/could not open directory|^(?!warning).*Permission denied/m.test(status.stderr)) throw new Error(status.stderr);
  const createEdit = (code: string, rawPath: string): Edit => ({
    path: prefix + Buffer.from(rawPath, 'latin1').toString(),
    rawPath,
    isNew: code === '??',
    isDeleted: code.includes('D'),
    isIgnored: code === '!!',
  });
  const isFile = ({ path }: Edit) => lstatIfExists(join(dir, path.slice(prefix.length)))?.isDirectory() === false;
  const added = (await listForceAddedFiles(checkout)).map((rawPath) => createEdit('??', rawPath));
  const entries = splitNulSeparated(getStdoutOrThrow(status));
  const changed = checkout.isFiltered ? await dropUneditedEntries(checkout, entries) : entries;
  return [...changed.map((entry) => createEdit(entry.slice(0, 2), entry.slice(3))), ...added.filter(isFile)];
}

/** The ignored files that the agent added to its index, as raw paths. */
async function listForceAddedFiles({ dir, privateGitDir, agentGitDir, scratchGitDir, options }: Checkout) {
  const listIgnoredEntries = async (index: string) => {
    const variables = { ...options.variables, GIT_INDEX_FILE: index };
    return splitNulSeparated(
      (await tryGit(dir, FORCE_ADDED_ARGS, { ...options, encoding: 'latin1', variables })).stdout,
    );
  };
  const privateIndex = join(privateGitDir, 'index');
  const preparedTime = lstatIfExists(privateIndex)?.mtimeMs ?? 0;
  // An index that git has not rewritten has the private index's timestamp, to the millisecond.
  const modifiedIndex = [agentGitDir, scratchGitDir ?? agentGitDir]
    .map((gitDir) => join(gitDir, 'index'))
    .findLast((index) => {
      const stats = lstatIfExists(index);
      return stats?.isFile() && Math.abs(stats.mtimeMs - preparedTime) > 1;
    });
  const paths = modifiedIndex ? await listIgnoredEntries(modifiedIndex) : [];
  const tracked = new Set(paths.length > 0 ? await listIgnoredEntries(privateIndex) : []);
  return paths.filter((path) => !tracked.has(path));
}

/**
 * Git reports an unedited file as modified if the clean filter does not reproduce its blob: the filter has a random
 * salt, or the file was committed without it. Such a file equals a fresh checkout of that blob.
 */
async function dropUneditedEntries({ dir, privateGitDir, options }: Checkout, entries: string[]): Promise<string[]> {
  const decodePath = (entry: string) => Buffer.from(entry.slice(3), 'latin1').toString();
  const modified = entries.filter((entry) => entry.startsWith(' M') && lstatIfExists(join(dir, decodePath(entry))));
  if (modified.length === 0) return entries;
  const pristine = join(privateGitDir, 'pristine/');
  const input = modified.map((entry) => `${decodePath(entry)}\0`).join('');
  await runGit(dir, ['checkout-index', '--force', `--prefix=${pristine}`, '-z', '--stdin'], { ...options, input });
  const unedited = new Set<string>();
  for (const entry of modified) {
    const [actual, expected] = await Promise.all(
      [dir, pristine].map((root) => computeFileDigest(join(root, decodePath(entry)))),
    );
    if (actual === expected) unedited.add(entry);
  }
  await removePath(pristine);
  return entries.filter((entry) => !unedited.has(entry));
}

/** The agent's edits, and the ignored entries. A nested repository is converted to regular files. */
export async function listAgentEdits(
  worktree: string,
  checkout: Checkout,
  metadata: WorktreeMetadata,
  since?: number,
): Promise<Edit[]> {
  const edits: Edit[] = [];
  for (const edit of await listEdits(checkout, { withIgnored: true }))
    if (edit.isIgnored || (await isAgentEdit(worktree, edit.path, metadata, since))) edits.push(edit);
  const repositories = edits.filter(({ path, isIgnored }) => !isIgnored && path.endsWith('/'));
  if (repositories.length === 0) return edits;
  for (const { path } of repositories) await rm(join(worktree, path, '.git'), { recursive: true });
  return listAgentEdits(worktree, checkout, metadata, since);
}

export async function computeFileDigest(file: string): Promise<string> {
  const stats = lstatIfExists(file);
  if (!stats?.isFile()) return stats?.isSymbolicLink() ? readlinkSync(file) : String(stats?.mode);
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return `${stats.mode} ${hash.digest('hex')}`;
}

async function isAgentEdit(
  worktree: string,
  path: string,
  { copies, setup }: WorktreeMetadata,
  since?: number,
): Promise<boolean> {
  if (Object.hasOwn(copies, path)) return false;
  if (!setup) return true;
  const file = join(worktree, path);
  const [, output] = Object.entries(setup.output).find(([root]) => isWithin(path, root)) ?? [];
  if (output?.installed) return false;
  if (Object.hasOwn(setup.edits, path)) return setup.edits[path] !== (await computeFileDigest(file));
  // The directories of setup's output also keep the output of checks.
  const stats = output && lstatIfExists(file);
  return !stats || since === undefined || wasWrittenSince(stats, since);
}
