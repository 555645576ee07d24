import { hash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { grantAccessRecursively, lstatIfExists, removePath } from '../../fs/files.ts';
import { ensureFilterConfig, getFilterSettings } from '../filters/drivers.ts';
import type { GitOptions } from '../git.ts';
import { LFS_CONFIG } from '../lfs.ts';
import type { Clone } from '../types.ts';
import { getPrivateDir } from './metadata.ts';
import { getScratchGitDir, moveScratchGitDirOut, resetScratchGitDir } from './scratch-git-dir.ts';
import { buildDirectoryEntries, syncDirectory } from './sync-directory.ts';

/**
 * A worktree, or a submodule in it. Its `.git` is or names `agentGitDir`, and codearmy uses `privateGitDir`, so that an
 * agent's changes to HEAD, the index or `.git` cannot affect a snapshot.
 * Both are written directly, because `git worktree add` is not safe to run concurrently or to retry after a crash.
 */
export interface Checkout {
  dir: string;
  /** Its path relative to the worktree root: empty, or ending in a slash. */
  prefix: string;
  privateGitDir: string;
  agentGitDir: string;
  /** Takes the place of a worktree's `agentGitDir` for agents and checks. A submodule has none. */
  scratchGitDir?: string;
  /** Whether the user's filter drivers apply. */
  isFiltered: boolean;
  options: GitOptions;
}

const CONFIG = {
  ...LFS_CONFIG,
  'core.bare': 'false',
  'core.sparseCheckout': 'false',
  'core.splitIndex': 'false',
  'core.ignoreStat': 'false',
  'core.untrackedCache': 'false',
};

export function getCheckout(clone: Clone, worktree: string, path = ''): Checkout {
  const dir = join(worktree, path);
  const id = hash('sha256', dir).slice(0, 16);
  const privateGitDir = join(getPrivateDir(worktree), id);
  // A submodule is another repository, so the parent's encryption keys do not apply to it.
  const filters = path ? undefined : getFilterSettings(clone);
  const variables = { ...filters?.variables, GIT_DIR: privateGitDir, GIT_WORK_TREE: dir };
  const options = { env: clone.env, author: clone.repo.author, config: { ...filters?.config, ...CONFIG }, variables };
  const isFiltered = Object.keys(filters?.config ?? {}).length > 0;
  return {
    dir,
    prefix: path && `${path}/`,
    privateGitDir,
    agentGitDir: path ? join(clone.dir, 'worktrees', id) : join(dir, '.git'),
    scratchGitDir: path ? undefined : getScratchGitDir(worktree),
    isFiltered,
    options,
  };
}

/** Initializes `privateGitDir`, with HEAD at `commit` if that is defined. */
export function openPrivateGitDir(clone: Clone, { privateGitDir }: Checkout, commit: string | undefined): void {
  ensureFilterConfig(clone);
  fs.mkdirSync(privateGitDir, { recursive: true });
  fs.rmSync(join(privateGitDir, 'index.lock'), { force: true });
  writeLineIfChanged(join(privateGitDir, 'commondir'), clone.dir);
  writeLineIfChanged(join(privateGitDir, 'HEAD'), commit ?? 'ref: refs/codearmy/unborn');
}

/**
 * Retries `attempt` once, after restoring permissions and deleting an index that a power failure may have corrupted.
 */
export async function withRepair<T>(checkout: Checkout, attempt: () => Promise<T>): Promise<T> {
  try {
    return await attempt();
  } catch {
    await grantAccessRecursively(checkout.dir);
    await removePath(join(checkout.privateGitDir, 'index'));
    return attempt();
  }
}

/** Resets `agentGitDir`, so that the checkout is a clean worktree of `clone`, detached at `commit`. */
export async function resetAgentGitDir(clone: Clone, checkout: Checkout, commit: string): Promise<void> {
  const { dir, prefix, privateGitDir, agentGitDir } = checkout;
  if (prefix) return resetSubmoduleGitDir(clone, checkout, commit);
  moveScratchGitDirOut(dir);
  // A directory, so that the sandbox can mount `scratchGitDir` on it.
  const files = { HEAD: `${commit}\n`, commondir: `${clone.dir}\n`, gitdir: `${agentGitDir}\n` };
  await syncDirectory(agentGitDir, buildDirectoryEntries(files));
  fs.linkSync(join(privateGitDir, 'index'), join(agentGitDir, 'index'));
  await resetScratchGitDir(clone, dir, commit, join(privateGitDir, 'index'));
}

async function resetSubmoduleGitDir(
  clone: Clone,
  { dir, privateGitDir, agentGitDir }: Checkout,
  commit: string,
): Promise<void> {
  const dotGit = join(dir, '.git');
  const files = { HEAD: commit, commondir: '../..', gitdir: dotGit };
  // Other git processes list `worktrees/`, so a new entry must appear atomically.
  const target = fs.existsSync(agentGitDir) ? agentGitDir : join(clone.dir, `new-${agentGitDir.slice(-16)}`);
  fs.mkdirSync(target, { recursive: true });
  for (const name of fs.readdirSync(target)) {
    if (!(name in files) && name !== 'modules') fs.rmSync(join(target, name), { recursive: true, force: true });
  }
  for (const [name, text] of Object.entries(files)) writeLineIfChanged(join(target, name), text);
  // Git replaces an index and never modifies it in place, so a hard link is equivalent to a copy.
  fs.linkSync(join(privateGitDir, 'index'), join(target, 'index'));
  if (target !== agentGitDir) {
    fs.mkdirSync(dirname(agentGitDir), { recursive: true });
    fs.renameSync(target, agentGitDir);
  }
  if (lstatIfExists(dotGit)?.isFile() === false) await removePath(dotGit);
  writeLineIfChanged(dotGit, `gitdir: ${agentGitDir}`);
}

function writeLineIfChanged(file: string, line: string): void {
  const previous = lstatIfExists(file)?.isFile() ? fs.readFileSync(file, 'utf8') : undefined;
  if (previous === `${line}\n`) return;
  // Overwriting a hash of the same length is a single write. Replacing the file would make ext4 flush it to disk.
  if (previous?.length === line.length + 1 && /^\w+$/.test(line)) {
    fs.writeFileSync(file, line, { flag: 'r+' });
  } else {
    fs.writeFileSync(`${file}.new`, `${line}\n`);
    fs.renameSync(`${file}.new`, file);
  }
}
