import { abbreviateCommit } from '../../lib/text.ts';
import type { ForgeError } from './errors.ts';
import type { MergeRequest, MergeResult } from './forge.ts';

export interface MergeStatus extends Pick<MergeRequest, 'state' | 'head'> {
  targetBranch: string;
  mergeCommit: string;
  /** `pending` clears without user action. */
  readiness: 'ready' | 'pending' | 'blocked';
  /** The forge's own term, for display. */
  reason: string;
}

/** The forge-specific operations on one merge request. */
interface MergeOperations {
  reference: string;
  readStatus(): Promise<MergeStatus>;
  /** The URL of an issue that the merge would close. */
  findClosedIssue(): Promise<string | undefined>;
  requestMerge(): Promise<unknown>;
}

/** Implements `Forge.merge`. */
export async function runGuardedMerge(
  { reference, readStatus, findClosedIssue, requestMerge }: MergeOperations,
  commit: string,
  target: string,
): Promise<MergeResult> {
  /** Returns undefined if the merge request can be merged now. */
  async function checkStatus(): Promise<MergeResult | undefined> {
    const { state, head, targetBranch, mergeCommit, readiness, reason } = await readStatus();
    const isOpen = state === 'open';
    // Anyone with write access can change the target, even to a branch that only the run's token may merge into.
    if (isOpen && targetBranch !== target)
      return { result: 'refused', note: `${reference} targets ${targetBranch}, not ${target}.` };
    if (isOpen && readiness === 'pending') return { result: 'wait', note: `${reference} is not ready (${reason}).` };
    if (head !== commit)
      return {
        result: 'refused',
        note: `${reference} is at ${abbreviateCommit(head)}, not at ${abbreviateCommit(commit)}.`,
      };
    if (state === 'merged') return { result: 'merged', commit: mergeCommit };
    if (isOpen && readiness === 'ready') return undefined;
    return { result: 'refused', note: `${reference} cannot be merged (${isOpen ? reason : state}).` };
  }

  const resultBefore = await checkStatus();
  if (resultBefore) return resultBefore;
  const closedIssue = await findClosedIssue();
  if (closedIssue) return { result: 'refused', note: `Merging ${reference} would close ${closedIssue}.` };
  const mergeError = await requestMerge().then(
    () => undefined,
    (error: ForgeError) => error,
  );
  // Neither a 200 nor an error proves whether the merge happened, so read the state again.
  return (
    (await checkStatus()) ?? {
      result: mergeError?.isPermanent ? 'refused' : 'wait',
      note: mergeError?.message ?? 'Not merged yet.',
    }
  );
}
