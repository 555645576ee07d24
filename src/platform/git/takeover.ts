// The repository in which a person works on a task. It shares no git directory with the agents' worktrees, and it
// needs no file of the run's clone, so it outlives `clean`.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { InputError } from '../../lib/errors.ts';
import { removePath } from '../fs/files.ts';
import { readCheckoutSettings } from './config.ts';
import { DEFAULT_AUTHOR } from './environment.ts';
import { getFilterPaths, getFilterSettings } from './filters/drivers.ts';
import { type GitOptions, runGit, runGitScript, splitNulSeparated, tryGit } from './git.ts';
import { fetchLfsFiles, LFS_CONFIG } from './lfs.ts';
import { FETCH_ARGS, fetchCommit } from './remote.ts';
import type { Clone } from './types.ts';

/** The commit that was last checked out from the run, or submitted to it. */
const SYNCED_REF = 'refs/codearmy/synced';
const AGENT_BRANCH = 'agent-work';

/** A relative path in the user's global value of either key would run a file that an agent wrote. */
const SAFE_CONFIG = { 'core.hooksPath': '/dev/null', 'core.fsmonitor': 'false' };

/** Prints a commit on HEAD with all files that are not ignored. The copy of the index keeps force-added files. */
const CAPTURE_SCRIPT = `
cp .git/index "$1" 2>/dev/null || true
export GIT_INDEX_FILE=$1
git add --all
git commit-tree -p HEAD -m 'Submitted work' "$(git write-tree)"
git diff-files --name-only --ignore-submodules=none`;

interface TaskCommits {
  base: string;
  commit: string;
}

/**
 * Makes `directory` hold `commits.commit`. Unsubmitted edits are never replaced: the commit then goes to a branch,
 * whose name is returned.
 */
export async function checkOutForPerson(
  clone: Clone,
  directory: string,
  commits: TaskCommits,
): Promise<string | undefined> {
  if (!existsSync(directory)) return void (await createRepository(clone, directory, commits));
  const options = getOptions(clone, directory);
  await fetchFromClone(clone, directory, commits.commit);
  const { commit: current } = await captureFiles(clone, directory);
  const revisions = [SYNCED_REF, commits.commit, current].map((revision) => `${revision}^{tree}`);
  const [syncedTree, taskTree, currentTree] = (await runGit(directory, ['rev-parse', ...revisions], options)).split(
    '\n',
  );
  if (taskTree === syncedTree || taskTree === currentTree) return undefined;
  if (currentTree !== syncedTree) {
    await runGit(directory, ['update-ref', `refs/heads/${AGENT_BRANCH}`, commits.commit], options);
    return AGENT_BRANCH;
  }
  await runGit(directory, ['update-ref', `refs/heads/previous-${current.slice(0, 10)}`, current], options);
  await runGit(directory, ['read-tree', current], options);
  await checkOutCommit(clone, directory, commits);
  return undefined;
}

/** Copies the files of `directory`, committed or not, into `clone` as one commit. Its index and HEAD are unchanged. */
export async function importDirectory(clone: Clone, directory: string): Promise<string> {
  const options = getOptions(clone, directory);
  const unmerged = splitNulSeparated(
    await runGit(directory, ['diff', '-z', '--name-only', '--diff-filter=U'], options),
  );
  if (unmerged.length > 0)
    throw new InputError(
      `${directory} has unresolved conflicts. Resolve and \`git add\` these: ${unmerged.join(', ')}`,
    );
  const { commit, dirtyPaths } = await captureFiles(clone, directory);
  if (dirtyPaths.length > 0)
    throw new InputError(`Edits inside a submodule cannot land. Undo them in: ${dirtyPaths.join(', ')}`);
  await importCommitFromDirectory(clone, directory, commit);
  return commit;
}

/** Records that the run has `commit`, so that `checkOutForPerson` may replace those files. */
export async function markSubmitted(clone: Clone, directory: string, commit: string): Promise<void> {
  await runGit(directory, ['update-ref', '--create-reflog', SYNCED_REF, commit], clone);
}

/** Copies `commit` and its LFS objects from the repository at `directory` into `clone`. */
export async function importCommitFromDirectory(clone: Clone, directory: string, commit: string): Promise<void> {
  await fetchCommit(clone, commit, directory);
  await fetchLfsFiles(clone, commit, { source: directory, isUrl: false });
}

/** Undefined if `directory` is not in a repository, or has no such `revision`. */
export async function findCommit(clone: Clone, directory: string, revision: string): Promise<string | undefined> {
  if (!existsSync(directory)) return undefined;
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`];
  const { code, stdout } = await tryGit(directory, args, clone);
  return code === 0 ? stdout.trim() : undefined;
}

/** The paths at which `commit` adds or moves a submodule, relative to `base`. */
export async function listChangedSubmodules(clone: Clone, base: string, commit: string): Promise<string[]> {
  const output = await runGit(clone.dir, ['diff-tree', '-r', '--ignore-submodules=none', base, commit], clone);
  return output.match(/(?<=^:\d+ 160000 [^\t]+\t).+/gm) ?? [];
}

/** Creates `directory` atomically. A local clone hard-links the objects, so it is fast and still independent. */
async function createRepository(clone: Clone, directory: string, commits: TaskCommits): Promise<void> {
  const partial = join(dirname(directory), `.partial-${randomUUID()}`);
  await mkdir(dirname(directory), { recursive: true });
  try {
    const cloneArgs = ['clone', '--quiet', '--no-checkout', '--no-reject-shallow', '--template=', '--origin=origin'];
    await runGit('/', [...cloneArgs, '--', clone.dir, partial], clone);
    await runGit(partial, ['remote', 'remove', 'origin'], clone);
    await copySettings(clone, partial);
    await fetchFromClone(clone, partial, commits.commit);
    await checkOutCommit(clone, partial, commits);
    await rename(partial, directory);
  } finally {
    await removePath(partial);
  }
}

async function copySettings(clone: Clone, directory: string): Promise<void> {
  const { author } = clone.repo;
  const hasAuthor = author.email !== DEFAULT_AUTHOR.email;
  const settings = {
    ...Object.fromEntries(await readCheckoutSettings(clone.dir, ['--local'], clone.env)),
    ...(hasAuthor && { 'user.name': author.name, 'user.email': author.email }),
    ...SAFE_CONFIG,
    // These drivers run in the user's checkout, and so use none of this directory's scripts.
    'include.path': getFilterPaths(clone).config,
  };
  for (const [key, value] of Object.entries(settings))
    await runGit(directory, ['config', '--', key, `${value}`], clone);
  const exclude = join(clone.dir, 'info', 'exclude');
  if (!existsSync(exclude)) return;
  await mkdir(join(directory, '.git', 'info'), { recursive: true });
  await copyFile(exclude, join(directory, '.git', 'info', 'exclude'));
}

async function fetchFromClone(clone: Clone, directory: string, commit: string): Promise<void> {
  await runGit(directory, [...FETCH_ARGS, '--update-shallow', '--', clone.dir, commit], clone);
  await fetchLfsFiles({ ...clone, dir: join(directory, '.git') }, commit, { source: clone.dir, isUrl: false });
}

async function checkOutCommit(clone: Clone, directory: string, { base, commit }: TaskCommits): Promise<void> {
  const options = getOptions(clone, directory);
  await runGit(directory, ['checkout', '--quiet', '--force', '-B', 'takeover', commit], options);
  await runGit(directory, ['update-ref', 'refs/heads/takeover-base', base], options);
  await markSubmitted(clone, directory, commit);
}

async function captureFiles(clone: Clone, directory: string): Promise<{ commit: string; dirtyPaths: string[] }> {
  const indexFile = join(directory, '.git', `index-${randomUUID()}`);
  try {
    const output = await runGitScript(directory, CAPTURE_SCRIPT, [indexFile], getOptions(clone, directory));
    const [commit = '', ...dirtyPaths] = output.trim().split('\n');
    return { commit, dirtyPaths };
  } finally {
    await rm(indexFile, { force: true });
  }
}

/** `GIT_DIR` keeps git from finding an enclosing repository if `.git` was deleted. */
function getOptions(clone: Clone, directory: string): GitOptions {
  const { config, variables } = getFilterSettings(clone);
  return {
    env: clone.env,
    config: { ...config, ...LFS_CONFIG },
    variables: { ...variables, GIT_DIR: join(directory, '.git'), GIT_WORK_TREE: directory },
  };
}
