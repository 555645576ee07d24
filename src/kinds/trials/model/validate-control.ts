import type { ControlRequest } from '../../../engine/model.ts';
import { isTakeoverControl } from '../../../engine/reducers/takeover.ts';
import { findCurrentPhase, getTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import { getSteeredGoal } from './controls.ts';
import { findBlockingReview } from './gates.ts';
import { formatVerdictReason } from './messages.ts';
import { evaluateTrialConfirmation, findMetricFailure, VERDICTS_BY_REASON } from './ranking.ts';
import {
  findLastRound,
  findMeasurementRequest,
  findTrial,
  getTrialsPolicy,
  getTrialsState,
  listWinners,
  type Trial,
  type VerdictReason,
} from './state.ts';

export function validateControl(
  state: RunState,
  control: ControlRequest,
  defaultError: string | undefined,
): string | undefined {
  const { command, task } = control;
  const trial = findTrial(state, task);
  if (command === 'accept' || command === 'contribute') {
    if (state.aborting) return defaultError;
    // An ended run has discarded its environment, which no chat can supply. A merge does not need it.
    const onlyMerges = command === 'accept' && (!trial || trial.finalReason?.why === 'confirmed');
    if (state.ended && !onlyMerges && !['cli', 'dashboard', 'mcp'].includes(control.via ?? 'cli'))
      return `${defaultError} Give this command in a terminal.`;
    if (task !== undefined && !trial) return `The run has no trial ${task}.`;
    if (command === 'contribute') return validateContribution(state, control, trial);
    return trial ? validateAccept(state, trial) : 'Name a trial.';
  }
  if (trial?.finalReason && (command !== 'cancel' || trial.finalReason.why !== 'cancelled'))
    return `${trial.id} has its verdict: ${VERDICTS_BY_REASON[trial.finalReason.why]}.`;
  if (defaultError) return defaultError;
  if (command === 'update' && state.stage !== 'finish')
    return 'The baseline cannot change while trials are measured against it. Update the run once it has completed.';
  const isMeasuring = trial && findMeasurementRequest(state, trial);
  if ((command === 'retry' || isTakeoverControl(control)) && isMeasuring) return `${task} is being measured.`;
  if (isTakeoverControl(control) && trial && getTask(state, trial.id).next === 'merge') return `${task} has won.`;
  const goal = command === 'steer' ? getSteeredGoal(state, control) : undefined;
  if (goal && 'errorMessage' in goal) return goal.errorMessage;
  return goal && goal !== getTrialsState(state).goal && task
    ? 'The goal and the gates hold for every trial. Leave out --task.'
    : undefined;
}

function validateAccept(state: RunState, trial: Trial): string | undefined {
  const { id, finalReason } = trial;
  const formatError = (verdictReason: VerdictReason | undefined) =>
    verdictReason && `${id} cannot be accepted. ${formatVerdictReason(verdictReason, 'en')}`;
  if (finalReason?.why === 'confirmed') {
    if (!state.policy.hasForge) return `${id} has won, and is on the result branch. It has no merge request: use land.`;
    if (trial.isMerged) return `${id} is already merged.`;
    const unmergedWinners = listWinners(state).filter(({ round, isMerged }) => round <= trial.round && !isMerged);
    return formatError(unmergedWinners.map(({ reviews }) => findBlockingReview(reviews)).find(Boolean));
  }
  const isLanding = Object.values(state.inFlight).some(({ step }) => step.candidates);
  if (
    finalReason &&
    (isLanding || (findCurrentPhase(state) && findLastRound(state)?.winner) || state.tasks[id]?.running)
  )
    return 'A step that conflicts with `accept` is running. Try again in a moment.';
  if (finalReason && (!trial.measured || VERDICTS_BY_REASON[finalReason.why] === 'aborted'))
    return finalReason.why === 'unmeasured' ? undefined : formatError(finalReason);
  return formatError(findRejectionReason(state, trial));
}

/** Returns a reason that rejects `trial` now. An insignificant gain or miss does not, as it can be remeasured. */
function findRejectionReason(state: RunState, trial: Trial): VerdictReason | undefined {
  const isIdle = trial.finalReason || getTask(state, trial.id).next === 'rank';
  if (!isIdle) return undefined;
  const verdictReasons = [
    findMetricFailure(state, trial),
    findBlockingReview(trial.reviews),
    evaluateTrialConfirmation(state, trial),
  ];
  return verdictReasons.find((verdictReason) => verdictReason && VERDICTS_BY_REASON[verdictReason.why] === 'reject');
}

function validateContribution(state: RunState, { contribution }: ControlRequest, trial?: Trial): string | undefined {
  if (!contribution || (contribution.type === 'review' && !trial)) return 'Name a trial.';
  if (contribution.type !== 'trial') return undefined;
  const { resources } = getTrialsPolicy(state);
  if (contribution.resource !== undefined && !resources.includes(contribution.resource))
    return `This run measures on ${resources.join(', ')}, not on ${contribution.resource}.`;
  if (!trial) return contribution.hypothesis ? undefined : 'Give the hypothesis.';
  const changedField = (['hypothesis', 'resource'] as const).find(
    (key) => (contribution[key] ?? trial[key]) !== trial[key],
  );
  const hasBegun = getTask(state, trial.id).stepCount > 0 || trial.finalReason;
  return changedField && hasBegun
    ? `${trial.id} has begun, so its ${changedField} stays. Add a new trial instead.`
    : undefined;
}
