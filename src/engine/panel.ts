import { blockTask, transitionTask } from './reducers/task.ts';
import type { Role } from './roles.ts';
import type { RunState } from './state.ts';
import type { Outcome, Step } from './steps.ts';
import type { ReviewResult, Task } from './task.ts';

/**
 * Schedules a review of `task` by each of `roles`, in separate sessions. They run sequentially, so a panel needs one
 * slot. `retainedVotes` stay valid when only part of the panel reviews again.
 */
export function startPanelReview(task: Task, roles: Role[], retainedVotes: ReviewResult[] = []): void {
  transitionTask(task, 'review', { role: roles[0], panel: { waiting: roles, votes: retainedVotes } });
}

/** Applies the outcome of a `review` step. Returns all votes after the last one; the caller then transitions `task`. */
export function applyVoteResult(state: RunState, task: Task, step: Step, outcome: Outcome): ReviewResult[] | undefined {
  const { result, score, note } = outcome;
  const { waiting: [role = '', ...waiting] = [], votes = [] } = task.panel ?? {};
  if (result !== 'approve' && result !== 'rework' && result !== 'reject') {
    // A missing verdict does not count as a vote.
    if (++task.invalidResultCount > state.policy.limits.failures)
      blockTask(task, { code: 'no_verdict', note, step: step.key });
    return undefined;
  }
  startPanelReview(task, waiting, [...votes, { role, result, score, step: step.key }]);
  return waiting.length === 0 ? task.panel?.votes : undefined;
}
