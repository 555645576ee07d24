import type { Language } from '../../../engine/explain-messages.ts';
import type { VerdictReason } from './state.ts';

type ReasonMessages = { [Why in VerdictReason['why']]: (verdictReason: VerdictReason & { why: Why }) => string };

/** The result contains unescaped text from agents and users. */
export function formatVerdictReason(verdictReason: VerdictReason, language: Language): string {
  const formatSentence = REASON_MESSAGES[language][verdictReason.why] as (verdictReason: VerdictReason) => string;
  const note = 'note' in verdictReason && verdictReason.note;
  return note
    ? `${formatSentence(verdictReason)}${language === 'zh' ? '：' : ': '}${note}`
    : formatSentence(verdictReason);
}

export const formatMetricValue = (value: number): string =>
  String(Number(value.toPrecision(Math.abs(value) < 1e6 ? 6 : 15)));

export function formatPercentChange(value: number, baseline: number): string {
  if (baseline === 0) return value === 0 ? '0%' : `${value > 0 ? '+' : ''}${formatMetricValue(value)}`;
  const percent = Number(((100 * (value - baseline)) / Math.abs(baseline)).toPrecision(3));
  return `${percent > 0 ? '+' : ''}${percent}%`;
}

const formatMetricChange = ({ metric, value, baseline }: { metric: string; value: number; baseline: number }) =>
  `${metric} ${formatMetricValue(baseline)} → ${formatMetricValue(value)} (${formatPercentChange(value, baseline)})`;

const formatPValue = (p: number) => (p < 1e-6 ? 'p < 0.000001' : `p = ${Number(p.toPrecision(2))}`);
const roundAlpha = (alpha: number) => Number(alpha.toPrecision(2));

const REASON_MESSAGES: Record<Language, ReasonMessages> = {
  en: {
    confirmed: (verdictReason) =>
      `Fresh runs confirm ${formatMetricChange(verdictReason)}, ${formatPValue(verdictReason.p)}`,
    noise: (verdictReason) =>
      `${formatMetricChange(verdictReason)} is within the noise: ${formatPValue(verdictReason.p)}, and ${roundAlpha(verdictReason.alpha)} is needed`,
    no_gain: (verdictReason) => `It does not gain enough: ${formatMetricChange(verdictReason)}`,
    over_budget: ({ metric, value, limit }) =>
      `${metric} is ${formatMetricValue(value)}, ${value < limit ? 'below' : 'above'} its limit of ${formatMetricValue(limit)}`,
    inconclusive: ({ metric, value, limit, p }) =>
      `${metric} is ${formatMetricValue(value)} and misses its limit of ${formatMetricValue(limit)}, but within the noise: ${formatPValue(p)}`,
    missing: ({ metric }) => `The measurement gave no number for ${metric}`,
    blocking: ({ reviewer }) => `${reviewer} has a blocking finding`,
    outranked: ({ by }) => `It passed the gates, but ${by} won the round`,
    protected: () => 'It changed protected paths',
    unchanged: () => 'It changed nothing',
    checks: () => 'The checks fail',
    unfinished: () => 'The executor could not finish it',
    crashed: () => 'The measuring command failed',
    unmeasured: () => 'Its measurement did not finish',
    blocked: () => 'It waits for a person',
    cancelled: () => 'Cancelled by a person',
    aborted: () => 'The run was aborted',
  },
  zh: {
    confirmed: (verdictReason) => `复测确认 ${formatMetricChange(verdictReason)}，${formatPValue(verdictReason.p)}`,
    noise: (verdictReason) =>
      `${formatMetricChange(verdictReason)} 在噪声范围内：${formatPValue(verdictReason.p)}，要求不超过 ${roundAlpha(verdictReason.alpha)}`,
    no_gain: (verdictReason) => `提升不足：${formatMetricChange(verdictReason)}`,
    over_budget: ({ metric, value, limit }) =>
      `${metric} 为 ${formatMetricValue(value)}，${value < limit ? '低于下限' : '高于上限'} ${formatMetricValue(limit)}`,
    inconclusive: ({ metric, value, limit, p }) =>
      `${metric} 为 ${formatMetricValue(value)}，未满足限值 ${formatMetricValue(limit)}，但差距在噪声范围内：${formatPValue(p)}`,
    missing: ({ metric }) => `测量结果中没有 ${metric} 的数值`,
    blocking: ({ reviewer }) => `${reviewer} 提出了阻塞性问题`,
    outranked: ({ by }) => `已通过门槛，但本轮由 ${by} 胜出`,
    protected: () => '修改了受保护的路径',
    unchanged: () => '没有任何改动',
    checks: () => '检查未通过',
    unfinished: () => '执行者未能完成',
    crashed: () => '测量命令失败',
    unmeasured: () => '测量未能完成',
    blocked: () => '等待人工处理',
    cancelled: () => '已被人工取消',
    aborted: () => '运行已中止',
  },
};
