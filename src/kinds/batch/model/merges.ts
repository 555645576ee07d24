import { startPanelReview } from '../../../engine/panel.ts';
import { applyResultWithoutDebugger, transitionTask } from '../../../engine/reducers/task.ts';
import { getTask, isTaskFinished } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import type { Task } from '../../../engine/task.ts';
import { moveToGraveyard } from './item.ts';
import { getBatchPolicy, getBatchState, isItem } from './state.ts';

/** Defers each item that could not be merged until after the next round. It keeps its commit. */
export function applyRepositoryStepResult(state: RunState, step: Step, { returned = [], forbidden }: Outcome): void {
  if (forbidden) getBatchState(state).hasForbiddenTerm = true;
  for (const { task: id, note } of returned) {
    const task = getTask(state, id);
    if (!isItem(task) || isTaskFinished(task)) continue;
    const cause = { note, step: step.key };
    if (task.mergeRejectionCount > state.policy.limits.reworks) {
      moveToGraveyard(state, task, 'merge', cause);
      continue;
    }
    // It is rebased when it is selected again, so restore the commit without conflict markers.
    const { base, commit } = step.candidates?.find((candidate) => candidate.task === id) ?? {};
    transitionTask(task, 'wait', { base, commit, conflicted: undefined, reason: { code: 'sits_out', ...cause } });
    state.active = state.active.filter((other) => other !== id);
  }
}

/** Handles a task that merges the base or the remote: as in a campaign, but with the batch's roles. */
export function applyMergeTaskStepResult(state: RunState, task: Task, step: Step, outcome: Outcome): void {
  const [reviewer] = getBatchPolicy(state).panel;
  applyResultWithoutDebugger(state, task, step, outcome);
  if (task.next === 'merge' && step.kind !== 'review' && reviewer) startPanelReview(task, [reviewer]);
}
