import { formatUsd, pluralize } from './text.ts';

interface Range {
  low: number;
  high: number;
}

export interface Projection {
  calls: Range;
  /** Null if no earlier run has a known cost. */
  cost_usd: Range | null;
  seconds: Range;
}

/** Its field names are a public interface. */
export interface Estimate {
  /** The number of earlier runs that it is derived from. With none, both projections are null. */
  runs: number;
  /** The calls if nothing is retried. Null before there is a plan: the earlier runs' own plans are then projected. */
  min_calls: number | null;
  default: Projection | null;
  stack: Projection | null;
}

const en = {
  calls: (range: string) => `${range} calls`,
  unknownCost: 'cost unknown',
  withoutStack: 'without --stack: ',
  withStack: 'with --stack: ',
  source: (runCount: number) => `From ${pluralize(runCount, 'earlier run')} in this home.`,
  sourceWithoutPlan: (runCount: number) => `For a plan the size of ${pluralize(runCount, 'earlier run')} in this home.`,
  noHistory: 'There is no history in this home yet, so cost and time are unknown.',
  minimum: (callCount: number) => `The plan needs at least ${pluralize(callCount, 'call')}.`,
};

const zh: typeof en = {
  calls: (range) => `${range} 次调用`,
  unknownCost: '费用未知',
  withoutStack: '不使用 --stack：',
  withStack: '使用 --stack：',
  source: (runCount) => `依据此主目录中之前的 ${runCount} 次运行。`,
  sourceWithoutPlan: (runCount) => `假定计划规模与此主目录中之前的 ${runCount} 次运行相当。`,
  noHistory: '此主目录还没有历史记录，因此无法估算费用和时间。',
  minimum: (callCount) => `该计划至少需要 ${callCount} 次调用。`,
};

/** The lines of `estimate`, for the terminal and the dashboard. */
export function formatEstimate(
  estimate: Estimate,
  language: 'en' | 'zh',
  formatDuration: (ms: number) => string,
): string[] {
  const messages = { en, zh }[language];
  const { runs, min_calls: minCallCount } = estimate;
  if (!estimate.default || !estimate.stack)
    return [messages.noHistory, ...(minCallCount === null ? [] : [messages.minimum(minCallCount)])];
  const formatRange = ({ low, high }: Range, format: (value: number) => string) =>
    [...new Set([format(low), format(high)])].join('–');
  const formatProjection = ({ calls, cost_usd: cost, seconds }: Projection) =>
    [
      messages.calls(formatRange(calls, String)),
      cost ? formatRange(cost, formatUsd) : messages.unknownCost,
      formatRange(seconds, (value) => formatDuration(value * 1000)),
    ].join(' · ');
  return [
    messages.withoutStack + formatProjection(estimate.default),
    messages.withStack + formatProjection(estimate.stack),
    minCallCount === null ? messages.sourceWithoutPlan(runs) : messages.source(runs),
  ];
}
