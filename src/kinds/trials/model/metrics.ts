import { isMap } from '../../../lib/schema-fields.ts';
import { type Goal, MAX_METRICS, type MetricThreshold, type Samples } from './schemas.ts';
import { computeMedian } from './statistics.ts';

export const METRIC_NAME = /^\p{L}[\p{L}\p{N}_./@-]{0,63}$/u;

/** Parses the last JSON object that starts a line of `output`. Nested metrics have names such as `latency.p99`. */
export function parseMetricsReport(output: string): { json: string; metrics: Map<string, number> } {
  const starts = [...output.matchAll(/(?<=^\uFEFF?)\{/gm)].map(({ index }) => index);
  const text = output.slice(starts.at(-1) ?? output.length);
  // The object ends on its first line, or at the first `}` in column 0. If it is invalid, no earlier one is used.
  for (const json of [/^.*/.exec(text)?.[0], /^[\s\S]*?^\}/m.exec(text)?.[0], text]) {
    try {
      if (json) return { json, metrics: new Map(flattenNumbers(JSON.parse(replaceNonFiniteNumbers(json)), '')) };
    } catch {}
  }
  return { json: '', metrics: new Map() };
}

/** Returns a pattern, valid in JavaScript and awk, for the top-level JSON key that contains `metric`. */
export const buildMetricKeyPattern = (metric: string): string => `"${metric.split('.')[0]}([.][^"]*)?" *:`;

/** Collects the metrics that are present in all `runs`, with those of `goal` first. */
export function collectSamples(runs: Map<string, number>[], goal: Goal): Samples {
  const names = [...new Set([...listGoalMetrics(goal), ...(runs[0]?.keys() ?? [])])];
  const complete = names.filter((name) => runs.length > 0 && runs.every((run) => run.has(name)));
  return Object.fromEntries(
    complete.slice(0, MAX_METRICS).map((name) => [name, runs.flatMap((run) => run.get(name) ?? [])]),
  );
}

export const listGoalMetrics = ({ primary, secondary, gates }: Goal): string[] => [
  ...new Set([primary.name, ...secondary.map(({ name }) => name), ...gates.map(({ metric }) => metric)]),
];

export const findMetricMedian = (samples: Samples | undefined, metric: string): number | undefined =>
  samples && Object.hasOwn(samples, metric) ? computeMedian(samples[metric] ?? []) : undefined;

/** Parses a percentage such as `0.1%`, or an absolute value such as `5`. */
export function parseAmount(text: string): MetricThreshold | undefined {
  const [, digits, percent] = /^((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?) *([%％])?$/i.exec(text.trim()) ?? [];
  return Number.isFinite(Number(digits)) ? { value: Number(digits), isPercent: percent !== undefined } : undefined;
}

export const resolveAmount = ({ value, isPercent }: MetricThreshold, baseline: number): number =>
  isPercent ? (Math.abs(baseline) * value) / 100 : value;

/** Python prints `NaN` and `Infinity`, which are invalid JSON. With `null`, only that metric is missing. */
const replaceNonFiniteNumbers = (json: string): string => json.replace(/([:[,]\s*)-?(NaN|Infinity)\b/g, '$1null');

function flattenNumbers(value: unknown, name: string): [string, number][] {
  if (typeof value === 'number') return Number.isFinite(value) && METRIC_NAME.test(name) ? [[name, value]] : [];
  const entries = isMap(value) ? Object.entries(value) : [];
  return entries.flatMap(([key, inner]) => flattenNumbers(inner, name ? `${name}.${key}` : key));
}
