import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { grantAccessRecursively, grantOwnerAccess, lstatIfExists, removePath } from '../../fs/files.ts';
import { runGit, runGitScript, splitNulSeparated, tryGit } from '../git.ts';
import type { Clone } from '../types.ts';
import { type Checkout, getCheckout, openPrivateGitDir, resetAgentGitDir, withRepair } from './git-dirs.ts';
import type { WorktreeMetadata } from './metadata.ts';
import { ensureDirectory } from './sync-directory.ts';

type Submodules = WorktreeMetadata['submodules'];

interface CheckoutResult {
  submodules: Submodules;
  /** Includes ignored files. A directory with no tracked file is one entry. */
  untracked: string[];
}

const LIST_UNTRACKED_COMMAND = 'ls-files -z --others --directory';

const RESET_SCRIPT = `git read-tree --reset -u --index-output="$2" "$1"; GIT_INDEX_FILE=$2 exec git ${LIST_UNTRACKED_COMMAND}`;

/** Resets the tracked files of the worktree, or of its submodule at `path`, and of the submodules below. */
export async function checkOut(
  clone: Clone,
  worktree: string,
  commit: string | undefined,
  path = '',
): Promise<CheckoutResult> {
  const checkout = getCheckout(clone, worktree, path);
  const { dir, prefix, options } = checkout;
  ensureDirectory(dir);
  openPrivateGitDir(clone, checkout, commit);
  const tree = commit ?? (await runGit(dir, ['mktree'], { ...options, input: '' })).trim();
  const [directories, untracked] = await Promise.all([
    listTreeDirectories(clone, tree),
    withRepair(checkout, () => resetFiles(checkout, tree)),
  ]);
  if (commit) await resetAgentGitDir(clone, checkout, commit);

  const result: CheckoutResult = { submodules: [], untracked: untracked.map((entry) => prefix + entry) };
  for (const entry of directories) {
    const [, type, id = '', name = ''] = /^\d+ (\w+) (\w+)\t(.*)$/s.exec(entry) ?? [];
    if (type === 'tree') {
      await resetDirectory(join(dir, name));
      continue;
    }
    const isFetched = (await tryGit(clone.dir, ['cat-file', '-e', id], clone)).code === 0;
    const submodule = { path: prefix + name, commit: isFetched ? id : undefined };
    const inner = await checkOut(clone, worktree, submodule.commit, submodule.path);
    result.submodules.push(submodule, ...inner.submodules);
    result.untracked.push(...inner.untracked);
  }
  return result;
}

export async function listUntracked(clone: Clone, worktree: string, submodules: Submodules): Promise<string[]> {
  const lists = listCheckouts(clone, worktree, submodules).map(async ({ dir, prefix, options }) =>
    splitNulSeparated(await runGit(dir, LIST_UNTRACKED_COMMAND.split(' '), options)).map((entry) => prefix + entry),
  );
  return (await Promise.all(lists)).flat();
}

export async function removeUntracked(
  clone: Clone,
  worktree: string,
  submodules: Submodules,
  { except, includeIgnored }: { except: string[]; includeIgnored: boolean },
): Promise<void> {
  for (const { dir, prefix, options } of listCheckouts(clone, worktree, submodules)) {
    const excluded = except.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
    const patterns = excluded.map((path) => `--exclude=/${path.replace(/[\\*?[ ]/g, '\\$&')}`);
    const runClean = () => runGit(dir, ['clean', includeIgnored ? '-ffdqx' : '-ffdq', ...patterns], options);
    await runClean().catch(() => grantAccessRecursively(dir).then(runClean));
  }
}

/** The checkouts of `worktree` and its `submodules`, except those that are no longer directories. */
export function listCheckouts(clone: Clone, worktree: string, submodules: Submodules): Checkout[] {
  const all = ['', ...submodules.map(({ path }) => path)].map((path) => getCheckout(clone, worktree, path));
  return all.filter(({ dir }) => lstatIfExists(dir)?.isDirectory());
}

/** Resets the tracked files to `tree`, and returns the untracked paths. */
async function resetFiles({ dir, privateGitDir, options }: Checkout, tree: string): Promise<string[]> {
  const [index, newIndex] = [join(privateGitDir, 'index'), join(privateGitDir, 'index.fresh')];
  const untracked = await runGitScript(dir, RESET_SCRIPT, [tree, newIndex], options);
  // Renaming over an existing file forces a flush to disk, which delays every other fsync. The index is only a cache.
  await rm(index, { force: true });
  await rename(newIndex, index);
  return splitNulSeparated(untracked);
}

/** Parallel tasks mostly start from the same commit, so the last listing is cached. */
let cachedListing: { tree: string; entries: Promise<string[]> } | undefined;

/** The directories and submodules of `tree`, as `ls-tree` entries. */
function listTreeDirectories(clone: Clone, tree: string): Promise<string[]> {
  if (cachedListing?.tree !== tree) {
    cachedListing = {
      tree,
      entries: runGit(clone.dir, ['ls-tree', '-z', '-r', '-d', tree], clone).then(splitNulSeparated),
    };
    cachedListing.entries.catch(() => {
      cachedListing = undefined;
    });
  }
  return cachedListing.entries;
}

/** Git detects neither the permissions of a tracked `directory` nor a repository created inside it. */
async function resetDirectory(directory: string): Promise<void> {
  grantOwnerAccess(directory);
  if (lstatIfExists(join(directory, '.git'))) await removePath(join(directory, '.git'));
}
