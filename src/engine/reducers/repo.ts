import { patch } from '../../lib/patch.ts';
import { abbreviateCommit } from '../../lib/text.ts';
import { computeBackoffMs, getRepo, getTask, isTaskFinished } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { Outcome, Step } from '../steps.ts';
import { applyBranchCommits } from './adoption.ts';
import { rebaseEarlyChecks } from './early-checks.ts';
import { addMergeTask } from './merge-task.ts';
import { advanceRestorePoint, recordLandedTask } from './reopen.ts';
import { blockTask, finishTask, transitionTask } from './task.ts';

/** A merge rejection is caused by another task landing first, so its limit is higher than `limits.reworks`. */
const EXTRA_MERGE_REJECTIONS = 3;
/** Debounces publishing. The factor limits the share of time that a slow publish takes. */
export const PUBLISH_INTERVAL_MS = 3000;
const PUBLISH_DELAY_FACTOR = 20;

export function applyMergeResult(state: RunState, step: Step, outcome: Outcome): void {
  const { landed = [], returned = [], hasUncheckedChanges } = outcome;
  const repo = getRepo(state, step.repo);
  if (hasUncheckedChanges) repo.hasUncheckedChanges = true;
  for (const { task: id, commit } of landed) {
    // A landed task is done, even if it was cancelled during the merge.
    const task = getTask(state, id);
    finishTask(state, task, 'done', { commit });
    if (commit === repo.tip) task.landedNothing = true;
    repo.tip = commit;
    if (task.adoption && !task.adoption.isRemote) repo.adoptedHead = task.adoption.head;
    recordLandedTask(state, id);
    repo.hasFailingChecks = false;
    repo.hasTaskChecks ||= task.hasOwnChecks;
    // Checks may read the other repositories' results.
    for (const { name, hasSetup, hasChecks } of state.policy.repos) {
      const otherRepo = getRepo(state, name);
      otherRepo.needsRecheck = (hasSetup || hasChecks || otherRepo.hasTaskChecks) && !otherRepo.hasFailingChecks;
    }
    if (!task.isRemote) repo.base = task.merges ?? repo.base;
  }
  rebaseEarlyChecks(state, outcome);
  for (const rejection of returned) returnChange(state, step, rejection);
  applyDeferrals(state, outcome);
}

export function applyDeferrals(state: RunState, { deferred = [] }: Outcome): void {
  for (const { task, paths } of deferred) patch(getTask(state, task), { awaitedPaths: paths, isProbeDue: true });
}

/** Gives a change that `step` could not combine with the tip back to its executor. */
export function returnChange(state: RunState, step: Step, rejection: NonNullable<Outcome['returned']>[number]): void {
  const { task: id, base, commit, why, note, paths } = rejection;
  const task = getTask(state, id);
  if (isTaskFinished(task)) return;
  task.base = base;
  task.commit = commit;
  task.conflicted = why === 'conflict' ? commit : undefined;
  task.conflictPaths = paths;
  if (paths) getRepo(state, task.repo).hasHadConflict = true;
  if (++task.mergeRejectionCount > state.policy.limits.reworks + EXTRA_MERGE_REJECTIONS)
    blockTask(task, { code: 'merges', note, step: step.key });
  else transitionTask(task, 'execute');
}

/** The base's new commits become a task, which goes through the merge queue like any other. */
export function applyFetchBaseResult(state: RunState, step: Step, { commit: head, graft }: Outcome): void {
  const repo = getRepo(state, step.repo);
  // An `update` that arrived during a conditional step still needs its own.
  repo.needsBaseUpdate &&= step.onlyIfLanded === true && !repo.updatesOnlyIfLanded;
  repo.updatesOnlyIfLanded = undefined;
  if (!head) return;
  if (state.phases.length === 0) {
    repo.base = head;
    repo.tip = head;
    repo.baseChecked = false;
  } else
    addMergeTask(state, step.repo, head, {
      title: `Merge the base at ${abbreviateCommit(head)}`,
      commit: graft ?? head,
    });
}

export function applyPublishResult(state: RunState, step: Step, { result, note, ms = 0, adoption }: Outcome): void {
  const repo = getRepo(state, step.repo);
  repo.needsBranchCheck = undefined;
  const errorMessage = adoption ? applyBranchCommits(state, step.repo, adoption) : note;
  if (adoption && !errorMessage) repo.publishError = undefined;
  else if (step.checkOnly) return;
  else if (result === 'done') {
    repo.published = step.tips[step.repo];
    repo.adoptedHead = undefined;
    repo.offeredHead = undefined;
    repo.publishError = undefined;
    repo.publishAfter = state.updatedAt + Math.max(PUBLISH_INTERVAL_MS, ms * PUBLISH_DELAY_FACTOR);
    advanceRestorePoint(state, step.repo);
  } else {
    const attemptCount = repo.publishError?.attemptCount ?? 0;
    repo.publishError = { note: errorMessage ?? '', attemptCount: attemptCount + 1 };
    repo.publishAfter = state.updatedAt + computeBackoffMs(attemptCount, PUBLISH_INTERVAL_MS, 6 * 3_600_000);
  }
}

/** Applies to the baseline step of every kind of run, whatever its result. */
export function applyCommandAvailability(state: RunState, step: Step, { skipped, lacksProgram }: Outcome): void {
  patch(getRepo(state, step.repo), {
    skippedCommands: skipped?.failures.map(({ command }) => command),
    areAllChecksSkipped: skipped?.includesAllChecks,
    lacksProgram,
  });
}

export function applyBaselineResult(state: RunState, step: Step, { result, note }: Outcome): void {
  if (result === 'done' || state.policy.allowRedBase)
    patch(getRepo(state, step.repo), { baseChecked: true, hasFailingChecks: result !== 'done' });
  else state.hold = { code: 'red_base', note, step: step.key };
}
