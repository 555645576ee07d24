import { getStdoutOrThrow, tryGit } from '../../../platform/git/git.ts';
import { fetchLfsFiles } from '../../../platform/git/lfs.ts';
import { containsCommit, findMergeBase, getSignedRef } from '../../../platform/git/refs.ts';
import { fetchCommit, resolveSourceRef } from '../../../platform/git/remote.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import type { Forge } from '../forge.ts';
import { createForgeClone } from '../push.ts';

export interface TargetComparison {
  head: string;
  targetHead: string;
  mergeBase?: string;
  hasConflict: boolean;
}

/** Fetches `commit` and its LFS files from the forge, since the user's repository may lack them. */
export async function fetchFromForge(forge: Forge, record: RunRecord, repo: string, commit: string): Promise<void> {
  const clone = await createForgeClone(forge, record, repo);
  await fetchCommit(clone, commit);
  await fetchLfsFiles(clone, commit, clone.repo);
}

/** Asks git, because the API may still report the head from before a push, which looks like a reset of the branch. */
export async function confirmBranchHead(forge: Forge, record: RunRecord, repo: string, head: string): Promise<boolean> {
  const clone = await createForgeClone(forge, record, repo);
  return (await resolveSourceRef(clone, `refs/heads/${clone.repo.branch}`)) === head;
}

/** The id that `commit` has in the history of `head`: its own, or that of its signed copy. */
export async function findPushedCommit(
  forge: Forge,
  record: RunRecord,
  repo: string,
  { head, commit }: { head: string; commit: string },
): Promise<string | undefined> {
  const clone = await createForgeClone(forge, record, repo);
  if (await containsCommit(clone, head, commit)) return commit;
  const copy = (await tryGit(clone.dir, ['rev-parse', '--verify', '-q', getSignedRef(commit)], clone)).stdout.trim();
  return copy && (await containsCommit(clone, head, copy)) ? copy : undefined;
}

/** Uses git, because a forge computes mergeability lazily and may report that of an earlier commit. */
export async function compareWithTarget(
  forge: Forge,
  record: RunRecord,
  repo: string,
  { head, targetHead }: Pick<TargetComparison, 'head' | 'targetHead'>,
): Promise<TargetComparison> {
  const clone = await createForgeClone(forge, record, repo);
  await fetchCommit(clone, targetHead);
  const mergeBase = await findMergeBase(clone, head, targetHead);
  if (!mergeBase || mergeBase === targetHead) return { head, targetHead, mergeBase, hasConflict: false };
  const result = await tryGit(clone.dir, ['merge-tree', '--write-tree', '--no-messages', head, targetHead], clone);
  if (result.code !== 1) getStdoutOrThrow(result);
  return { head, targetHead, mergeBase, hasConflict: result.code === 1 };
}
