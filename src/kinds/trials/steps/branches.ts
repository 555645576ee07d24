import { needsPushApproval } from '../../../engine/reducers/approval.ts';
import { getTask } from '../../../engine/selectors.ts';
import { tryGit } from '../../../platform/git/git.ts';
import { fastForwardAll, listUnpublishedHeads, publishResultBranch } from '../../../platform/git/publish.ts';
import { FETCH_ARGS, resolveSourceRef } from '../../../platform/git/remote.ts';
import type { StepContext } from '../../../runtime/steps/context.ts';
import { findTrialCommit, listTrialHeads, type TrialHead } from '../reports/selectors.ts';

type BranchError = { id: string; errorMessage: string };

/** Publishes each trial's branch to the user's repository. Returns an error for each branch that failed. */
export async function publishTrialBranches(context: StepContext): Promise<BranchError[]> {
  const { record } = context;
  const clone = context.getClone();
  const heads = listTrialHeads(record, (trial) => findTrialCommit(record.state, trial));
  const isWithheld = ({ id }: TrialHead) => clone.repo.isUrl && needsPushApproval(getTask(record.state, id));
  const withheld = heads.filter(isWithheld).map(({ id, branch }) => ({
    id,
    errorMessage: `The branch ${branch} was not pushed, because nobody has reviewed its CI definition.`,
  }));
  const publishableHeads = heads.filter((head) => !isWithheld(head));
  return [...withheld, ...(await publishBranches(context, publishableHeads))];
}

async function publishBranches(context: StepContext, heads: TrialHead[]): Promise<BranchError[]> {
  const clone = context.getClone();
  const unpublishedHeads = await listUnpublishedHeads(clone, heads).catch(() => heads);
  try {
    await fastForwardAll(clone, unpublishedHeads);
    return [];
  } catch {
    // Retries each branch separately, to recover it or to get its error.
    const errors = [];
    for (const head of await listUnpublishedHeads(clone, unpublishedHeads).catch(() => unpublishedHeads)) {
      const errorMessage = await publishTrialBranch(context, head);
      if (errorMessage) errors.push({ id: head.id, errorMessage });
    }
    return errors;
  }
}

/** A reopened trial has a new commit, which may overwrite only a commit that this run published. */
async function publishTrialBranch(
  context: StepContext,
  { id, branch, ref, commit }: TrialHead,
): Promise<string | undefined> {
  const clone = { ...context.getClone(), repo: { ...context.getClone().repo, branch } };
  const error = await publishResultBranch(clone, commit);
  if (!error || clone.repo.isUrl) return error;
  const head = await resolveSourceRef(clone, ref);
  if (!head || !context.record.history.getTaskSteps(id).some(({ outcome }) => outcome?.commit === head)) return error;
  const replaced = await tryGit(clone.repo.source, [...FETCH_ARGS, '--', clone.dir, `+${commit}:${ref}`], clone);
  return replaced.code === 0 ? undefined : error;
}
