import { formatCost, formatRunStatusReason, formatStepLabel } from '../../engine/explain.ts';
import { findForge } from '../../engine/forges.ts';
import { countTasksByStatus, listTasks, listUnverifiedRepos } from '../../engine/progress.ts';
import type { RunState } from '../../engine/state.ts';
import {
  computeRunStatus,
  computeTaskStatus,
  findRunResult,
  isPollingStopped,
  type TaskStatus,
} from '../../engine/status.ts';
import { getSuggestedCommands } from '../../engine/suggested-commands.ts';
import { formatTaskArgument } from '../../engine/task-argument.ts';
import { formatBulletList, formatSection, formatTable, joinBlocks } from '../../lib/markdown.ts';
import { abbreviateCommit, formatTruncatedList, truncateText } from '../../lib/text.ts';
import type { MergeRequestLinks } from '../../runtime/forge-view.ts';
import { createReportContext, type ReportContext } from '../../runtime/reports/context.ts';
import { findLandedCommit, listOpenQuestions } from '../../runtime/reports/selectors.ts';
import type { ForgeSyncState } from '../../store/forge/sync-state.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { formatForgeCodeBlock, formatForgeCodeSpan, formatTableCell } from './escape.ts';
import { FORGE_PROVIDERS } from './index.ts';
import { FORGE_MESSAGES } from './messages.ts';
import type { KindViews } from './views.ts';

const MAX_ROW_COUNT = 100;
/** When the table is truncated, blocked and active tasks sort first. */
const STATUS_SORT_ORDER: Partial<Record<TaskStatus, number>> = {
  blocked: 0,
  failed: 2,
  pending: 3,
  cancelled: 4,
  done: 5,
};

/** Renders the run's status comment. `syncError` is the reason that a merge request is out of date. */
export function renderStatusComment(
  record: RunRecord,
  views: KindViews,
  { mergeRequests }: Pick<ForgeSyncState, 'mergeRequests'>,
  mayEnd: boolean,
  syncError?: string,
): string {
  const context = createReportContext(record);
  const { spec, messages, language, now } = context;
  const forgeMessages = FORGE_MESSAGES[language];
  const forgeId = findForge(spec.config)?.id;
  const links: MergeRequestLinks = Object.fromEntries(
    Object.entries(mergeRequests).map(([key, { number }]) => [
      key,
      forgeId && FORGE_PROVIDERS[forgeId].formatReference({ kind: 'merge_request', number }),
    ]),
  );
  const state = getVisibleState(record.state, mayEnd);
  const runningSteps = Object.values(state.inFlight).filter(({ step }) => step.agent || step.slot !== undefined);
  const steps = formatTruncatedList(
    runningSteps,
    8,
    ({ step }) => formatForgeCodeSpan(formatStepLabel(record.model, step)),
    messages.more,
  ).join(', ');
  const references = formatTruncatedList(Object.values(links), 20, String, messages.more).join(', ');
  return joinBlocks(
    `## ${formatForgeCodeSpan(spec.id)} · ${messages.status[computeRunStatus(state)]}`,
    formatSummaryLine(context, views, state),
    references && messages.field(forgeMessages.mergeRequests, references),
    formatSection(messages.heading.goal, formatForgeCodeBlock(truncateText(spec.objective, 2000))),
    formatSection(messages.heading.tasks, views.forge?.renderTable?.(record, links) ?? renderTaskTable(context, state)),
    formatSection(
      forgeMessages.blockers,
      formatForgeCodeBlock(
        [formatRunStatusReason(state, language, now), ...listOpenQuestions(record)].filter(Boolean).join('\n'),
      ),
      syncError && messages.field(forgeMessages.undelivered, formatForgeCodeSpan(syncError)),
    ),
    formatSection(
      messages.heading.next,
      steps && messages.field(forgeMessages.now, steps),
      renderNextCommands(record, state),
    ),
    `_${isPollingStopped({ model: record.model, state }) ? forgeMessages.lastFooter : forgeMessages.footer}_`,
  );
}

/** The state to publish. It omits the text of controls, which may come from an internal comment. */
export function getVisibleState(state: RunState, mayEnd: boolean): RunState {
  const ended = state.ended ?? (mayEnd && !state.paused && !state.hold ? findRunResult(state) : undefined);
  return { ...state, ended, finalSync: undefined, paused: state.paused && {}, aborting: state.aborting && {} };
}

export function formatSummaryLine(
  { record, messages, language }: ReportContext,
  { view }: KindViews,
  state: RunState,
): string {
  const { done, total } = countTasksByStatus(state);
  const parts = [
    total > 0 && messages.doneCount(done, total),
    formatForgeCodeSpan(view?.formatHeadline(record.state) ?? ''),
    messages.field(messages.label.cost, formatForgeCodeSpan(formatCost(state.spend, language))),
  ];
  const unverified = state.ended === 'completed' ? listUnverifiedRepos(state) : [];
  return joinBlocks(
    parts.filter(Boolean).join(' · '),
    ...unverified.map((repo) => messages.unverified(formatForgeCodeSpan(repo))),
  );
}

export const renderNextCommands = ({ model, spec }: RunRecord, state: RunState): string =>
  formatBulletList(getSuggestedCommands(model, state, spec.id).map(formatForgeCodeSpan));

function renderTaskTable({ messages, now }: ReportContext, state: RunState): string {
  const tasks = listTasks(state).map((task) => ({ task, status: computeTaskStatus(state, task, now) }));
  const visibleTasks =
    tasks.length <= MAX_ROW_COUNT
      ? tasks
      : tasks
          .toSorted((a, b) => (STATUS_SORT_ORDER[a.status] ?? 1) - (STATUS_SORT_ORDER[b.status] ?? 1))
          .slice(0, MAX_ROW_COUNT);
  const { label } = messages;
  const rows = visibleTasks.map(({ task, status }) => [
    formatTableCell(formatTaskArgument(task.id)),
    formatTableCell(task.phase),
    formatTableCell(task.title),
    messages.status[status],
    task.attempts.executor ?? '',
    formatTableCell(abbreviateCommit(findLandedCommit(task) ?? '')),
  ]);
  return joinBlocks(
    formatTable([label.task, label.phase, label.title, label.status, label.attempts, label.commit], rows),
    tasks.length > MAX_ROW_COUNT && messages.more(tasks.length - MAX_ROW_COUNT),
  );
}
