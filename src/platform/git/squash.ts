// A squashed result shares no commit with the base branch, so it is recognized by its tree. That also holds after the
// user has amended the squash commit's message.
import { runGit, toMessageArgument } from './git.ts';
import { getMergeSettings, graftTree } from './rebase.ts';
import { containsCommit, updateRefs } from './refs.ts';
import type { Clone } from './types.ts';

/** `copy`, on the base branch, has the same tree as `original`, which only the result contains. */
interface LandedCopy {
  copy: string;
  original: string;
}

/** The newest copy in `head`, the head of the base branch, of a commit of the result `tip`. */
export async function findLandedCopy(clone: Clone, head: string, tip: string): Promise<LandedCopy | undefined> {
  const listCommits = async (range: string) => {
    const output = await runGit(clone.dir, ['rev-list', '--topo-order', '--format=%T %H', range], clone);
    return [...output.matchAll(/^([\da-f]+) ([\da-f]+)$/gm)].map(([, tree = '', commit = '']) => ({ tree, commit }));
  };
  const [baseCommits, resultCommits] = await Promise.all([
    listCommits(`${clone.repo.baseCommit}..${head}`),
    listCommits(`${head}..${tip}`),
  ]);
  const originals = new Map(resultCommits.reverse().map(({ tree, commit }) => [tree, commit]));
  for (const { tree, commit } of baseCommits) {
    const original = originals.get(tree);
    if (original) return { copy: commit, original };
  }
  return undefined;
}

/**
 * The commit to merge into `tip` in place of `head`, if `head` has a squash that `tip` lacks. It has the tree of
 * `head`, and the squashed commit as a parent. Without that merge base, later changes to the squashed work would
 * conflict with it, and a revert of it would be undone.
 */
export async function linkSquashedBase(clone: Clone, head: string, tip: string): Promise<string | undefined> {
  const landed = await findLandedCopy(clone, head, tip);
  if (!landed || (await containsCommit(clone, tip, landed.copy))) return undefined;
  const link = await graftTree(clone, head, [head, landed.original], 'Link a squash');
  await updateRefs(clone, { [`refs/codearmy/fetched/${link}`]: link });
  return link;
}

/** The messages of the commits in `tip` but in none of `excluded`, oldest first and without merges. */
export async function listCommitMessages(clone: Clone, tip: string, excluded: string[]): Promise<string[]> {
  const args = ['rev-list', '--reverse', '--no-merges', '--no-commit-header', '--format=%B%x00', tip, '--not'];
  const output = await runGit(clone.dir, [...args, ...excluded], clone);
  return output.split('\0').flatMap((message) => message.trim() || []);
}

/** Creates a commit with the tree of `tip` and `head` as its only parent. */
export async function createSquashCommit(clone: Clone, head: string, tip: string, message: string): Promise<string> {
  const args = ['commit-tree', '-p', head, '-m', toMessageArgument(message), `${tip}^{tree}`];
  return (await runGit(clone.dir, args, getMergeSettings(clone, Date.now()))).trim();
}
