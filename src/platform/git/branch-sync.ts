import pLimit from 'p-limit';
import { getErrorMessage } from '../../lib/errors.ts';
import { importCommit } from './clone.ts';
import { runGit, splitNulSeparated, stripCredentials } from './git.ts';
import { findCheckout, planLanding } from './land.ts';
import { hasInterruptedLanding, recoverLanding } from './landing-transaction.ts';
import { publishResultBranch } from './publish.ts';
import { graftTree } from './rebase.ts';
import { containsCommit } from './refs.ts';
import { resolveSourceRef } from './remote.ts';
import type { Clone } from './types.ts';

/** A repository has one landing transaction at a time, and recovery would undo another one of this process. */
const checkoutMutex = pLimit(1);

/** What a person changed on the result branch. */
export interface BranchCommits {
  head: string;
  /** Set if they rewrote the branch. Merging this commit applies exactly their change, removals included. */
  graft?: string;
  /** The commits that they dropped or reverted. */
  removedCommits: string[];
}

/** Fetches a person's changes to the result branch. `knownHead` is the last head that `tip` accounts for. */
export async function findBranchCommits(
  clone: Clone,
  tip: string,
  knownHead: string | undefined,
): Promise<BranchCommits | undefined> {
  const head = await resolveSourceRef(clone, `refs/heads/${clone.repo.branch}`);
  if (!head || head === knownHead || head === tip) return undefined;
  return compareBranchHead(clone, tip, knownHead, head);
}

/** Like `findBranchCommits`, for a `head` that the clone or its source has. */
export async function compareBranchHead(
  clone: Clone,
  tip: string,
  knownHead: string | undefined,
  head: string,
): Promise<BranchCommits | undefined> {
  const isInResult = await containsCommit(clone, tip, head);
  if (!isInResult) await importCommit(clone, head);
  if (!knownHead || (await containsCommit(clone, head, knownHead)))
    return isInResult ? undefined : { head, removedCommits: await listRevertedCommits(clone, tip, head) };

  // An amended or rebased commit usually keeps its subject.
  const keptSubjects = new Set((await listCommits(clone, knownHead, head, '%s')).map(({ text }) => text));
  const droppedCommits = (await listCommits(clone, head, knownHead, '%s')).filter(
    ({ text }) => !keptSubjects.has(text),
  );
  const removedCommits = [
    ...droppedCommits.map(({ commit }) => commit),
    ...(await listRevertedCommits(clone, tip, head)),
  ];
  return { head, graft: await graftTree(clone, head, [knownHead, head]), removedCommits };
}

/** The commits that `git revert` has undone between `tip` and `head`. */
async function listRevertedCommits(clone: Clone, tip: string, head: string): Promise<string[]> {
  const revertedCommits = new Set<string>();
  // Newest first, so that a revert that was itself reverted is skipped.
  for (const { commit, text } of await listCommits(clone, tip, head, '%b')) {
    if (revertedCommits.has(commit)) continue;
    for (const [, target = ''] of text.matchAll(/^This reverts commit ([0-9a-f]{40,64})/gm))
      revertedCommits.add(target);
  }
  return [...revertedCommits];
}

/** Each commit in `from..to`, newest first, with the `text` of the log `format`. */
async function listCommits(clone: Clone, from: string, to: string, format: string) {
  const args = ['log', '-z', '--topo-order', '--no-show-signature', `--format=%H ${format}`, `${from}..${to}`];
  return splitNulSeparated(await runGit(clone.dir, args, clone)).map((entry) => {
    const separatorIndex = entry.indexOf(' ');
    return { commit: entry.slice(0, separatorIndex), text: entry.slice(separatorIndex + 1) };
  });
}

/** Like `publishResultBranch`, but also fast-forwards a checkout of the branch, unless that would touch an edit. */
export async function advanceResultBranch(clone: Clone, commit: string): Promise<string | undefined> {
  const { branch, source, isUrl } = clone.repo;
  const ref = `refs/heads/${branch}`;
  const errorMessage = await publishResultBranch(clone, commit);
  if (!errorMessage || isUrl || !(await findCheckout(clone, ref).catch(() => undefined))) return errorMessage;
  const subject = `The branch ${branch} in ${stripCredentials(source)} is checked out`;
  try {
    const refusal = await checkoutMutex(() => fastForwardCheckout(clone, ref, commit));
    return refusal && `${subject}, and ${refusal}`;
  } catch (error) {
    return `${subject}, and cannot be updated (${getErrorMessage(error)}). Switch to another branch there.`;
  }
}

async function fastForwardCheckout(clone: Clone, ref: string, commit: string): Promise<string | undefined> {
  if (await hasInterruptedLanding(clone)) await recoverLanding(clone);
  const plan = await planLanding({ ...clone, repo: { ...clone.repo, baseRef: ref } }, commit, { isRetry: true });
  const apply = await plan.prepare?.();
  await apply?.();
  return plan.errorMessage;
}
