import { patch } from '../../lib/patch.ts';
import { hasChecks, isTaskFinished } from '../selectors.ts';
import type { RunningStep, RunState } from '../state.ts';
import type { Outcome, Step } from '../steps.ts';
import type { Task } from '../task.ts';
import { applyDeferrals, returnChange } from './repo.ts';
import { recordUsefulStack, recordWastedCalls } from './stack-waste.ts';
import { transitionTask } from './task.ts';

export function applyRestackResult(state: RunState, task: Task, running: RunningStep, outcome: Outcome): void {
  if (running.isSuperseded || isTaskFinished(task) || outcome.result === 'stopped') return;
  const { step } = running;
  const { stack = [], isUpstreamChanged } = step;
  const { result, base, commit, returned: [rejection] = [] } = outcome;
  if (step.isProbe && (outcome.deferred || result !== 'done')) {
    applyDeferrals(state, outcome);
    return;
  }
  if (result !== 'done') {
    // The dependencies may change again, so no call is spent on the conflict until they have landed.
    task.stack = { entries: task.stack?.entries ?? [], hasConflict: true };
    return;
  }
  task.stack = stack.length > 0 ? { entries: stack.map(({ task, version }) => ({ task, version })) } : undefined;
  task.refresh = false;
  if (rejection) {
    returnChange(state, step, rejection);
    if (isUpstreamChanged) recordWastedCalls(state, 1);
    return;
  }
  patch(task, { base, commit, emptyCommit: task.emptyCommit === task.commit ? commit : undefined });
  if (!isUpstreamChanged) {
    if (!task.stack && !step.isProbe) recordUsefulStack(state);
  } else if (['check', 'review', 'merge'].includes(task.next) && hasChecks(state, task))
    transitionTask(task, 'check', { isRecheckingStack: true });
}

/** Applies what any other finished step of `task` means for its stack. */
export function updateStack(state: RunState, task: Task, step: Step, { result, commit, isStacked }: Outcome): void {
  // A person may have started from any earlier base, so the next step is a `restack`.
  if (step.submission && commit && (task.stack || isStacked)) task.stack = { entries: [] };
  if (!task.isRecheckingStack || (result !== 'done' && result !== 'failed')) return;
  task.isRecheckingStack = undefined;
  if (step.kind === 'check' && result === 'failed') recordWastedCalls(state, 1);
}
