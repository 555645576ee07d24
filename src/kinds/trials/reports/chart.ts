import type { Language } from '../../../engine/explain-messages.ts';
import type { RunState } from '../../../engine/state.ts';
import { getGateLimits } from '../model/gates.ts';
import { formatMetricValue } from '../model/messages.ts';
import { findMetricMedian, listGoalMetrics, resolveAmount } from '../model/metrics.ts';
import { findFirstBaselineSamples } from '../model/ranking.ts';
import type { Goal } from '../model/schemas.ts';
import { getTrialsState, type Trial } from '../model/state.ts';
import { findMetricDirection } from '../model/steer.ts';
import { TRIALS_MESSAGES } from './messages.ts';
import { formatMetric, formatTrialStatus, getComparison } from './selectors.ts';

const MAX_CHART_TRIALS = 50;
const [WIDTH, LEFT, RIGHT, ROW] = [860, 220, 690, 24];
const COLOURS: Record<string, string> = { merge: '#1a7f37', reject: '#cf222e' };

/** Renders an SVG with one panel per metric, and one row per measured trial in each panel. */
export function renderChart(state: RunState, language: Language): string | undefined {
  const { goal, trials } = getTrialsState(state);
  const shown = trials.filter(({ measured }) => measured).slice(-MAX_CHART_TRIALS);
  if (shown.length === 0) return undefined;
  const panelHeight = (shown.length + 2.5) * ROW;
  const panels = listGoalMetrics(goal).map(
    (metric, i) =>
      `<g transform="translate(0 ${i * panelHeight})">${renderMetricPanel(state, shown, metric, language).join('')}</g>`,
  );
  const height = panels.length * panelHeight + ROW;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...panels,
    renderSvgText(12, height - 10, TRIALS_MESSAGES[language].legend, 'fill="#57606a" xml:space="preserve"'),
    '</svg>\n',
  ].join('\n');
}

function renderMetricPanel(state: RunState, trials: Trial[], metric: string, language: Language): string[] {
  const { goal } = getTrialsState(state);
  const rows = trials.map((trial) => {
    const comparison = getComparison(state, trial);
    const [value, baseline] = [comparison.samples, comparison.baseline].map((samples) =>
      findMetricMedian(samples, metric),
    );
    const runs = value === undefined ? [] : (comparison.samples?.[metric] ?? []);
    const gateLimits = getGateLimits(goal, metric, [comparison.baseline, findFirstBaselineSamples(state, trial)]);
    const limits = applyMinGain(goal, metric, baseline, gateLimits);
    return { trial, value, baseline, runs, ...limits, label: formatMetric(comparison, metric) || '–' };
  });
  const values = rows
    .flatMap(({ runs, baseline = Number.NaN, min, max }) => [...runs, baseline, min, max])
    .filter(Number.isFinite);
  const [minValue, maxValue] = values.length > 0 ? [Math.min(...values), Math.max(...values)] : [0, 0];
  const margin = (maxValue - minValue) * 0.08 || 1;
  const toX = (value: number) => {
    const share = Math.min(1, Math.max(0, (value - minValue + margin) / (maxValue - minValue + 2 * margin)));
    return Math.round(LEFT + share * (RIGHT - LEFT));
  };

  const direction = findMetricDirection(goal, metric);
  const marks = rows.flatMap(({ trial, value, baseline, runs, min, max, label }, i) => {
    const y = (i + 1.8) * ROW;
    const status = formatTrialStatus(state, trial, language);
    const fill = `fill="${COLOURS[status] ?? '#0969da'}"`;
    const renderBand = (from: number, to: number, colour: string) =>
      `<rect x="${from}" y="${y - 10}" width="${to - from}" height="20" fill="${colour}"/>`;
    return [
      renderSvgText(12, y + 4, `${trial.id} · ${status}`),
      renderBand(LEFT, RIGHT, '#ffd8d3'),
      renderBand(toX(min), Math.max(toX(min), toX(max)), '#f3f5f7'),
      baseline === undefined ? '' : renderBand(toX(baseline) - 1, toX(baseline) + 1, '#24292f'),
      ...runs.map((run) => `<circle cx="${toX(run)}" cy="${y}" r="2" ${fill} opacity="0.5"/>`),
      value === undefined ? '' : `<circle cx="${toX(value)}" cy="${y}" r="5" ${fill}/>`,
      renderSvgText(RIGHT + 10, y + 4, label),
    ];
  });
  const axis = [...new Set([minValue, maxValue])].map((value) =>
    renderSvgText(
      toX(value),
      (rows.length + 2) * ROW - 4,
      formatMetricValue(value),
      'text-anchor="middle" font-size="11" fill="#57606a"',
    ),
  );
  const title = [metric, direction && TRIALS_MESSAGES[language].better[direction]].filter(Boolean).join(' · ');
  return [renderSvgText(12, ROW - 2, title, 'font-weight="bold"'), ...marks, ...axis];
}

/** Narrows the allowed range of the primary metric to the values that improve on `baseline` by `minGain`. */
function applyMinGain(
  { primary, minGain }: Goal,
  metric: string,
  baseline: number | undefined,
  { min, max }: { min: number; max: number },
) {
  if (metric !== primary.name || baseline === undefined) return { min, max };
  const gain = minGain ? resolveAmount(minGain, baseline) : 0;
  return primary.direction === 'lower'
    ? { min, max: Math.min(max, baseline - gain) }
    : { min: Math.max(min, baseline + gain), max };
}

const renderSvgText = (x: number, y: number, content: string, attributes = ''): string =>
  `<text x="${x}" y="${y}" ${attributes}>${content.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`)}</text>`;
