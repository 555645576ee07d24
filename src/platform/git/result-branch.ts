import { abbreviateCommit, shortenRef } from '../../lib/text.ts';
import { formatShellCommand } from '../process/quote.ts';
import { stripCredentials } from './git.ts';
import { findCheckout } from './land.ts';
import { compareRef } from './publish.ts';
import { containsCommit } from './refs.ts';
import { fetchCommit, resolveSourceRef } from './remote.ts';
import type { Clone } from './types.ts';

/** A difference between the result branch, as the user sees it, and the result that the run verified. */
export interface BranchChange {
  /** The branch's commit. Undefined if the branch was deleted. */
  head?: string;
  /** The base branch contains the changed branch already, so there is nothing to land. */
  isMerged: boolean;
  /** The branch has work that `update` can adopt: it was not deleted, or reset to before the run. */
  isAdoptable?: boolean;
  /** What differs, and the command that resolves it. */
  message: string;
}

/** Compares the result branch of the source with `tip`, the run's result on top of commit `base`. */
export async function findBranchChange(clone: Clone, base: string, tip: string): Promise<BranchChange | undefined> {
  const { branch, baseRef, source } = clone.repo;
  const head = await resolveSourceRef(clone, `refs/heads/${branch}`);
  if (head === tip) return undefined;
  const subject = `${branch} in ${stripCredentials(source)}`;
  const isInBase = async (commit: string) => !!baseRef && (await compareRef(clone, baseRef, commit)) === 'contains';
  if (head && !(await containsCommit(clone, tip, head))) await fetchCommit(clone, head);

  if (!head || (await containsCommit(clone, base, head))) {
    // Deleting a branch after merging it is not an error.
    if (await isInBase(tip)) return undefined;
    const description = head ? `was reset to ${abbreviateCommit(head)}, before the run's commits` : 'was deleted';
    const command = await formatFastForward(clone, `refs/heads/${branch}`, tip);
    return {
      head,
      isMerged: false,
      message: `${subject} ${description}. To restore it to the run's result: ${command}`,
    };
  }
  const mismatch = `${subject} is at ${abbreviateCommit(head)}, not at the result that the run verified (${abbreviateCommit(tip)}).`;
  const advice = baseRef?.startsWith('refs/heads/')
    ? `To merge it as it is, without checks: ${await formatMerge(clone, baseRef, head)}`
    : 'Merge it where you want it.';
  return { head, isAdoptable: true, isMerged: await isInBase(head), message: `${mismatch} ${advice}` };
}

/** A command that fast-forwards `ref` of the source to a commit of the clone. */
async function formatFastForward(clone: Clone, ref: string, commit: string): Promise<string> {
  const { source, isUrl } = clone.repo;
  if (isUrl) return formatGit(clone.dir, 'push', stripCredentials(source), `${commit}:${ref}`);
  const checkout = await findCheckout(clone, ref);
  return checkout
    ? formatGit(checkout, 'pull', '--ff-only', clone.dir, commit)
    : formatGit(source, 'fetch', clone.dir, `${commit}:${ref}`);
}

/** A command that merges the result branch, which is at `head`, into `baseRef`. */
async function formatMerge(clone: Clone, baseRef: string, head: string): Promise<string> {
  const { source, isUrl, branch } = clone.repo;
  const checkout = isUrl ? undefined : await findCheckout(clone, baseRef);
  if (checkout) return formatGit(checkout, 'merge', '--no-edit', branch);
  if ((await compareRef(clone, baseRef, head)) !== 'diverged') return formatFastForward(clone, baseRef, head);
  const base = shortenRef(baseRef);
  if (!isUrl) return `${formatGit(source, 'switch', base)} && ${formatGit(source, 'merge', '--no-edit', branch)}`;
  const directory = `${clone.repo.name}-${abbreviateCommit(head)}`;
  return [
    formatGit('.', 'clone', '--branch', base, stripCredentials(source), directory),
    formatGit(directory, 'merge', '--no-edit', `origin/${branch}`),
    formatGit(directory, 'push', 'origin', base),
  ].join(' && ');
}

/** A git command for the user's shell. */
export const formatGit = (directory: string, ...args: string[]): string =>
  formatShellCommand(['git', '-C', directory, ...args]);
