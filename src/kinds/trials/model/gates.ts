import { findMetricMedian, listGoalMetrics, resolveAmount } from './metrics.ts';
import type { Gate, Goal, MetricDirection, MetricThreshold, Samples } from './schemas.ts';
import type { Confirmation, TrialReview, VerdictReason } from './state.ts';
import { computeGain, computePairedTTestPValue, computeTwoSampleTTestPValue } from './statistics.ts';

/** Decimal budgets are inexact in floating point, and a value that equals its limit must pass. */
const RELATIVE_TOLERANCE = 1e-12;

export interface GateOptions {
  /** The run's first baseline. Budgets also apply to it, so that regressions cannot accumulate across rounds. */
  first?: Samples;
  /** The significance level at which a miss fails the gate. If undefined, every miss does. */
  missAlpha?: number;
  /** Whether each trial sample is paired with the baseline sample at the same index. */
  isPaired?: boolean;
}

/** A limit that a metric's median does not meet. */
interface GateViolation {
  verdictReason: VerdictReason & { why: 'over_budget' | 'no_gain' };
  /** The side of `limit` on which the metric passes. */
  direction: MetricDirection;
  limit: number;
  /** The limit derived from each baseline sample, or a single fixed limit. */
  limitSamples: number[];
  isPaired?: boolean;
}

/** Returns the first significant gate failure; otherwise `inconclusive` if a limit is missed within the noise. */
export function findFailedGate(
  goal: Goal,
  samples: Samples,
  baseline: Samples,
  options: GateOptions = {},
): VerdictReason | undefined {
  const missing = listGoalMetrics(goal).find((name) =>
    [samples, baseline].some((candidate) => findMetricMedian(candidate, name) === undefined),
  );
  if (missing) return { why: 'missing', metric: missing };

  const violations = [
    ...goal.gates.flatMap((gate) => listGateViolations(gate, samples, baseline, options)),
    ...listGainViolations(goal, samples, baseline, options),
  ];
  const verdictReasons = violations.map((violation): VerdictReason => {
    const { metric, value } = violation.verdictReason;
    const p = testViolation(violation, samples[metric] ?? []);
    return p <= (options.missAlpha ?? 1)
      ? violation.verdictReason
      : { why: 'inconclusive', metric, value, limit: violation.limit, p };
  });
  return verdictReasons.find(({ why }) => why !== 'inconclusive') ?? verdictReasons[0];
}

/** Lists the misses of the gate's fixed limits and of its budget against each baseline, largest first. */
function listGateViolations(
  gate: Gate,
  samples: Samples,
  baseline: Samples,
  { first, isPaired }: GateOptions,
): GateViolation[] {
  const { metric, direction: budgetDirection = 'higher', budget, min, max } = gate;
  const value = getMedianOrNaN(samples, metric);
  const limits: Omit<GateViolation, 'verdictReason'>[] = [];
  if (min !== undefined) limits.push({ direction: 'higher', limit: min, limitSamples: [min] });
  if (max !== undefined) limits.push({ direction: 'lower', limit: max, limitSamples: [max] });
  for (const reference of [baseline, first]) {
    if (!budget || !reference || findMetricMedian(reference, metric) === undefined) continue;
    const addBudget = (baselineValue: number) => applyBudget(budget, budgetDirection, baselineValue);
    limits.push({
      direction: budgetDirection,
      limit: addBudget(getMedianOrNaN(reference, metric)),
      limitSamples: (reference[metric] ?? []).map(addBudget),
      isPaired: isPaired && reference === baseline,
    });
  }
  const getExcess = ({ direction, limit }: Omit<GateViolation, 'verdictReason'>) =>
    -computeGain(direction, value, limit);
  return limits
    .filter((candidate) => getExcess(candidate) > Math.abs(value) * RELATIVE_TOLERANCE)
    .sort((a, b) => getExcess(b) - getExcess(a))
    .map((candidate) => ({
      ...candidate,
      verdictReason: { why: 'over_budget', metric, value, limit: candidate.limit },
    }));
}

function listGainViolations(
  goal: Goal,
  samples: Samples,
  baseline: Samples,
  { isPaired }: GateOptions,
): GateViolation[] {
  const { name: metric, direction } = goal.primary;
  const [value, before] = [getMedianOrNaN(samples, metric), getMedianOrNaN(baseline, metric)];
  const getMinGain = (baselineValue: number) => (goal.minGain ? resolveAmount(goal.minGain, baselineValue) : 0);
  const gain = computeGain(direction, value, before);
  if (gain > 0 && gain >= getMinGain(before) * (1 - RELATIVE_TOLERANCE)) return [];
  const addMinGain = (baselineValue: number) =>
    baselineValue + getMinGain(baselineValue) * (direction === 'lower' ? -1 : 1);
  const verdictReason = { why: 'no_gain', metric, value, baseline: before } as const;
  const limitSamples = (baseline[metric] ?? []).map(addMinGain);
  return [{ verdictReason, direction, limit: addMinGain(before), limitSamples, isPaired }];
}

/** Returns the p-value of the miss by `values`. Samples with zero variance are treated as exact. */
function testViolation({ direction, limitSamples, isPaired }: GateViolation, values: number[]): number {
  if (!isPaired) {
    if (isConstant(values) && isConstant(limitSamples)) return 0;
    return direction === 'lower'
      ? computeTwoSampleTTestPValue(values, limitSamples)
      : computeTwoSampleTTestPValue(limitSamples, values);
  }
  const excesses = values.map((value, index) => -computeGain(direction, value, limitSamples[index] ?? value));
  return isConstant(excesses) ? 0 : computePairedTTestPValue(excesses);
}

const isConstant = (values: number[]): boolean => values.every((value) => value === values[0]);

const applyBudget = (budget: MetricThreshold, direction: MetricDirection, baselineValue: number): number =>
  baselineValue + resolveAmount(budget, baselineValue) * (direction === 'lower' ? 1 : -1);

/** Returns the range that the gate of `metric` allows against all `baselines`. */
export function getGateLimits({ gates }: Goal, metric: string, baselines: (Samples | undefined)[]) {
  const {
    direction = 'higher',
    budget,
    min = -Infinity,
    max = Infinity,
  } = gates.find((gate) => gate.metric === metric) ?? {};
  const values = baselines.flatMap((samples) => findMetricMedian(samples, metric) ?? []);
  const limits = budget ? values.map((value) => applyBudget(budget, direction, value)) : [];
  return direction === 'lower' ? { min, max: Math.min(max, ...limits) } : { min: Math.max(min, ...limits), max };
}

/** The confirmation samples must pass every gate, and their gain must be significant at `alpha`. */
export function evaluateConfirmation(goal: Goal, confirmation: Confirmation, options: GateOptions): VerdictReason {
  const { samples, baseline, alpha } = confirmation;
  const failed = findFailedGate(goal, samples, baseline, { ...options, isPaired: true });
  if (failed) return failed;
  const { name: metric, direction } = goal.primary;
  const gains = (samples[metric] ?? []).map((value, i) =>
    computeGain(direction, value, baseline[metric]?.[i] ?? value),
  );
  const p = computePairedTTestPValue(gains);
  const numbers = { value: getMedianOrNaN(samples, metric), baseline: getMedianOrNaN(baseline, metric) };
  return { why: p <= alpha ? 'confirmed' : 'noise', metric, ...numbers, p, alpha };
}

/** Only a later review by the same reviewer resolves a blocking finding. */
export function findBlockingReview(reviews: TrialReview[]): VerdictReason | undefined {
  const latest = new Map(reviews.map((review) => [`${review.step ? 'agent' : 'person'} ${review.reviewer}`, review]));
  const blocking = [...latest.values()].find(({ stance }) => stance === 'blocking');
  return blocking && { why: 'blocking', reviewer: blocking.reviewer, note: blocking.note };
}

const getMedianOrNaN = (samples: Samples, metric: string): number => findMetricMedian(samples, metric) ?? Number.NaN;
