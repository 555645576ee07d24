import { findTask } from '../../../engine/selectors.ts';
import { InputError } from '../../../lib/errors.ts';
import { abbreviateCommit } from '../../../lib/text.ts';
import { stripCredentials } from '../../../platform/git/git.ts';
import { fetchCommit, resolveSourceRef } from '../../../platform/git/remote.ts';
import { formatGit } from '../../../platform/git/result-branch.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import { getRunClone } from '../../../store/clone.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { findTrialCommit, listTrialHeads } from '../reports/selectors.ts';

/**
 * Rejects `accept` if the user has changed the trial's branch, because the run would land its own commit instead. With
 * a forge, the push and the merge request perform this check.
 */
export async function assertTrialBranchUnchanged(record: RunRecord, trialId: string, env: Env): Promise<void> {
  const { spec, state } = record;
  if (state.policy.hasForge || findTask(state, trialId)?.next === 'done') return;
  const [trial] = listTrialHeads(record, (candidate) =>
    candidate.id === trialId ? findTrialCommit(state, candidate) : undefined,
  );
  if (!trial) return;
  const clone = getRunClone(record, spec.repos[0].name, env);
  // The run reports an unreachable repository, and republishes a deleted branch.
  const head = await resolveSourceRef(clone, trial.ref).catch(() => undefined);
  if (!head || head === trial.commit) return;
  if (record.history.getTaskSteps(trialId).some(({ outcome }) => outcome?.commit === head)) return;

  const { source, isUrl } = clone.repo;
  const renamed = `${trial.branch}-${abbreviateCommit(head)}`;
  if (isUrl) await fetchCommit(clone, head);
  const command = isUrl
    ? formatGit(clone.dir, 'push', stripCredentials(source), `${head}:refs/heads/${renamed}`, `:${trial.ref}`)
    : formatGit(source, 'branch', '-m', trial.branch, renamed);
  throw new InputError(
    `${trial.branch} is at ${abbreviateCommit(head)}, but \`accept\` takes ${trialId} as the run made it ` +
      `(${abbreviateCommit(trial.commit)}). To accept that, first keep your version under another name: ${command}`,
  );
}
