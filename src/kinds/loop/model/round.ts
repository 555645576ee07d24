import { applyResultWithoutDebugger, finishTask, transitionTask } from '../../../engine/reducers/task.ts';
import { hasChecks, isRoleEnabled } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import type { Task } from '../../../engine/task.ts';
import { findTaskProgress, getRoundNumber, type LoopTaskProgress, type Round } from './state.ts';

const IDLE_ROUNDS_TO_STALL = 2;

/** Advances a round through its steps: implement, verify commands, checker. */
export function applyTaskStepResult(state: RunState, task: Task, step: Step, outcome: Outcome): void {
  const progress = findTaskProgress(state, task.id);
  const round = progress?.rounds.at(-1);
  const { result, note, loop: outcomeFields = {} } = outcome;
  if (!progress || !round || result === 'waiting' || !['execute', 'check', 'review'].includes(step.kind)) {
    // Waits and base merges are handled as in a campaign.
    applyResultWithoutDebugger(state, task, step, outcome);
    return;
  }
  const failRound = (failedAt: string, isFinal = false) => {
    round.failedAt ??= failedAt;
    round.isFinished = true;
    const cause = { note: round.failedAt === failedAt && note ? `${failedAt}: ${note}` : round.failedAt };
    if (round.idleRoundCount >= IDLE_ROUNDS_TO_STALL)
      finishTask(state, task, 'failed', { reason: { code: 'stalled', step: step.key } });
    else if (isFinal || round.number >= progress.lastRound)
      finishTask(state, task, 'failed', { reason: { code: 'not_passed', ...cause, step: step.key } });
    else beginRound(progress, task, round.idleRoundCount);
  };

  if (step.kind === 'execute') {
    round.implement = step.key;
    round.changed = outcomeFields.changed ?? false;
    round.idleRoundCount = outcomeFields.claimed && !outcomeFields.changed ? round.idleRoundCount + 1 : 0;
    // `blocked` is final: a loop is unattended, so another round would repeat the question.
    if (result !== 'done' && result !== 'unchanged') failRound('implement', result === 'blocked');
    else if (hasChecks(state, task)) transitionTask(task, 'check');
    else if (isRoleEnabled(state, 'reviewer')) transitionTask(task, 'review');
    else passRound(task, round);
    return;
  }
  if (step.kind === 'check') {
    const failing = outcomeFields.command ? `\`${outcomeFields.command}\`` : 'verify';
    round.verify = step.key;
    round.failedAt = result === 'done' ? undefined : failing;
    if (isRoleEnabled(state, 'reviewer')) {
      transitionTask(task, 'review');
      return;
    }
  } else {
    const hasVerdict = result === 'approve' || result === 'rework';
    if (!hasVerdict && ++task.invalidResultCount <= state.policy.limits.failures) return;
    round.check = step.key;
    if (result !== 'approve') {
      failRound('check', !hasVerdict);
      return;
    }
  }
  if (round.failedAt) failRound('commands');
  else passRound(task, round);
}

export function beginRound(progress: LoopTaskProgress, task: Task, idleRoundCount = 0): void {
  const number = Math.max(getRoundNumber(progress), progress.roundsBefore) + 1;
  progress.rounds.push({ number, from: task.commit, idleRoundCount });
  progress.lastRound = Math.max(progress.lastRound, number);
  if (task.next !== 'blocked') transitionTask(task, 'execute');
}

function passRound(task: Task, round: Round): void {
  round.isFinished = true;
  transitionTask(task, 'merge');
}
