// Verdicts are recomputed from the samples until the round finishes, so a `steer` reranks the trials.

import { finishTask } from '../../../engine/reducers/task.ts';
import { getTask, isTaskFinished } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import { evaluateConfirmation, findBlockingReview, findFailedGate, type GateOptions } from './gates.ts';
import { formatVerdictReason } from './messages.ts';
import { findMetricMedian } from './metrics.ts';
import type { Metric, Samples } from './schemas.ts';
import {
  findTrialRound,
  getTrialsPolicy,
  getTrialsState,
  listOpenTrials,
  type Trial,
  type VerdictName,
  type VerdictReason,
} from './state.ts';
import { computeGain } from './statistics.ts';

export const VERDICTS_BY_REASON: Record<VerdictReason['why'], VerdictName> = {
  confirmed: 'merge',
  inconclusive: 'needs-more-evidence',
  missing: 'reject',
  no_gain: 'reject',
  over_budget: 'reject',
  blocking: 'reject',
  protected: 'reject',
  unchanged: 'reject',
  checks: 'reject',
  unfinished: 'reject',
  crashed: 'reject',
  noise: 'needs-more-evidence',
  unmeasured: 'needs-more-evidence',
  outranked: 'hold',
  blocked: 'hold',
  cancelled: 'aborted',
  aborted: 'aborted',
};

/** Returns `undefined` while `trial` can still win, and for a winner until it has landed. */
export function getVerdictReason(state: RunState, trial: Trial): VerdictReason | undefined {
  const task = getTask(state, trial.id);
  if (trial.finalReason) return trial.finalReason;
  const verdictReason = task.next === 'rank' ? evaluateTrial(state, trial) : undefined;
  const isPending = !findTrialRound(state, trial)?.winner && needsRetest(state, trial);
  if (verdictReason && verdictReason.why !== 'confirmed' && !isPending) return verdictReason;
  if (state.aborting) return { why: 'aborted', note: state.aborting.note };
  return task.next === 'blocked' ? { why: 'blocked', note: task.reason?.note } : undefined;
}

/** Evaluates the gates, the reviews and the confirmation of `trial`, as far as they exist. */
export function evaluateTrial(state: RunState, trial: Trial): VerdictReason | undefined {
  return findMetricFailure(state, trial) ?? findCurrentBlockingReview(trial) ?? evaluateTrialConfirmation(state, trial);
}

/** The panel's reviews count only once all of it has reviewed the current commit. A person's always count. */
const findCurrentBlockingReview = ({ reviews, isReviewed }: Trial): VerdictReason | undefined =>
  findBlockingReview(reviews.filter(({ step }) => isReviewed || !step));

/** Returns `undefined` unless `trial` has a confirmation of the current primary metric. */
export function evaluateTrialConfirmation(state: RunState, trial: Trial): VerdictReason | undefined {
  const { goal } = getTrialsState(state);
  const { confirmation } = trial;
  if (confirmation?.metric !== goal.primary.name) return undefined;
  return evaluateConfirmation(goal, confirmation, getGateOptions(state, trial));
}

/** A confirmation has more samples, so it overrides an inconclusive first measurement. */
export function findMetricFailure(state: RunState, trial: Trial): VerdictReason | undefined {
  const baseline = findBaselineSamples(state, trial);
  if (!trial.measured || !baseline) return undefined;
  const verdictReason = findFailedGate(
    getTrialsState(state).goal,
    trial.measured.samples,
    baseline,
    getGateOptions(state, trial),
  );
  const retested = verdictReason?.why === 'inconclusive' ? evaluateTrialConfirmation(state, trial) : undefined;
  return retested?.why === 'confirmed' ? undefined : (retested ?? verdictReason);
}

/** Whether an inconclusive trial gets a confirmation if it ranks first. It is reviewed afterwards. */
function needsRetest(state: RunState, trial: Trial): boolean {
  const { goal, candidate } = getTrialsState(state);
  if (findMetricFailure(state, trial)?.why !== 'inconclusive' || evaluateTrialConfirmation(state, trial)) return false;
  const isPromising = trial.id === candidate || computeRelativeGain(state, trial, goal.primary) > 0;
  return isPromising && !findCurrentBlockingReview(trial);
}

/** Lists the trials that pass or may still pass every gate, best first. The user's `candidate` precedes all. */
export function rankTrials(state: RunState): Trial[] {
  const { goal, candidate } = getTrialsState(state);
  const passesGates = (trial: Trial) => (evaluateTrial(state, trial)?.why ?? 'confirmed') === 'confirmed';
  const getSortKeys = (trial: Trial) => [
    trial.id === candidate ? 1 : 0,
    ...[goal.primary, ...goal.secondary].map((metric) => computeRelativeGain(state, trial, metric)),
    -(trial.lines ?? 0),
  ];
  return listOpenTrials(state)
    .filter((trial) => (trial.measured && trial.isReviewed && passesGates(trial)) || needsRetest(state, trial))
    .map((trial) => ({ trial, keys: getSortKeys(trial) }))
    .sort((a, b) => b.keys.map((key, i) => key - (a.keys[i] ?? 0)).find(Boolean) ?? 0)
    .map(({ trial }) => trial);
}

/** The verdict is final, unless the user reopens `trial` with `accept`. */
export function finalizeTrial(state: RunState, trial: Trial, verdictReason: VerdictReason): void {
  const task = getTask(state, trial.id);
  const verdict = VERDICTS_BY_REASON[verdictReason.why];
  trial.finalReason = verdictReason;
  const reason = { code: 'verdict' as const, note: `${verdict}. ${formatVerdictReason(verdictReason, 'en')}` };
  if (!isTaskFinished(task)) finishTask(state, task, verdict === 'reject' ? 'failed' : 'cancelled', { reason });
}

export const findBaselineSamples = (state: RunState, trial: Trial): Samples | undefined =>
  findTrialRound(state, trial)?.baseline[trial.resource]?.samples;

/** Returns `undefined` while the baseline commit is that of round 1, whose few samples would only add noise. */
export function findFirstBaselineSamples(state: RunState, trial: Trial): Samples | undefined {
  const [first] = getTrialsState(state).rounds;
  const isSameCode =
    getTrialsPolicy(state).missAlpha !== undefined && first?.commit === findTrialRound(state, trial)?.commit;
  return isSameCode ? undefined : first?.baseline[trial.resource]?.samples;
}

const getGateOptions = (state: RunState, trial: Trial): GateOptions => ({
  first: findFirstBaselineSamples(state, trial),
  missAlpha: getTrialsPolicy(state).missAlpha,
});

/** Relative, so that trials on different resources can be compared. */
function computeRelativeGain(state: RunState, trial: Trial, { name, direction }: Metric): number {
  const baseline = findMetricMedian(findBaselineSamples(state, trial), name) ?? 0;
  return (
    computeGain(direction, findMetricMedian(trial.measured?.samples, name) ?? 0, baseline) / (Math.abs(baseline) || 1)
  );
}
