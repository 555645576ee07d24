import type { Control } from '../../../engine/controls.ts';
import type { ControlReducers, ControlRequest } from '../../../engine/model.ts';
import { CONTROL_REDUCERS } from '../../../engine/reducers/control.ts';
import { INITIAL_RETRY_COUNTERS, transitionTask } from '../../../engine/reducers/task.ts';
import { findCurrentPhase, getTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import { omitUndefined } from '../../../lib/omit-undefined.ts';
import { patch } from '../../../lib/patch.ts';
import { normalizeForComparison } from './pitfalls.ts';
import { evaluateTrial } from './ranking.ts';
import { startRound } from './rounds.ts';
import { findLastRound, findTrial, findTrialRound, getTrialsState, type Trial } from './state.ts';
import { applySteerToGoal } from './steer.ts';
import { getHypothesisTitle } from './trial.ts';

export const trialsControls: ControlReducers = {
  accept(state, { task }) {
    const trial = findTrial(state, task);
    if (!trial) return;
    reopenTrialsRun(state);
    trial.isAccepted = true;
    trial.mergeFailure = undefined;
    if (trial.finalReason?.why === 'confirmed') return;
    if (trial.finalReason) reopenTrial(state, trial);
    // The gain or the miss was not significant, so the trial gets a new confirmation with a lower alpha.
    const reasonCode = evaluateTrial(state, trial)?.why;
    if (reasonCode === 'noise' || reasonCode === 'inconclusive') trial.confirmation = undefined;
    getTrialsState(state).candidate = trial.id;
  },

  steer(state, control) {
    const goal = getSteeredGoal(state, control);
    if (!('errorMessage' in goal)) getTrialsState(state).goal = goal;
    CONTROL_REDUCERS.steer(state, control);
  },

  resume(state, control) {
    // The fix for a failed baseline measurement is often a new commit on the base.
    const needsBaseUpdate =
      state.hold?.code === 'measure' &&
      state.stage === 'baseline' &&
      getTrialsState(state).measurementRequests.length === 0;
    for (const repo of Object.values(state.repos)) repo.needsBaseUpdate ||= needsBaseUpdate;
    CONTROL_REDUCERS.resume(state, control);
  },

  contribute(state, control) {
    if (isDuplicateContribution(state, control)) return;
    reopenTrialsRun(state);
    getTrialsState(state).isRecorded = false;
    addContribution(state, control);
  },
};

export function getSteeredGoal(state: RunState, { message = '' }: ControlRequest) {
  const [baseline] = Object.values(getTrialsState(state).rounds[0]?.baseline ?? {});
  return applySteerToGoal(getTrialsState(state).goal, message, baseline && Object.keys(baseline.samples));
}

export function isDuplicateContribution(state: RunState, { contribution, task }: ControlRequest): boolean {
  const { trials, pendingHypotheses, pitfalls } = getTrialsState(state);
  const isSame = (a: unknown, b: unknown) =>
    normalizeForComparison(String(a ?? '')) === normalizeForComparison(String(b ?? ''));
  const trial = findTrial(state, task);
  if (contribution?.type === 'pitfall') return pitfalls.some((text) => isSame(text, contribution.text));
  if (contribution?.type === 'review') {
    const last = trial?.reviews.findLast(({ reviewer, step }) => !step && reviewer === contribution.reviewer);
    return last?.stance === contribution.stance && isSame(last.note, contribution.note);
  }
  const { type, ...fields } = contribution ?? {};
  const hasAllFields = (existing: object) =>
    Object.entries(fields).every(([key, value]) => value === undefined || isSame(Reflect.get(existing, key), value));
  return (trial ? [trial] : [...trials, ...pendingHypotheses]).some(hasAllFields);
}

function addContribution(state: RunState, { contribution, task }: Control): void {
  const { pendingHypotheses, pitfalls } = getTrialsState(state);
  const trial = findTrial(state, task);
  if (contribution?.type === 'pitfall') {
    pitfalls.push(contribution.text);
  } else if (contribution?.type === 'review') {
    trial?.reviews.push({ reviewer: contribution.reviewer, stance: contribution.stance, note: contribution.note });
  } else if (contribution) {
    const { type, hypothesis = trial?.hypothesis ?? '', ...rest } = contribution;
    const fields = { hypothesis, ...omitUndefined(rest) };
    if (trial) getTask(state, trial.id).title = getHypothesisTitle(patch(trial, fields));
    else pendingHypotheses.push(fields);
    if (!trial && state.stage === 'finish') startRound(state);
  }
}

/** Sets `isUpdating`, so that a later abort does not invalidate the completed result. */
function reopenTrialsRun(state: RunState): void {
  state.isUpdating ||= state.ended === 'completed';
  state.ended = undefined;
  // A verdict cannot be rolled back.
  state.restorePoint = undefined;
}

/** Moves `trial` into the current round. If a winner has landed since, the executor first rebases the trial. */
function reopenTrial(state: RunState, trial: Trial): void {
  if (!findCurrentPhase(state)) startRound(state);
  const [task, phase] = [getTask(state, trial.id), findCurrentPhase(state)];
  const isCurrent = trial.measured && findTrialRound(state, trial)?.commit === findLastRound(state)?.commit;
  for (const otherPhase of state.phases) otherPhase.tasks = otherPhase.tasks.filter((id) => id !== trial.id);
  phase?.tasks.push(trial.id);
  state.active.push(trial.id);
  trial.round = getTrialsState(state).rounds.length;
  trial.finalReason = undefined;
  transitionTask(task, isCurrent ? 'rank' : 'execute', {
    ...INITIAL_RETRY_COUNTERS,
    phase: phase?.id,
    refresh: !isCurrent,
  });
}
