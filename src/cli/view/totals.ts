// Formatters that the live view, `status` and the run summary share.
import { COMMAND_MESSAGES } from '../../engine/commands/messages.ts';
import { formatCost } from '../../engine/explain.ts';
import { countTasksByStatus, type PhaseProgress, type PhaseStatus } from '../../engine/progress.ts';
import type { RunState } from '../../engine/state.ts';
import type { RunStatus } from '../../engine/status.ts';
import { formatUsd, pluralize, toSingleLine } from '../../lib/text.ts';
import { type Colorizer, STYLE_BY_STATUS } from './colors.ts';
import { alignColumns } from './layout.ts';

export const RUN_STATUS_LABELS: Record<RunStatus, string> = COMMAND_MESSAGES.en.states;

export function formatTaskCounts(state: RunState): string {
  const { total, done, blocked, failed, cancelled, lost } = countTasksByStatus(state);
  const parts = [
    `${done}/${total} done`,
    blocked && `${blocked} blocked`,
    lost && `${lost} did not win`,
    failed && `${failed} failed`,
    cancelled && `${cancelled} cancelled`,
  ];
  return total === 0 ? '' : parts.filter(Boolean).join(', ');
}

export function formatCostAndBudget({ spend, policy: { budget } }: RunState): string {
  const cost = formatCost(spend).replace(/^unknown$/, 'cost unknown');
  return budget.usd === undefined ? cost : `${cost} (budget ${formatUsd(budget.usd)})`;
}

const PHASE_SYMBOLS: Record<PhaseStatus, string> = {
  done: '✓',
  running: '▸',
  blocked: '✗',
  pending: '·',
  cancelled: '–',
};

export function formatPhaseBars(phases: PhaseProgress[], colorize: Colorizer, barWidth: number): string[] {
  const cells = alignColumns(
    phases.map(({ phase, done, total }) => [phase.id, `${done}/${total}`, toSingleLine(phase.title)]),
  );
  return phases.map(({ phase, status, done, total, blocked }, index) => {
    const [id, count, title] = cells[index] ?? [];
    const filledWidth = Math.floor((barWidth * done) / (total || 1));
    const bar = colorize('green', '━'.repeat(filledWidth)) + colorize('dim', '─'.repeat(barWidth - filledWidth));
    const notes = [blocked > 0 && colorize('red', `${blocked} blocked`), phase.title !== phase.id && title];
    const symbol = colorize(STYLE_BY_STATUS[status], PHASE_SYMBOLS[status]);
    return `  ${symbol} ${id}  ${bar}  ${count}  ${notes.filter(Boolean).join(' · ')}`.trimEnd();
  });
}

export const formatOmittedCount = (count: number, noun: string, colorize: Colorizer): string[] =>
  count > 0 ? [colorize('dim', `  and ${pluralize(count, `more ${noun}`)}, which --json lists`)] : [];
