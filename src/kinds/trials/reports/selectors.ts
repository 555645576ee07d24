// Selectors for the pages, the terminal, the prompts and the forge. All strings are plain text.

import type { Language } from '../../../engine/explain-messages.ts';
import { findForge } from '../../../engine/forges.ts';
import { getTask } from '../../../engine/selectors.ts';
import type { RunSpec } from '../../../engine/spec.ts';
import type { RunState } from '../../../engine/state.ts';
import { readSyncState } from '../../../store/forge/sync-state.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { formatMetricValue, formatPercentChange, formatVerdictReason } from '../model/messages.ts';
import { findMetricMedian, listGoalMetrics } from '../model/metrics.ts';
import { findBaselineSamples, getVerdictReason, VERDICTS_BY_REASON } from '../model/ranking.ts';
import type { Goal, MetricThreshold, Samples, TrialsSpec } from '../model/schemas.ts';
import { findMeasurementRequest, getTrialsState, type Trial } from '../model/state.ts';
import { TRIALS_MESSAGES } from './messages.ts';

export function getTrialsSpec({ trials }: RunSpec): TrialsSpec {
  if (!trials) throw new Error('The run is not a trials run');
  return trials;
}

/** Returns the run's issue and the trials' merge requests. */
export function readForgeLinks(record: RunRecord) {
  const { config } = record.spec;
  const { issue, mergeRequests = {} } = findForge(config) ? readSyncState(record) : { issue: undefined };
  const number = issue?.number ?? findForge(config)?.issue ?? getTrialsSpec(record.spec).issue;
  return { issue: number, issueUrl: issue?.url, mergeRequests };
}

/** Uses the run id if `issue` is undefined. */
export const getTrialBranch = ({ id }: RunSpec, issue: number | undefined, slug: string): string =>
  `opt/${issue ?? id}-${slug}`;

/** Returns the measured commit, or else the task's latest commit. */
export function findTrialCommit(state: RunState, { id, measured, lines }: Trial): string | undefined {
  return measured?.commit ?? (lines === 0 ? undefined : getTask(state, id).commit);
}

export type TrialHead = { id: string; branch: string; ref: string; commit: string };

/** Lists the branch of each trial for which `findCommit` returns a commit. */
export function listTrialHeads(record: RunRecord, findCommit: (trial: Trial) => string | undefined): TrialHead[] {
  const { issue } = readForgeLinks(record);
  return getTrialsState(record.state).trials.flatMap((trial) => {
    const [branch, commit] = [getTrialBranch(record.spec, issue, trial.slug), findCommit(trial)];
    return commit ? { id: trial.id, branch, ref: `refs/heads/${branch}`, commit } : [];
  });
}

/** Returns the latest samples of `trial`, and the baseline samples that they are compared with. */
export function getComparison(state: RunState, trial: Trial): { samples?: Samples; baseline?: Samples } {
  return trial.confirmation ?? { samples: trial.measured?.samples, baseline: findBaselineSamples(state, trial) };
}

/** For example, "41.2 (-12.5%)". */
export function formatMetric({ samples, baseline }: ReturnType<typeof getComparison>, metric: string): string {
  const [value, baselineValue] = [findMetricMedian(samples, metric), findMetricMedian(baseline, metric)];
  if (value === undefined) return '';
  return baselineValue === undefined
    ? formatMetricValue(value)
    : `${formatMetricValue(value)} (${formatPercentChange(value, baselineValue)})`;
}

export const formatMetrics = (goal: Goal, comparison: ReturnType<typeof getComparison>): string =>
  listGoalMetrics(goal)
    .flatMap((metric) => (formatMetric(comparison, metric) ? `${metric} ${formatMetric(comparison, metric)}` : []))
    .join(', ');

export function findTrialVerdict(state: RunState, trial: Trial, language: Language) {
  const verdictReason = getVerdictReason(state, trial);
  return (
    verdictReason && {
      verdict: VERDICTS_BY_REASON[verdictReason.why],
      reason: formatVerdictReason(verdictReason, language),
    }
  );
}

/** Returns the verdict of `trial`, or else its current stage. */
export function formatTrialStatus(state: RunState, trial: Trial, language: Language): string {
  const { stage } = TRIALS_MESSAGES[language];
  const { next, stepCount } = getTask(state, trial.id);
  const request = findMeasurementRequest(state, trial);
  const verdict = findTrialVerdict(state, trial, language)?.verdict;
  if (verdict) return verdict;
  if (request) return request.purpose === 'confirm' ? stage.confirming : stage.measuring;
  if (next === 'rank') return trial.measured ? stage.passed : stage.measuring;
  const labelsByStep: Record<string, string> = { check: stage.checking, review: stage.reviewing, merge: stage.landing };
  return stepCount === 0 ? stage.pending : (labelsByStep[next] ?? stage.building);
}

export function formatGoal({ primary, secondary, gates, minGain }: Goal, language: Language): string[] {
  const messages = TRIALS_MESSAGES[language];
  const formatAmount = ({ value, isPercent }: MetricThreshold) => `${value}${isPercent ? '%' : ''}`;
  return [
    messages.primary(primary.name, messages.better[primary.direction]),
    minGain && messages.minGain(formatAmount(minGain)),
    ...secondary.map(({ name, direction }) => messages.secondary(name, messages.better[direction])),
    ...gates.flatMap(({ metric, direction, budget, min, max }) => [
      budget && messages.budget(metric, formatAmount(budget), direction),
      min !== undefined && messages.bound(metric, `≥ ${min}`),
      max !== undefined && messages.bound(metric, `≤ ${max}`),
    ]),
  ].flatMap((line) => line || []);
}
