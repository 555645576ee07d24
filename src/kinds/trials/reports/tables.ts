// Markdown tables for the pages and the forge. Each caller passes its own `escapeCell`.
import type { Language } from '../../../engine/explain-messages.ts';
import type { RunState } from '../../../engine/state.ts';
import { formatTable, joinBlocks } from '../../../lib/markdown.ts';
import { abbreviateCommit } from '../../../lib/text.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { getGateLimits } from '../model/gates.ts';
import { formatMetricValue } from '../model/messages.ts';
import { listGoalMetrics } from '../model/metrics.ts';
import { findBaselineSamples, findFirstBaselineSamples } from '../model/ranking.ts';
import { getTrialsState, type Measurement, type Trial } from '../model/state.ts';
import { TRIALS_MESSAGES } from './messages.ts';
import {
  findTrialCommit,
  formatMetric,
  formatTrialStatus,
  getComparison,
  getTrialBranch,
  readForgeLinks,
} from './selectors.ts';

type Escape = (text: string) => string;

const MAX_ROW_COUNT = 100;

/** Renders one row per trial, and one per baseline commit and resource. */
export function renderTrialsTable(
  record: RunRecord,
  escapeCell: Escape,
  formatRequestLink: (trial: Trial) => string,
): string {
  const { state, spec } = record;
  const { language } = spec.config;
  const { label } = TRIALS_MESSAGES[language];
  const { goal, trials, rounds } = getTrialsState(state);
  const { issue } = readForgeLinks(record);
  const metrics = listGoalMetrics(goal);
  const rows = rounds.flatMap(({ number, commit, baseline }) => [
    ...Object.entries(rounds[number - 2]?.commit === commit ? {} : baseline).map(([resource, { samples }]) => [
      label.baseline,
      escapeCell(abbreviateCommit(commit)),
      '',
      escapeCell(resource),
      ...metrics.map((metric) => formatMetric({ samples }, metric)),
      '',
    ]),
    ...trials
      .filter(({ round }) => round === number)
      .map((trial) => [
        trial.id,
        findTrialCommit(state, trial) ? escapeCell(getTrialBranch(spec, issue, trial.slug)) : '',
        formatRequestLink(trial),
        escapeCell(trial.resource),
        ...metrics.map((metric) => formatMetric(getComparison(state, trial), metric)),
        formatTrialStatus(state, trial, language),
      ]),
  ]);
  const header = [label.trial, label.branch, label.request, label.resource, ...metrics.map(escapeCell), label.status];
  return formatTable(header, rows.slice(-MAX_ROW_COUNT));
}

/** Renders the metrics of `measurement`, with its job, resource and commit. */
export function renderMeasurementTable(
  state: RunState,
  trial: Trial,
  measurement: Measurement,
  language: Language,
  escapeCell: Escape,
): string {
  const { label, jobDetails } = TRIALS_MESSAGES[language];
  const { goal } = getTrialsState(state);
  const { samples, job, node, commit } = measurement;
  const isConfirmation = measurement === trial.confirmation;
  const baseline = isConfirmation ? trial.confirmation?.baseline : findBaselineSamples(state, trial);
  const rows = listGoalMetrics(goal).map((metric) => {
    const { min, max } = getGateLimits(goal, metric, [baseline, findFirstBaselineSamples(state, trial)]);
    const allowed = [
      min > -Infinity && `≥ ${formatMetricValue(min)}`,
      max < Infinity && `≤ ${formatMetricValue(max)}`,
    ].filter(Boolean);
    return [
      escapeCell(metric),
      formatMetric({ samples: baseline }, metric),
      formatMetric({ samples, baseline }, metric) || '–',
      allowed.join(', '),
    ];
  });
  const runs = Object.values(samples)[0]?.length ?? 0;
  return joinBlocks(
    `**${isConfirmation ? label.confirmed : label.measured}:** ${jobDetails(job, escapeCell(trial.resource), node && escapeCell(node), escapeCell(abbreviateCommit(commit)), runs)}`,
    formatTable([label.metric, label.baseline, trial.id, label.allowed], rows),
  );
}
