// Commits that a person adds to the result branch become a task, which goes through the merge queue like any other.
import { abbreviateCommit } from '../../lib/text.ts';
import type { Adoption } from '../feedback.ts';
import type { RunModel } from '../model.ts';
import { getRepo, isAdopting } from '../selectors.ts';
import type { RunState } from '../state.ts';
import { addMergeTask } from './merge-task.ts';

const CANCELLED_NOTE =
  'It has commits whose merge was cancelled. `resume` merges them again; to leave them out, remove them first.';

/** Schedules a `publish` step that looks for a person's commits. New work waits for it. */
export function requestBranchCheck(state: RunState): void {
  for (const repo of Object.values(state.repos)) if (repo.published) repo.needsBranchCheck = true;
}

export function enqueueAdoption(state: RunState, repoName: string, adoption: Adoption): void {
  const repo = getRepo(state, repoName);
  repo.adoptions = [...(repo.adoptions ?? []), adoption];
}

/** Queues the commits that a `publish` step found. Returns an error message if a person cancelled their merge. */
export function applyBranchCommits(state: RunState, repoName: string, adoption: Adoption): string | undefined {
  const repo = getRepo(state, repoName);
  // The next `publish` step finds whatever the current adoption lacks.
  if (isAdopting(state, repoName)) return undefined;
  if (repo.offeredHead === adoption.head) return CANCELLED_NOTE;
  repo.offeredHead = adoption.head;
  enqueueAdoption(state, repoName, adoption);
  return undefined;
}

/** Adds a task for each queued adoption. A run-level step may move the tip or clean up, so none may be running. */
export function activateAdoptions(model: RunModel, state: RunState): void {
  for (const [name, repo] of Object.entries(state.repos)) {
    if (!repo.adoptions || state.running || state.ended || state.aborting || state.abortingUpdate) continue;
    if (state.phases.length === 0 || model.canAdoptCommits?.(state) === false) continue;
    for (const adoption of repo.adoptions) addAdoptionTask(model, state, name, adoption);
    repo.adoptions = undefined;
  }
}

function addAdoptionTask(model: RunModel, state: RunState, name: string, adoption: Adoption): void {
  const repo = getRepo(state, name);
  const { head, graft } = adoption;
  if (adoption.isBase) {
    addMergeTask(state, name, head, { title: `Merge the base at ${abbreviateCommit(head)}` });
    return;
  }
  // After a remote rewrite the local branch has the old commits, which would then be adopted as a rewrite too.
  const replacesHistory = graft !== undefined && !adoption.isRemote && canReplaceHistory(model, state, name);
  if (replacesHistory) {
    repo.tip = head;
    repo.adoptedHead = head;
    repo.needsRecheck =
      repo.hasTaskChecks || state.policy.repos.some((other) => other.name === name && other.hasChecks);
    state.cleanedUp = false;
  }
  const id = addMergeTask(state, name, head, {
    title: `Merge the commits added to the branch at ${abbreviateCommit(head)}`,
    isRemote: true,
    adoption,
    commit: replacesHistory ? head : (graft ?? head),
    hasOwnChecks: repo.hasTaskChecks === true,
  });
  state.requestedTaskIds = [...(state.requestedTaskIds ?? []), id];
}

/**
 * Whether a rewritten branch can become the result as it is. Otherwise it is merged, which keeps its content, and
 * keeps the replaced commits as ancestors for the work that is based on them.
 */
function canReplaceHistory(model: RunModel, state: RunState, name: string): boolean {
  const { tip, published } = getRepo(state, name);
  const hasDependentWork = Object.values(state.tasks).some(
    ({ repo, next, commit, stepCount, running }) =>
      repo === name && next !== 'done' && (commit !== undefined || stepCount > 0 || running),
  );
  return Boolean(model.allowsHistoryRewrite) && !state.policy.hasForge && tip === published && !hasDependentWork;
}
