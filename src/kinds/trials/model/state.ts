import type { RunState } from '../../../engine/state.ts';
import type { FlaggedHypothesis, Goal, Hypothesis, Samples, TrialReviewVerdict } from './schemas.ts';

export type VerdictName = 'merge' | 'reject' | 'needs-more-evidence' | 'hold' | 'aborted';

export type VerdictReason =
  | { why: 'missing'; metric: string }
  | { why: 'no_gain'; metric: string; value: number; baseline: number }
  | { why: 'over_budget'; metric: string; value: number; limit: number }
  | { why: 'inconclusive'; metric: string; value: number; limit: number; p: number }
  | { why: 'blocking'; reviewer: string; note: string }
  | { why: 'confirmed' | 'noise'; metric: string; value: number; baseline: number; p: number; alpha: number }
  | { why: 'outranked'; by: string }
  | { why: 'protected' | 'unchanged' | 'checks' | 'unfinished' | 'crashed' | 'unmeasured'; note?: string }
  | { why: 'blocked' | 'cancelled' | 'aborted'; note?: string };

export interface Measurement {
  samples: Samples;
  commit: string;
  job: string;
  node?: string;
  ms?: number;
}

/** Paired samples of a trial and its baseline, independent of the first measurement. */
export interface Confirmation extends Measurement {
  baseline: Samples;
  /** The primary metric that was tested, and the significance level of the test. */
  metric: string;
  alpha: number;
}

export interface TrialReview {
  reviewer: string;
  stance: TrialReviewVerdict;
  note: string;
  /** The key of the review step. Undefined for a user's review. */
  step?: string;
}

export interface Trial extends Hypothesis {
  id: string;
  slug: string;
  round: number;
  resource: string;
  /** Lines added and removed. */
  lines?: number;
  measured?: Measurement;
  confirmation?: Confirmation;
  reviews: TrialReview[];
  /** Every panel role has reviewed the current commit. */
  isReviewed?: boolean;
  isAccepted?: boolean;
  /** The confirmation result that queued the trial for merging. */
  winReason?: VerdictReason;
  /** Set once the trial is eliminated or has won. */
  finalReason?: VerdictReason;
  /** The state of the trial's merge request. */
  isMerged?: boolean;
  mergeFailure?: { note: string; attemptCount: number; retryAt?: number };
}

export interface Round {
  number: number;
  /** The baseline commit, and its measurement on each resource. */
  commit: string;
  baseline: Record<string, Measurement>;
  winner?: string;
  /** The planner is exhausted once a call returns no hypothesis. */
  plannerCallCount: number;
  isPlannerExhausted?: boolean;
}

/** Exists from when the job is requested until its output has been parsed. */
export interface MeasurementRequest {
  job: string;
  purpose: 'baseline' | 'measure' | 'confirm';
  resource: string;
  commit: string;
  trial?: string;
  /** The primary metric at the time a confirmation was requested. */
  metric?: string;
  ended?: { node?: string; ms?: number; failure?: string };
}

export interface TrialsState {
  goal: Goal;
  rounds: Round[];
  trials: Trial[];
  /** Hypotheses that have yet to be compared with the pitfalls. */
  pendingHypotheses: Hypothesis[];
  flagged: FlaggedHypothesis[];
  /** The pitfalls that users contributed. */
  pitfalls: string[];
  measurementRequests: MeasurementRequest[];
  /** Consecutive jobs that ended without a result, by trial id or baseline resource. */
  lostJobCounts: Record<string, number>;
  confirmationCount: number;
  /** The result's tip, excluding the commits to `experiments/`. */
  codeCommit: string;
  /** The trial that the user accepted, which is confirmed first. */
  candidate?: string;
  /** Whether the last `record` step started after the last change to the experiment log. */
  isRecorded: boolean;
  recordStep?: string;
  /** Set once the branches are published: the ids of the trials for which that failed, and the error. */
  ungiven?: string[];
  branchError?: string;
  /** The check failure on the result after the experiment log was committed. */
  failedChecks?: string;
}

declare module '../../../engine/state.ts' {
  interface RunState {
    trials?: TrialsState;
  }
}

export function getTrialsState({ trials }: RunState): TrialsState {
  if (!trials) throw new Error('The run is not a trials run');
  return trials;
}

export function getTrialsPolicy({ policy: { trials } }: RunState) {
  if (!trials) throw new Error('The run is not a trials run');
  return trials;
}

export const findTrial = (state: RunState, id: string | undefined): Trial | undefined =>
  getTrialsState(state).trials.find((trial) => trial.id === id);

/** Returns the current round, or the last one after the run has ended. */
export const findLastRound = (state: RunState): Round | undefined => getTrialsState(state).rounds.at(-1);

export const findTrialRound = (state: RunState, trial: Trial): Round | undefined =>
  getTrialsState(state).rounds[trial.round - 1];

export const findMeasurementRequest = (state: RunState, { id }: Trial): MeasurementRequest | undefined =>
  getTrialsState(state).measurementRequests.find(({ trial }) => trial === id);

export const listOpenTrials = (state: RunState): Trial[] =>
  getTrialsState(state).trials.filter((trial) => !trial.finalReason);

export const listWinners = (state: RunState): Trial[] =>
  getTrialsState(state).rounds.flatMap(({ winner }) => findTrial(state, winner) ?? []);
