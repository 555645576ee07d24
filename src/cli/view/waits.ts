import { formatTaskLabel, formatTaskStatusReason } from '../../engine/explain.ts';
import { listActiveTasks } from '../../engine/selectors.ts';
import type { RunState } from '../../engine/state.ts';
import { computeTaskStatus } from '../../engine/status.ts';
import { toSingleLine, truncateText } from '../../lib/text.ts';
import type { Colorizer } from './colors.ts';
import { formatOmittedCount } from './totals.ts';

const MAX_WAIT_COUNT = 8;

/** One row for each task that waits for a time or a condition: its label and the reason. */
export const listWaitRows = (state: RunState, now: number): string[][] =>
  listActiveTasks(state)
    .filter((task) => task.wait && !task.wait.job && computeTaskStatus(state, task, now) === 'waiting')
    .map((task) => [
      formatTaskLabel(task.id),
      truncateText(toSingleLine(formatTaskStatusReason(state, task, 'en', now) ?? ''), 300),
    ]);

export function formatWaits(state: RunState, now: number, colorize: Colorizer): string[] {
  const lines = listWaitRows(state, now).map((cells) => `  ${cells.join('  ')}`);
  return [...lines.slice(0, MAX_WAIT_COUNT), ...formatOmittedCount(lines.length - MAX_WAIT_COUNT, 'wait', colorize)];
}
