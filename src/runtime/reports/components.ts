// Markdown components that several pages share. `fromDirectory` is the directory of the containing page.

import { formatControlLabel, formatCost, formatRunStatusReason, formatTaskStatusReason } from '../../engine/explain.ts';
import type { History, StepRecord } from '../../engine/history.ts';
import { countTasksByStatus, listPhaseProgress } from '../../engine/progress.ts';
import { countAttempts } from '../../engine/selectors.ts';
import type { UsageTotals } from '../../engine/state.ts';
import { computeRunStatus, computeTaskStatus } from '../../engine/status.ts';
import { getSuggestedCommands } from '../../engine/suggested-commands.ts';
import type { Task } from '../../engine/task.ts';
import { formatTaskArgument } from '../../engine/task-argument.ts';
import {
  formatBulletList,
  formatCodeBlock,
  formatCodeSpan,
  formatInline,
  formatProse,
  formatSection,
  formatTable,
} from '../../lib/markdown.ts';
import { abbreviateCommit, formatIsoTime, formatTruncatedList } from '../../lib/text.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { ReportContext } from './context.ts';
import {
  formatPageLink,
  getPageName,
  getPhaseDirectory,
  getReviewPath,
  getTaskDirectory,
  type ReviewKind,
} from './layout.ts';
import {
  buildFetchCommand,
  findLandedCommit,
  hasUnlandedWork,
  listOpenQuestions,
  listVerdictSteps,
} from './selectors.ts';

/** Limits the task lists of frequently rewritten pages. A phase's page lists all of its tasks. */
const MAX_LISTED_TASK_COUNT = 200;

export const renderProseList = (texts: string[]): string => formatBulletList(texts.map(formatProse));

export const renderCommandBlock = (commands: string[]): string =>
  commands.length > 0 ? formatCodeBlock(commands.join('\n'), 'sh') : '';

export const renderFieldList = (
  { messages }: ReportContext,
  pairs: [label: string, value: string | false | null | undefined][],
): string => formatBulletList(pairs.map(([label, value]) => (value ? messages.field(label, value) : undefined)));

export function renderRunFields(context: ReportContext): string {
  const { state, spec, messages, language } = context;
  const { done, total } = countTasksByStatus(state);
  return renderFieldList(context, [
    [messages.label.status, messages.status[computeRunStatus(state)]],
    [messages.heading.tasks, total > 0 && messages.doneCount(done, total)],
    [messages.label.cost, formatCost(state.spend, language)],
    [messages.label.branch, [...new Set(spec.repos.map(({ branch }) => formatCodeSpan(branch)))].join(', ')],
    [messages.label.updated, formatIsoTime(state.updatedAt)],
  ]);
}

export function renderReasonSections({ record, state, messages, language, now }: ReportContext): string[] {
  return [
    formatSection(
      messages.heading.reason,
      renderProseList(formatRunStatusReason(state, language, now)?.split('\n') ?? []),
    ),
    formatSection(messages.heading.questions, renderProseList(listOpenQuestions(record))),
  ];
}

export const renderSuggestedCommands = ({ record, state, spec }: ReportContext): string =>
  renderCommandBlock(getSuggestedCommands(record.model, state, spec.id));

export function renderPhaseTable({ state, messages: { label, status } }: ReportContext, fromDirectory: string): string {
  const rows = listPhaseProgress(state).map(({ phase, ...counts }) => [
    formatPageLink(formatInline(phase.id), fromDirectory, `${getPhaseDirectory(phase.id)}/phase.md`),
    formatInline(phase.title),
    status[counts.status],
    counts.total,
    counts.done,
    counts.blocked,
  ]);
  return formatTable([label.phase, label.title, label.status, label.total, label.done, label.blocked], rows);
}

export const renderTaskLink = (task: Task, fromDirectory: string): string =>
  formatPageLink(formatInline(formatTaskArgument(task.id)), fromDirectory, `${getTaskDirectory(task)}/task.md`);

export function renderTaskTable(
  { state, messages: { label, status }, now }: ReportContext,
  tasks: Task[],
  fromDirectory: string,
): string {
  const rows = tasks.map((task) => [
    renderTaskLink(task, fromDirectory),
    formatInline(task.title),
    status[computeTaskStatus(state, task, now)],
    countAttempts(task),
    abbreviateCommit(findLandedCommit(task) ?? ''),
  ]);
  return formatTable([label.task, label.title, label.status, label.attempts, label.commit], rows);
}

export function renderTaskList(
  { state, messages, language, now }: ReportContext,
  tasks: Task[],
  fromDirectory: string,
): string {
  const renderItem = (task: Task) => {
    const reason = formatTaskStatusReason(state, task, language, now);
    return `${renderTaskLink(task, fromDirectory)} ${formatInline(task.title)}${reason ? ` — ${formatInline(reason)}` : ''}`;
  };
  return formatBulletList(formatTruncatedList(tasks, MAX_LISTED_TASK_COUNT, renderItem, messages.more));
}

export function renderReviewLinks(
  { record, messages }: ReportContext,
  steps: StepRecord[],
  kind: ReviewKind,
  fromDirectory: string,
): string[] {
  return listVerdictSteps(steps, kind).map(({ outcome }, index) => {
    const file = getReviewPath(kind, index);
    return `${formatPageLink(`${messages.title[kind]} ${getPageName(file)}`, fromDirectory, file)} · ${messages.status[getVerdict(record, outcome)]}`;
  });
}

/** The reviewer's own verdict, which a page must show even where the model treats it as approval. */
export function getVerdict({ model }: RunRecord, outcome: StepRecord['outcome']) {
  const result = outcome?.result;
  const additionalVerdict = outcome && model.additionalVerdicts?.find(outcome);
  return additionalVerdict ?? (result === 'approve' || result === 'rework' ? result : 'needs_human');
}

export function renderControlsSection(
  { messages: { heading, label } }: ReportContext,
  controls: History['controls'],
): string {
  const rows = controls.map(({ at, control }) => [
    formatIsoTime(at),
    `${formatInline(control.by)} (${control.via})`,
    formatInline(formatControlLabel(control)),
    formatInline(control.message ?? ''),
  ]);
  return formatSection(heading.controls, formatTable([label.when, label.who, label.command, label.message], rows));
}

export function renderUnlandedSection({ record, messages }: ReportContext, tasks: Task[]): string {
  const commands = tasks.filter((task) => hasUnlandedWork(record, task)).map((task) => buildFetchCommand(record, task));
  return formatSection(
    messages.heading.unlanded,
    commands.length > 0 && messages.fetchWork,
    renderCommandBlock(commands),
  );
}

/** The table of contents of a record's README. Omits entries whose `description` is false. */
export function renderContentsTable(
  { messages: { label } }: ReportContext,
  entries: [file: string, about: string | false][],
): string {
  const rows = entries.flatMap(([file, description]) =>
    description ? [[formatPageLink(formatInline(file), '', file), description]] : [],
  );
  return formatTable([label.page, label.holds], rows);
}

export function renderCostSection({ state, messages: { heading, label }, language }: ReportContext): string {
  const createRow = (name: string, spend: UsageTotals) => [
    name,
    spend.calls,
    spend.tokens || '–',
    formatCost(spend, language),
  ];
  const roleOrder = Object.keys(state.policy.roles);
  const rows = (state.spendByRole ?? [])
    .toSorted((a, b) => roleOrder.indexOf(a.role) - roleOrder.indexOf(b.role))
    .map((spend) => createRow(spend.role, spend));
  const total = createRow(`**${label.total}**`, state.spend);
  return formatSection(
    heading.cost,
    formatTable([label.role, label.calls, label.tokens, label.cost], [...rows, total]),
  );
}
