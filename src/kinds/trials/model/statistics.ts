import type { MetricDirection } from './schemas.ts';

/** The false-positive rate of a whole run. Below the documented 5%, because noise is not exactly normal. */
const RUN_ALPHA = 0.04;

/**
 * Returns the share of `RUN_ALPHA` for confirmation number `ordinal`, from 1. The shares 1/2, 1/6, 1/12… sum to 1, so
 * the bound holds for any number of trials, rounds and retests.
 */
export const getConfirmationAlpha = (ordinal: number): number => RUN_ALPHA / (ordinal * (ordinal + 1));

/** The probability of rejecting a trial whose true value equals a limit. */
export const MISS_ALPHA = 0.01;

/** Returns the improvement of `value` over `baseline`, which is negative for a regression. */
export const computeGain = (direction: MetricDirection, value: number, baseline: number): number =>
  direction === 'lower' ? baseline - value : value - baseline;

export function computeMedian(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** One-sided, with the null hypothesis that the mean of `gains` is at most 0. */
export function computePairedTTestPValue(gains: number[]): number {
  const { length } = gains;
  if (length < 2) return 1;
  return computeOneSidedPValue(getMean(gains), getVarianceOfMean(gains), length - 1);
}

/** One-sided, with the null hypothesis that `high` does not exceed `low`. A single value is treated as exact. */
export function computeTwoSampleTTestPValue(high: number[], low: number[]): number {
  const variance = getVarianceOfMean(high) + getVarianceOfMean(low);
  return computeOneSidedPValue(getMean(high) - getMean(low), variance, high.length + low.length - 2);
}

function computeOneSidedPValue(mean: number, variance: number, degreesOfFreedom: number): number {
  if (variance === 0) return mean > 0 ? 0 : 1;
  return computeStudentTSurvival(mean / Math.sqrt(variance), degreesOfFreedom);
}

const getMean = (values: number[]): number => computeSum(values) / values.length;

function getVarianceOfMean(values: number[]): number {
  const { length } = values;
  const mean = getMean(values);
  return length < 2 ? 0 : computeSum(values.map((value) => (value - mean) ** 2)) / (length - 1) / length;
}

/** Returns P(T > `t`). For integer `degreesOfFreedom` it is a finite series in the cosine of one angle. */
export function computeStudentTSurvival(t: number, degreesOfFreedom: number): number {
  const angle = Math.atan(t / Math.sqrt(degreesOfFreedom));
  const isOdd = degreesOfFreedom % 2 === 1;
  let series = 0;
  let term = isOdd ? Math.cos(angle) : 1;
  for (let power = isOdd ? 1 : 0; power <= degreesOfFreedom - 2; power += 2) {
    series += term;
    term *= (Math.cos(angle) ** 2 * (power + 1)) / (power + 2);
  }
  const centralProbability = isOdd ? (2 / Math.PI) * (angle + Math.sin(angle) * series) : Math.sin(angle) * series;
  return Math.max(0, (1 - centralProbability) / 2);
}

const computeSum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
