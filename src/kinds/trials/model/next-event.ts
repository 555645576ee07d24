import type { Clock } from '../../../engine/decide/clock.ts';
import {
  createBaselineStep,
  createFetchBaseStep,
  createMergeStep,
  createRecheckStep,
} from '../../../engine/decide/repo.ts';
import { getShutdownEvent } from '../../../engine/decide/shutdown.ts';
import { createAgentStep, createStep, toStartEvent } from '../../../engine/decide/step.ts';
import { createTaskStep } from '../../../engine/decide/tasks.ts';
import type { NewEvent } from '../../../engine/events.ts';
import { findCurrentPhase, isDrained } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Step } from '../../../engine/steps.ts';
import { findBlockingReview } from './gates.ts';
import { hasBaseline } from './measure.ts';
import { rankTrials } from './ranking.ts';
import { isRoundReadyToRank, needsHypotheses } from './rounds.ts';
import { findLastRound, getTrialsPolicy, getTrialsState, listWinners, type Trial } from './state.ts';

/** Runs the baseline, the rounds, then the `record` step. `advanceState` requests the measurement jobs. */
export function getNextEvent(state: RunState, clock: Clock): NewEvent | undefined {
  const nextStep = createMergeStep(state) ?? createTaskStep(state, clock) ?? createFetchBaseStep(state);
  if (nextStep) return toStartEvent(nextStep);
  if (state.running || isResultChanging(state)) return undefined;

  const { measurementRequests, pendingHypotheses } = getTrialsState(state);
  const unparsedRequest = measurementRequests.find(({ ended }) => ended);
  if (unparsedRequest) return toStartEvent(createStep(state, 'tally', { subject: unparsedRequest.job }));
  if (state.stage === 'baseline') return toStartEvent(createBaselineStep(state));
  const mergeableWinner = listMergeableWinners(state).find(({ mergeFailure }) =>
    clock.hasReached(mergeFailure?.retryAt ?? 0),
  );
  if (mergeableWinner) return toStartEvent(createStep(state, 'merge_request', { subject: mergeableWinner.id }));

  const phase = findCurrentPhase(state);
  if (!phase) {
    if (!isDrained(state) || listMergeableWinners(state).length > 0) return undefined;
    return toStartEvent(createRecordStep(state) ?? createRecheckStep(state)) ?? getShutdownEvent(state, 'completed');
  }
  if (!hasBaseline(state)) return undefined;
  if (findLastRound(state)?.winner) return { type: 'phase_finished', phase: phase.id };
  if (pendingHypotheses.length > 0) return toStartEvent(createStep(state, 'screen'));
  if (needsHypotheses(state)) return toStartEvent(createAgentStep(state, clock, 'plan', 'planner'));
  return isRoundReadyToRank(state) && rankTrials(state).length === 0
    ? { type: 'phase_finished', phase: phase.id }
    : undefined;
}

/** The step commits `experiments/` to the result branch. It also runs on abort. */
export function createRecordStep(state: RunState): Step | undefined {
  const { isRecorded, trials, pitfalls } = getTrialsState(state);
  const isPending = !isRecorded && trials.length + pitfalls.length > 0;
  // The edits of an agent that is stopping are not committed yet.
  const isIdle = Object.values(state.inFlight).every(({ step }) => step.kind === 'publish' || step.job);
  return isPending && isIdle ? createStep(state, 'record') : undefined;
}

/** Returns the last winner if its merge request is waiting for `accept`. */
export function findWinnerAwaitingAccept(state: RunState): Trial | undefined {
  const winner = listWinners(state).at(-1);
  const hasOpenMergeRequest = state.policy.hasForge && winner && !winner.isMerged && !state.aborting;
  return hasOpenMergeRequest && !listMergeableWinners(state).includes(winner) ? winner : undefined;
}

export function getSuggestedCommands(state: RunState, defaults: string[]): string[] {
  const winner = findWinnerAwaitingAccept(state);
  const accept = winner ? [`accept ${winner.id}`] : [];
  const commands = defaults.filter((command) => !command.startsWith('replan'));
  return state.ended ? [...accept, ...commands] : [...commands, ...accept];
}

/** Each winner's branch contains the previous winners, so their blocking reviews also prevent its merge. */
function listMergeableWinners(state: RunState): Trial[] {
  const allWinners = state.policy.hasForge ? listWinners(state) : [];
  const firstBlocked = allWinners.findIndex((trial) => !trial.isMerged && findBlockingReview(trial.reviews));
  return allWinners
    .slice(0, firstBlocked < 0 ? undefined : firstBlocked)
    .filter(({ isAccepted, isMerged }) => !isMerged && (isAccepted || getTrialsPolicy(state).autoMerge))
    .filter(({ mergeFailure }) => !mergeFailure || mergeFailure.retryAt !== undefined);
}

const isResultChanging = ({ inFlight }: RunState): boolean =>
  Object.values(inFlight).some(({ step }) => step.kind === 'merge' || step.kind === 'follow');
