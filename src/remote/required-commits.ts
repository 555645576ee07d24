// What steps on other hosts need, besides the record.
import { findTask } from '../engine/selectors.ts';
import { runGit } from '../platform/git/git.ts';
import type { Clone } from '../platform/git/types.ts';
import type { RunRecord } from '../store/run-record.ts';

/** The tip of `repo`, and every commit that the record names for a task with a remote step in flight. */
export function listRequiredCommits({ state, history }: RunRecord, repo: string): string[] {
  const remoteSteps = Object.values(state.inFlight).flatMap(({ step }) => (step.host ? step : []));
  const taskCommits = remoteSteps
    .filter((step) => step.repo === repo)
    .flatMap(({ task: id = '' }) => [
      findTask(state, id)?.merges,
      findTask(state, id)?.conflicted,
      ...history
        .getTaskSteps(id)
        .flatMap(({ step, outcome }) => (step.repo === repo ? [step.base, step.commit, outcome?.commit] : [])),
    ]);
  return [state.repos[repo]?.tip, ...remoteSteps.map(({ tips }) => tips[repo]), ...taskCommits].flatMap(
    (commit) => commit || [],
  );
}

export async function listSubmoduleCommits(clone: Clone): Promise<string[]> {
  const listing = await runGit(clone.dir, ['for-each-ref', '--format=%(objectname)', 'refs/codearmy/fetched'], clone);
  return listing.split('\n').filter(Boolean);
}

/** The ended jobs whose output goes into the prompt of a remote step. */
export function listAwaitedJobIds({ state, history }: RunRecord): string[] {
  const remoteTaskIds = new Set(Object.values(state.inFlight).flatMap(({ step }) => (step.host && step.task) || []));
  return history.endedJobs.flatMap(({ step: { job } }) =>
    job?.askedIn && remoteTaskIds.has(job.task ?? '') ? job.id : [],
  );
}
