import { formatIsoTime, toSingleLine } from '../../../lib/text.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { formatVerdictReason } from '../model/messages.ts';
import { findMetricMedian, listGoalMetrics } from '../model/metrics.ts';
import { formatMetricScope, PITFALL_SEPARATOR } from '../model/pitfalls.ts';
import { getVerdictReason } from '../model/ranking.ts';
import type { Samples } from '../model/schemas.ts';
import { getTrialsState, type Trial, type VerdictReason } from '../model/state.ts';
import { findTrialCommit, findTrialVerdict, getComparison, getTrialBranch, readForgeLinks } from './selectors.ts';

/** The reasons that are evidence against a hypothesis, unlike agent or measurement failures. */
const PITFALL_REASONS: VerdictReason['why'][] = ['no_gain', 'over_budget', 'blocking', 'protected', 'checks'];

/** Builds this run's part of the experiment log. The field names are a public interface. */
export function buildExperimentLog(record: RunRecord) {
  const { state, spec } = record;
  const { trials, pitfalls, goal } = getTrialsState(state);
  const { issue, mergeRequests } = readForgeLinks(record);
  const getMedians = (samples: Samples | undefined) =>
    Object.fromEntries(listGoalMetrics(goal).map((name) => [name, roundMetric(findMetricMedian(samples, name))]));

  const entries = trials.map((trial) => {
    const { id, round, hypothesis, evidence, resource, measured, confirmation, tags = [] } = trial;
    const { samples, baseline } = getComparison(state, trial);
    const { verdict = null, reason = null } = findTrialVerdict(state, trial, spec.config.language) ?? {};
    const commit = findTrialCommit(state, trial) ?? null;
    const node = (confirmation ?? measured)?.node ?? null;
    const runs = Object.values(samples ?? {})[0]?.length ?? 0;
    return {
      run: spec.id,
      started: formatIsoTime(state.createdAt),
      trial: id,
      round,
      issue: issue ?? null,
      branch: commit && getTrialBranch(spec, issue, trial.slug),
      commit,
      merge_request: mergeRequests[id]?.url ?? null,
      hypothesis,
      ...(evidence && { evidence }),
      resource,
      result: measured ? { metrics: getMedians(samples), baseline: getMedians(baseline), runs, node } : null,
      verdict,
      reason,
      tags,
    };
  });

  const derivePitfall = (trial: Trial) => {
    const verdictReason = getVerdictReason(state, trial);
    if (!verdictReason || !PITFALL_REASONS.includes(verdictReason.why)) return [];
    return [
      `${toSingleLine(trial.hypothesis).replaceAll(PITFALL_SEPARATOR, ' - ')}${PITFALL_SEPARATOR}${formatVerdictReason(verdictReason, spec.config.language)}`,
      verdictReason.why === 'no_gain' ? formatMetricScope(verdictReason.metric) : '',
      `. ${spec.id}, ${trial.id}.`,
      trial.evidence ? ` Tried on the evidence: ${trial.evidence}` : '',
    ].join('');
  };
  return { entries, pitfalls: [...trials.flatMap(derivePitfall), ...pitfalls].map(toSingleLine) };
}

/** Removes the floating-point error of averaging two middle values. */
const roundMetric = (value: number | undefined) => (value === undefined ? null : Number(value.toPrecision(14)));
