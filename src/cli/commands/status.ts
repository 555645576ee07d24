import type { CallerContext } from '../../app/context.ts';
import { findStepHost, getHostsJson, getRunStatus } from '../../app/queries/get-run-status.ts';
import { openRun } from '../../app/queries/open-run.ts';
import { readServiceInfo } from '../../app/service-control/info.ts';
import { formatStepLabel, formatTaskLabel } from '../../engine/explain.ts';
import { listPhaseProgress, listTasks, selectPhaseWindow } from '../../engine/progress.ts';
import { countAttempts } from '../../engine/selectors.ts';
import { listStackedDependencies } from '../../engine/stack.ts';
import { computeTaskStatus, type TaskStatus } from '../../engine/status.ts';
import type { Task } from '../../engine/task.ts';
import { abbreviateCommit, pluralize, toSingleLine } from '../../lib/text.ts';
import { findLandedCommit } from '../../runtime/reports/selectors.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { createCliContext } from '../context.ts';
import { callOrRelay, relayIfUnknown } from '../relay.ts';
import { type Colorizer, createColorizer, STYLE_BY_STATUS, skipColor } from '../view/colors.ts';
import { formatActiveJobs } from '../view/jobs.ts';
import { alignColumns, formatDuration, formatField, printJson } from '../view/layout.ts';
import { formatNextCommands, formatRunOutcome } from '../view/run-summary.ts';
import { formatOmittedCount, formatPhaseBars } from '../view/totals.ts';
import { formatWaits } from '../view/waits.ts';
import { printResult } from '../view/wrap.ts';

const MAX_PHASE_COUNT = 12;
const MAX_TASK_COUNT = 30;

export async function runStatusCommand(id: string | undefined, { json }: { json?: boolean }): Promise<void> {
  if (json) return printJson(await callOrRelay('getRunStatus', getRunStatus, { id }), 2);
  const text = formatStatus(createCliContext(), { id }, createColorizer(process.stdout));
  printResult(await text.catch(relayIfUnknown('formatStatus', { id })));
}

export async function formatStatus({ home }: CallerContext, { id }: { id?: string }, colorize = skipColor) {
  return formatStatusLines(openRun(home, id), (await readServiceInfo(home)) !== undefined, colorize).join('\n');
}

function formatStatusLines(record: RunRecord, isUp: boolean, colorize: Colorizer): string[] {
  const { state } = record;
  const now = Date.now();
  const runSteps = Object.values(state.inFlight).filter(({ step }) => !step.task && !step.job);
  const needsService = !state.ended && !state.isAwaitingInput;
  const phases = selectPhaseWindow(listPhaseProgress(state), MAX_PHASE_COUNT);
  const sections = [
    [
      ...formatRunOutcome(record, colorize),
      ...formatField(
        'Now',
        ...runSteps.map(
          ({ step, startedAt }) => `${formatStepLabel(record.model, step)} for ${formatDuration(now - startedAt)}`,
        ),
      ),
      ...formatField(
        'Tools',
        ...(state.toolErrors ?? []).map(({ task, text }) =>
          toSingleLine(task ? `${formatTaskLabel(task)}: ${text}` : text),
        ),
      ),
      ...formatField('Hosts', ...formatHosts(record)),
      ...formatField(
        'Service',
        !isUp && (needsService ? 'down, so no new step starts. Start it with: codearmy up' : 'down'),
      ),
    ],
    [
      ...formatPhaseBars(phases, colorize, 20),
      ...formatOmittedCount(state.phases.length - phases.length, 'phase', colorize),
    ],
    formatTasks(record, now, colorize),
    [...formatWaits(record.state, now, colorize), ...formatActiveJobs(record, colorize)],
    formatNextCommands(record),
  ];
  return sections
    .filter((section) => section.length > 0)
    .flatMap((section, index) => (index === 0 ? section : ['', ...section]));
}

function formatHosts(record: RunRecord): string[] {
  const hosts = (!record.state.ended && getHostsJson(record)) || [];
  const lines = hosts.map(({ name, keeps_record, slots, running, note }) => {
    const load = slots > 0 ? `${running.length} of ${pluralize(slots, 'slot')} busy` : 'unavailable';
    return `${name}: ${load}${keeps_record ? ', keeps the record' : ''}${note ? `. ${toSingleLine(note)}` : ''}`;
  });
  const hint = 'No other host has joined. Each service, this one too, needs TEMPORAL_ADDRESS and CODEARMY_SIGNING_KEY.';
  return lines.length === 1 ? [...lines, hint] : lines;
}

/** In a large run, blocked and active tasks are listed first. */
const PRIORITY_BY_STATUS: Partial<Record<TaskStatus, number>> = {
  blocked: 0,
  waiting: 2,
  pending: 3,
  cancelled: 4,
  rejected: 4,
  set_aside: 4,
  done: 5,
};

function formatTasks(record: RunRecord, now: number, colorize: Colorizer): string[] {
  const { state } = record;
  const entries = listTasks(state).map((task) => ({ task, status: computeTaskStatus(state, task, now) }));
  const byPriority = entries.toSorted(
    (a, b) => (PRIORITY_BY_STATUS[a.status] ?? 1) - (PRIORITY_BY_STATUS[b.status] ?? 1),
  );
  const visibleEntries = entries.length <= MAX_TASK_COUNT ? entries : byPriority.slice(0, MAX_TASK_COUNT);
  const rows = alignColumns(
    visibleEntries.map(({ task, status }) => [
      formatTaskLabel(task.id),
      status,
      formatTaskDetail(record, task, now),
      toSingleLine(task.title),
    ]),
  );
  const lines = visibleEntries.map(({ status }, index) => {
    const [id, name = '', details = '', title] = rows[index] ?? [];
    const cells = [id, colorize(STYLE_BY_STATUS[status], name), details && colorize('dim', details), title];
    return `  ${cells.filter(Boolean).join('  ')}`;
  });
  return [...lines, ...formatOmittedCount(entries.length - visibleEntries.length, 'task', colorize)];
}

function formatTaskDetail(record: RunRecord, task: Task, now: number): string {
  const host = findStepHost(record, task.running);
  const running = record.state.inFlight[task.running ?? ''];
  const attempts = countAttempts(task);
  const stackedOn = listStackedDependencies(record.state, task).map((id) => formatTaskLabel(id));
  const { kind, agent } = running?.step ?? {};
  const label = [kind, agent && `(${agent.name})`, host && `on ${host}`].filter(Boolean).join(' ');
  return [
    running && `${label} ${formatDuration(now - running.startedAt)}`,
    stackedOn.length > 0 && `stacked on ${stackedOn.join(' ')}`,
    abbreviateCommit(findLandedCommit(task) ?? ''),
    attempts > 1 && pluralize(attempts, 'attempt'),
  ]
    .filter(Boolean)
    .join(', ');
}
