import stringWidth from 'string-width';
import type { StepActivity } from '../../app/queries/activity.ts';
import { formatRunStatusReason, formatStepLabel, formatTaskLabel } from '../../engine/explain.ts';
import { listJobs } from '../../engine/jobs/job.ts';
import { formatJobStatus } from '../../engine/jobs/messages.ts';
import { listPhaseProgress, selectPhaseWindow } from '../../engine/progress.ts';
import { findTask } from '../../engine/selectors.ts';
import type { RunningStep } from '../../engine/state.ts';
import { computeRunStatus } from '../../engine/status.ts';
import { getKind } from '../../kinds/index.ts';
import { toSingleLine, truncateText } from '../../lib/text.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type Colorizer, STYLE_BY_STATUS } from './colors.ts';
import { formatDuration } from './layout.ts';
import { formatCostAndBudget, formatPhaseBars, formatTaskCounts, RUN_STATUS_LABELS } from './totals.ts';
import { listWaitRows } from './waits.ts';

const IDLE_THRESHOLD_MS = 10 * 60_000;
const SPINNER_FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

interface Screen {
  width: number;
  height: number;
  now: number;
  colorize: Colorizer;
  readActivity(running: RunningStep): StepActivity;
}

/** The live area, in at most `height` lines. On a short screen the totals come first, then steps, then phases. */
export function renderFrame(record: RunRecord, screen: Screen): string[] {
  const { state, spec } = record;
  const { width, height, now, colorize } = screen;
  const status = computeRunStatus(state);
  const totals = [
    colorize(STYLE_BY_STATUS[status], RUN_STATUS_LABELS[status]),
    ...[
      getKind(spec).view?.formatHeadline(state),
      formatTaskCounts(state),
      formatCostAndBudget(state),
      formatDuration(now - state.createdAt),
    ].filter(Boolean),
  ].join(' · ');
  const reasons = (formatRunStatusReason(state, 'en', now)?.split('\n') ?? [])
    .slice(0, Math.min(3, Math.floor((height - 1) / 3)))
    .map((reason) => `  ${colorize('yellow', toSingleLine(reason))}`);
  const gap = height >= 12 ? [''] : [];
  const availableRows = height - 1 - reasons.length - 3 * gap.length;
  const phaseRowCount = Math.min(state.phases.length, 6, Math.ceil((availableRows - 1) / 4));
  const phases = formatPhaseBars(
    selectPhaseWindow(listPhaseProgress(state), phaseRowCount),
    colorize,
    width < 60 ? 8 : 20,
  );
  const steps = formatRunningSteps(record, screen, availableRows - phases.length);
  const waits = [
    ...listJobs(state).map((job) => [job.task && formatTaskLabel(job.task), toSingleLine(formatJobStatus(job, 'en'))]),
    ...listWaitRows(state, now),
  ]
    .slice(0, Math.max(0, availableRows - phases.length - steps.length))
    .map((cells) => `  ${colorize('cyan', '◷')} ${cells.filter(Boolean).join(' ')}`);
  return [phases, [...steps, ...waits], [...reasons, `  ${totals}`]].flatMap((part) =>
    part.length > 0 ? [...gap, ...part] : [],
  );
}

function formatRunningSteps({ model, state }: RunRecord, screen: Screen, availableRows: number): string[] {
  const { width, now, colorize } = screen;
  // The branch is published every few seconds, and a line for that would only flicker.
  const running = Object.values(state.inFlight).filter(({ step }) => step.kind !== 'publish' && !step.job);
  const usesTwoRows = running.length * 2 <= availableRows;
  const visibleSteps = running.length <= availableRows ? running : running.slice(0, Math.max(0, availableRows - 1));
  const labelWidth = Math.max(0, ...visibleSteps.map(({ step }) => stringWidth(formatStepLabel(model, step))));
  const spinner = colorize('cyan', SPINNER_FRAMES[Math.floor(now / 250) % SPINNER_FRAMES.length] ?? '');

  const lines = visibleSteps.flatMap((entry) => {
    const label = formatStepLabel(model, entry.step);
    const padding = ' '.repeat(width < 60 ? 0 : labelWidth - stringWidth(label));
    const elapsed = formatDuration(now - entry.startedAt).padStart(width < 60 ? 0 : 7);
    const header = `  ${entry.hasError ? colorize('red', '✗') : spinner} ${label}${padding} ${colorize('dim', elapsed)}`;
    const title = truncateText(toSingleLine(findTask(state, entry.step.task)?.title ?? ''), width);
    const activity = formatActivity(entry, screen);
    return usesTwoRows ? [`${header}  ${title}`, `      ${activity}`] : [`${header}  ${activity || title}`];
  });
  const hiddenCount = running.length - visibleSteps.length;
  return hiddenCount > 0 && availableRows > 0
    ? [...lines, colorize('dim', `    and ${hiddenCount} more running`)]
    : lines;
}

function formatActivity(running: RunningStep, { width, now, colorize, readActivity }: Screen): string {
  if (running.hasError) return colorize('red', 'stuck');
  if (running.stopping) return colorize('yellow', 'stopping');
  const { text, at } = readActivity(running);
  const idleLabel =
    now - at >= IDLE_THRESHOLD_MS && `quiet for ${formatDuration(Math.floor((now - at) / 60_000) * 60_000)}`;
  return [idleLabel && colorize('yellow', idleLabel), text && colorize('dim', truncateText(text, width))]
    .filter(Boolean)
    .join(' · ');
}
