import { applyVoteResult, startPanelReview } from '../../../engine/panel.ts';
import { applyTaskStepResult, finishTask, transitionTask } from '../../../engine/reducers/task.ts';
import { hasChecks } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import type { ReviewResult, TaskReason } from '../../../engine/task.ts';
import { REFINER } from './spec.ts';
import { getBatchPolicy, getCurrentStage, type ItemTask } from './state.ts';

const MIN_PASSING_SCORE = 4;
const REJECT_COUNT_THRESHOLD = 2;

type FailureCause = Omit<TaskReason, 'code'>;

/** Advances an item through its stages, the gate, the panel and the refiner. */
export function applyItemStepResult(state: RunState, task: ItemTask, step: Step, outcome: Outcome): void {
  const { result, note } = outcome;
  if (step.kind === 'poll' || result === 'waiting') {
    applyTaskStepResult(state, task, step, outcome);
  } else if (step.kind === 'review') {
    const votes = applyVoteResult(state, task, step, outcome);
    if (votes) applyPanelResult(state, task, votes);
  } else if (result !== 'done' && result !== 'unchanged') {
    applyItemFailure(state, task, step, outcome, { note, step: step.key });
  } else if (step.kind === 'check') {
    applyGatePass(state, task);
  } else {
    applyStageResult(state, task, step);
  }
}

export function moveToGraveyard(state: RunState, task: ItemTask, stage: string, cause: FailureCause): void {
  task.item.failedStage = stage;
  finishTask(state, task, 'failed', { reason: { ...cause, code: 'graveyard' } });
}

/** Returns `REFINER` while changes are requested, and otherwise the name of the current stage. */
export const getCurrentStageName = (state: RunState, task: ItemTask): string =>
  task.item.requestedChanges ? REFINER : getCurrentStage(state, task).name;

function applyStageResult(state: RunState, task: ItemTask, step: Step): void {
  const { item } = task;
  const { name, isLast } = getCurrentStage(state, task);
  if (!item.requestedChanges) item.outputs[name] = step.key;
  item.lastFailureStepKey = undefined;
  if (!isLast) transitionTask(task, 'execute', { failureCount: 0 });
  else if (hasChecks(state, task)) transitionTask(task, 'check');
  else applyGatePass(state, task);
}

/** `result` is `rework` for a gate violation, and `reject` for one that no agent can fix. */
function applyItemFailure(state: RunState, task: ItemTask, step: Step, { result }: Outcome, cause: FailureCause): void {
  const { item } = task;
  const isGate = step.kind === 'check' || result === 'rework' || result === 'reject';
  if (result === 'reject' || result === 'blocked' || ++task.failureCount > state.policy.limits.failures) {
    moveToGraveyard(state, task, isGate ? 'gate' : getCurrentStageName(state, task), cause);
    return;
  }
  item.lastFailureStepKey = step.key;
  item.isPassed = false;
  // Discards the refiner's failed fix. The ref of its step still points to it.
  transitionTask(task, 'execute', item.requestedChanges && !isGate ? { commit: item.requestedChanges.commit } : {});
}

function applyGatePass(state: RunState, task: ItemTask): void {
  const { panel } = getBatchPolicy(state);
  const { requestedChanges, isPassed } = task.item;
  const retainedVotes =
    requestedChanges && task.panel?.votes.filter(({ role }) => !requestedChanges.roles.includes(role));
  task.failureCount = 0;
  if (isPassed || panel.length === 0) transitionTask(task, 'merge');
  else startPanelReview(task, requestedChanges?.roles ?? panel, retainedVotes);
}

function applyPanelResult(state: RunState, task: ItemTask, votes: ReviewResult[]): void {
  const { item } = task;
  const roles = listObjectingRoles(votes);
  const isRejected = votes.filter(({ result }) => result === 'reject').length >= REJECT_COUNT_THRESHOLD;
  if (roles.length === 0) {
    item.requestedChanges = undefined;
    item.isPassed = true;
    transitionTask(task, 'merge');
  } else if (isRejected || item.refinements >= getBatchPolicy(state).refinements) {
    moveToGraveyard(state, task, isRejected || item.refinements === 0 ? 'panel' : REFINER, {
      note: votes.map(formatVote).join(', '),
    });
  } else {
    item.refinements += 1;
    item.requestedChanges = { roles, commit: task.commit };
    transitionTask(task, 'execute');
  }
}

/** Returns the roles that did not approve; if all did but the mean is too low, the roles with a low score. */
function listObjectingRoles(votes: ReviewResult[]): string[] {
  const nonApprovals = votes.filter(({ result }) => result !== 'approve');
  const meanScore = votes.reduce((sum, { score = 0 }) => sum + score, 0) / votes.length;
  const lowScoreVotes = meanScore < MIN_PASSING_SCORE ? votes.filter(({ score = 0 }) => score < MIN_PASSING_SCORE) : [];
  return (nonApprovals.length > 0 ? nonApprovals : lowScoreVotes).map(({ role }) => role);
}

export const PANEL_VERDICTS = { approve: 'pass', rework: 'refine', reject: 'reject' } as const;

export const formatVote = ({ role, result, score }: ReviewResult): string =>
  `${role}: ${PANEL_VERDICTS[result]} ${score}/5`;
