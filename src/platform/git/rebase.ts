import { withFilteredMerge } from './filters/merge.ts';
import { encryptChangedFiles } from './filters/unencrypted.ts';
import { getStdoutOrThrow, runGit, splitNulSeparated, toMessageArgument, tryGit } from './git.ts';
import type { Clone } from './types.ts';

interface RebaseInput {
  commit: string;
  message: string;
  merges?: string;
}

/** Overrides the user's settings, so that merges are deterministic. */
const MERGE_CONFIG = {
  'merge.conflictStyle': 'merge',
  'merge.renames': 'true',
  'merge.directoryRenames': 'conflict',
  'merge.renormalize': 'false',
};

export const MERGE_TREE_COMMAND = 'merge-tree --write-tree --name-only --no-messages --allow-unrelated-histories';

/** Rebases `commit` onto `tip` as one commit. Undefined on a conflict. Deterministic. */
export async function tryRebaseChange(clone: Clone, commit: string, tip: string): Promise<string | undefined> {
  const rebased = await rebaseChange(clone, tip, { commit, message: 'Work so far' }, 0);
  return rebased.conflicted ? undefined : rebased.commit;
}

/** Rebases `change` onto `base` as one commit, with conflict markers if it conflicts. */
export async function rebaseChange(clone: Clone, base: string, change: RebaseInput, at: number) {
  const options = getMergeSettings(clone, at);
  // `listFilesWithConflictMarkers` depends on these labels.
  const sides = { ours: `${base}^0`, theirs: `${change.commit}^0` };
  const args = [...MERGE_TREE_COMMAND.split(' '), '-z', sides.ours, sides.theirs];
  const merged = await withFilteredMerge(clone, sides, options, (cwd, settings) => tryGit(cwd, args, settings));
  const conflicted = merged.code === 1 && merged.stdout !== '';
  const [mergedTree = '', ...conflicts] = splitNulSeparated(conflicted ? merged.stdout : getStdoutOrThrow(merged));
  const tree = change.merges ? mergedTree : await encryptChangedFiles(clone, base, mergedTree);
  const parents = ['-p', base, ...(change.merges ? ['-p', change.merges] : [])];
  const commit = await runGit(
    clone.dir,
    ['commit-tree', ...parents, '-m', toMessageArgument(change.message), tree],
    options,
  );
  return { commit: commit.trim(), conflicted, conflicts };
}

/** Creates a commit with the tree of `treeSource`, to set the merge base of a later merge. Deterministic. */
export async function graftTree(
  clone: Clone,
  treeSource: string,
  parents: string[],
  message = 'Graft',
): Promise<string> {
  const args = ['commit-tree', ...parents.flatMap((parent) => ['-p', parent]), '-m', message, `${treeSource}^{tree}`];
  return (await runGit(clone.dir, args, getMergeSettings(clone, 0))).trim();
}

/**
 * Applies the diff from `base` to its child `commit` as a child of `onto`, with conflict markers if it conflicts.
 * `onto` need not descend from `base`: it is merged as `ours`, a child of `base` with its tree. Deterministic.
 */
export async function moveChange(
  clone: Clone,
  { base, commit }: { base: string; commit: string },
  onto: string,
  message: string,
) {
  if (base === onto) return { commit, conflicted: false, conflicts: [], ours: onto };
  // Both sides are children of `base`, so it is their merge base.
  const ours = await graftTree(clone, onto, [base]);
  const merged = await rebaseChange(clone, ours, { commit, message }, 0);
  return { ...merged, ours, commit: await graftTree(clone, merged.commit, [onto], message) };
}

export const getMergeSettings = ({ env, repo }: Clone, at: number) => ({
  env,
  author: repo.author,
  at,
  config: MERGE_CONFIG,
});

/** Creates a child of `tip` that undoes `commit`, with conflict markers if it conflicts. Deterministic. */
export async function revertCommit(clone: Clone, tip: string, commit: string) {
  return moveChange(clone, { base: commit, commit: await graftTree(clone, `${commit}^`, [commit]) }, tip, 'Graft');
}
