// The git directory of the agents and checks in a worktree. It is a separate repository that borrows the clone's
// objects, so every local git command works, and what it writes reaches neither the clone nor another worktree.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { shortenRef } from '../../../lib/text.ts';
import { isDirectory, listDirectory, lstatIfExists, removePath } from '../../fs/files.ts';
import { type ConfigEntry, formatConfigFile } from '../config.ts';
import { readSourceView } from '../source-view.ts';
import type { Clone } from '../types.ts';
import { getPrivateDir, PRIVATE_DIRECTORY } from './metadata.ts';
import { buildDirectoryEntries, syncDirectory } from './sync-directory.ts';

/** What hook installers write. */
const SETUP_ENTRIES = ['config', 'hooks', 'info'];

export const getScratchGitDir = (worktree: string): string => join(getPrivateDir(worktree), 'scratch.git');

/** Holds the worktree's own `.git` while the scratch directory takes its place, which is cheaper than recreating it. */
const getDisplacedGitDir = (worktree: string): string => join(getPrivateDir(worktree), 'displaced.git');

const getSetupDirectory = (worktree: string): string => join(getPrivateDir(worktree), 'setup.git');

/** Resets the directory to the run's branch at `commit`, and a copy of the index file `index`. */
export async function resetScratchGitDir(clone: Clone, worktree: string, commit: string, index: string): Promise<void> {
  const gitDir = getScratchGitDir(worktree);
  const view = readSourceView(clone);
  const branchRef = `refs/heads/${clone.repo.branch}`;
  const symbolicRefs = Object.entries({ ...view?.symbolicRefs, HEAD: branchRef });
  const files: Record<string, string | Buffer | null> = {
    ...Object.fromEntries(symbolicRefs.map(([name, target]) => [name, `ref: ${target}\n`])),
    [branchRef]: `${commit}\n`,
    config: formatConfigFile(buildConfig(clone, view?.config ?? [], commit)),
    'objects/info/alternates': `${join(clone.dir, 'objects')}\n`,
    'hooks/': '',
    'info/': '',
    // The submodules that setup cloned.
    modules: null,
  };
  if (view) files['packed-refs'] = Object.entries(view.refs).reduce((text, [ref, id]) => `${text}${id} ${ref}\n`, '');
  // A clone of an older version has no view, and holds the source's branches and tags itself.
  for (const name of ['shallow', 'info/exclude', 'info/attributes', ...(view ? [] : ['packed-refs'])])
    if (fs.existsSync(join(clone.dir, name))) files[name] = fs.readFileSync(join(clone.dir, name));
  await syncDirectory(gitDir, buildDirectoryEntries(files));
  // Not a hard link, through which a sandboxed process could modify `index`.
  fs.copyFileSync(index, join(gitDir, 'index'), fs.constants.COPYFILE_FICLONE);
  const { atime, mtime } = fs.statSync(index);
  fs.utimesSync(join(gitDir, 'index'), atime, mtime);
}

/** Saves the hooks and settings that setup installed. */
export async function saveSetupGitFiles(worktree: string): Promise<void> {
  await removePath(getSetupDirectory(worktree));
  const gitDir = [getScratchGitDir(worktree), join(worktree, '.git')].find(isDirectory);
  if (gitDir) await copySetupEntries(gitDir, getSetupDirectory(worktree));
}

/** Restores what `saveSetupGitFiles` saved, for a worktree whose setup is reused. */
export const restoreSetupGitFiles = (worktree: string): Promise<void> =>
  copySetupEntries(getSetupDirectory(worktree), getScratchGitDir(worktree));

/** Moves the directory to the worktree's `.git`, where no mount can show it there. */
export function moveScratchGitDirIn(worktree: string): void {
  if (!isDirectory(getScratchGitDir(worktree))) return;
  fs.rmSync(getDisplacedGitDir(worktree), { recursive: true, force: true });
  if (lstatIfExists(join(worktree, '.git'))) fs.renameSync(join(worktree, '.git'), getDisplacedGitDir(worktree));
  fs.renameSync(getScratchGitDir(worktree), join(worktree, '.git'));
}

/** Undoes `moveScratchGitDirIn`. */
export function moveScratchGitDirOut(worktree: string): void {
  const dotGit = join(worktree, '.git');
  if (isDirectory(getScratchGitDir(worktree)) || !isDirectory(dotGit)) return;
  fs.renameSync(dotGit, getScratchGitDir(worktree));
  if (isDirectory(getDisplacedGitDir(worktree))) fs.renameSync(getDisplacedGitDir(worktree), dotGit);
}

/** The prepared worktrees among `directory` and its children. */
export function listWorktrees(directory: string): string[] {
  const children = listDirectory(join(directory, PRIVATE_DIRECTORY)).map((name) => join(directory, name));
  return [directory, ...children].filter(
    (path) => isDirectory(path) && isDirectory(getPrivateDir(path)) && isDirectory(join(path, '.git')),
  );
}

/** Never follows a symbolic link, because a sandboxed process wrote the files. */
async function copySetupEntries(from: string, to: string): Promise<void> {
  const isCopyable = (path: string) => {
    const stats = fs.lstatSync(path);
    return stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
  };
  for (const name of SETUP_ENTRIES.filter((entry) => lstatIfExists(join(from, entry)))) {
    await removePath(join(to, name));
    fs.cpSync(join(from, name), join(to, name), { recursive: true, verbatimSymlinks: true, filter: isCopyable });
  }
}

function buildConfig({ dir, repo }: Clone, sourceConfig: ConfigEntry[], commit: string): ConfigEntry[] {
  const basePrefix = `branch.${shortenRef(repo.baseRef ?? '')}.`;
  const upstream = sourceConfig
    .filter(([key]) => key === `${basePrefix}remote` || key === `${basePrefix}merge`)
    .map(([key, value]): ConfigEntry => [`branch.${repo.branch}.${key.slice(basePrefix.length)}`, value]);
  const isSha256 = commit.length > 40;
  const overrides = {
    // The clone's file has the submodules and the filters.
    'include.path': join(dir, 'config'),
    'core.bare': 'false',
    'core.repositoryformatversion': isSha256 ? '1' : '0',
    ...(isSha256 && { 'extensions.objectformat': 'sha256' }),
    'lfs.storage': join(dir, 'lfs'),
    'user.name': repo.author.name,
    'user.email': repo.author.email,
    'commit.gpgsign': 'false',
    'tag.gpgsign': 'false',
  };
  return [...sourceConfig, ...upstream, ...Object.entries(overrides)];
}
