import { join } from 'node:path';
import { isWithin, lstatIfExists, removePath } from '../fs/files.ts';
import type { HomePaths } from '../home/paths.ts';
import { moveToTrash } from '../home/trash.ts';
import type { Clone } from './types.ts';
import { checkOut, removeUntracked } from './worktree/checkout.ts';
import { findCopies, syncCopies } from './worktree/copies.ts';
import { listEdits } from './worktree/edits.ts';
import { getCheckout } from './worktree/git-dirs.ts';
import {
  clearAgentStart,
  getAgentStartTime,
  readWorktreeMetadata,
  writeWorktreeMetadata,
} from './worktree/metadata.ts';
import { restoreSetupGitFiles } from './worktree/scratch-git-dir.ts';
import { runSetup } from './worktree/setup.ts';
import { findModifiedSetupOutput, findOutdatedSetupOutput, getReusableSetupOutput } from './worktree/setup-reuse.ts';
import { isInstalledOutput, isLockFile } from './worktree/tool-files.ts';
import { removeWrittenSince } from './worktree/untracked-files.ts';

export { markAgentStart } from './worktree/metadata.ts';

interface PrepareOptions {
  /** The previous agent is resuming, so its ignored files are kept. */
  keepAgentFiles?: boolean;
  /** Checks are about to run, so the output of earlier checks is removed, except installed packages and caches. */
  forChecks?: boolean;
  /** Every untracked file is removed, and `setup` runs again. */
  isClean?: boolean;
  /** Runs the repository's setup commands in the worktree. True on success. */
  setup?: () => Promise<boolean>;
}

/**
 * Resets the pooled worktree `dir` to `commit`, plus the `copy` files and the output of setup and checks. Unsaved edits
 * are lost, and the caller must have exclusive use of `dir`.
 * Returns whether no untracked file of an earlier step remains, so that `dir` equals a clean checkout.
 */
export async function prepareWorktree(
  clone: Clone,
  dir: string,
  commit: string,
  { keepAgentFiles, forChecks, isClean, setup }: PrepareOptions = {},
): Promise<boolean> {
  const run = clone.repo.setup.length > 0 ? setup : undefined;
  const previous = readWorktreeMetadata(dir);
  const since = getAgentStartTime(dir);
  const [{ submodules, untracked }, expectedCopies] = await Promise.all([
    checkOut(clone, dir, commit),
    findCopies(clone),
  ]);
  const isResuming = keepAgentFiles && since !== undefined;
  const lastSetup = previous.setup;
  const modified =
    lastSetup && !isResuming ? await findModifiedSetupOutput(dir, lastSetup, untracked, since) : 'nothing';
  const outdated = run
    ? await findOutdatedSetupOutput(clone, lastSetup, isResuming ? undefined : { commit, copies: expectedCopies })
    : 'nothing';
  const needsFullReset = isClean === true || modified === 'all' || outdated === 'all';
  const needsSetup = needsFullReset || modified !== 'nothing' || outdated !== 'nothing';
  const reusedPaths = needsFullReset ? [] : getReusableSetupOutput(lastSetup, needsSetup);

  // Persisted first, so that partly removed output is not reused after a crash.
  const metadata = {
    ...previous,
    submodules,
    setup: lastSetup && needsSetup ? { ...lastSetup, ok: false } : lastSetup,
  };
  await writeWorktreeMetadata(dir, metadata);
  const remainingPaths = untracked.filter((path) => !reusedPaths.includes(path));
  if (remainingPaths.length > 0)
    await removeUntracked(clone, dir, submodules, { except: reusedPaths, includeIgnored: needsFullReset });
  const isCheckOutput = (path: string) =>
    !isInstalledOutput(dir, path) && !Object.keys(expectedCopies).some((copy) => isWithin(copy, path));
  for (const path of remainingPaths) {
    if ((lastSetup && Object.hasOwn(lastSetup.output, path)) || (forChecks && isCheckOutput(path)))
      await removePath(join(dir, path));
    else if (since !== undefined && !isResuming) await removeWrittenSince(join(dir, path), since);
  }
  if (!isResuming) clearAgentStart(dir);
  const hasReusedFiles = untracked.some(
    (path) => !Object.hasOwn(expectedCopies, path) && lstatIfExists(join(dir, path)),
  );

  const isUntracked = (path: string) => untracked.some((root) => isWithin(path, root));
  const copies = await syncCopies(clone, dir, expectedCopies, previous.copies, isUntracked);
  const updatedMetadata = { ...metadata, copies };
  if (run && needsSetup) await runSetup(clone, dir, updatedMetadata, { commit, reusedPaths, run });
  else {
    if (!needsSetup) await restoreSetupGitFiles(dir);
    await writeWorktreeMetadata(dir, updatedMetadata);
  }
  return !hasReusedFiles && (!run || needsSetup);
}

/** The tracked files that have changed since the worktree was prepared, other than by setup or as lock files. */
export async function listModifiedSources(clone: Clone, dir: string): Promise<string[]> {
  const { setup, copies } = readWorktreeMetadata(dir);
  const isExpected = (path: string) => isLockFile(path) || Object.hasOwn({ ...setup?.edits, ...copies }, path);
  return (await listEdits(getCheckout(clone, dir)))
    .filter(({ isNew, path }) => !isNew && !isExpected(path))
    .map(({ path }) => path);
}

/** Moves every worktree of a run to the trash of `home`, and removes their administrative directories in `clones`. */
export async function removeWorktrees(home: HomePaths, worktreesDir: string, clones: Clone[]): Promise<void> {
  if (lstatIfExists(worktreesDir)) moveToTrash(home, worktreesDir);
  for (const clone of clones) await removePath(join(clone.dir, 'worktrees'));
}
