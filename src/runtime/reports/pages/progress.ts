import prettyMs from 'pretty-ms';
import { formatCost, formatTaskStatusReason } from '../../../engine/explain.ts';
import type { StepRecord } from '../../../engine/history.ts';
import { computeTaskStatus } from '../../../engine/status.ts';
import type { CheckResult, StepReport } from '../../../engine/step-report.ts';
import type { Task } from '../../../engine/task.ts';
import {
  formatBulletList,
  formatCodeBlock,
  formatCodeSpan,
  formatInline,
  formatProse,
  formatSection,
  formatTable,
  joinBlocks,
} from '../../../lib/markdown.ts';
import { formatDisputes } from '../../../lib/review-text.ts';
import { formatIsoTime, formatTruncatedList } from '../../../lib/text.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { renderFieldList, renderProseList, renderUnlandedSection } from '../components.ts';
import { createReportContext, type ReportContext, renderPage } from '../context.ts';
import { listResultFiles } from '../results.ts';
import {
  findMergeRejection,
  findStepModel,
  getTaskChanges,
  isEditingStep,
  listTaskSteps,
  sumStepUsage,
} from '../selectors.ts';

const MAX_FILE_COUNT = 500;

/** Renders a task's progress.md: the agent's reply, and the recorded changes and check results. */
export function renderProgressPage(record: RunRecord, task: Task): string {
  const context = createReportContext(record);
  const { state, messages, now } = context;
  const { heading, none } = messages;
  const steps = listTaskSteps(record, task);
  const lastFinishedEdit = steps.findLast((pastStep) => isEditingStep(pastStep) && hasFinishedUninterrupted(pastStep));
  const lastEdit = steps.findLast(isEditingStep);
  const { work, disputes = [] } = record.readReport(lastFinishedEdit?.step.key) ?? {};
  const lastCheck = steps.findLast(
    (pastStep) => pastStep.step.kind === 'check' && pastStep.seq > (lastFinishedEdit?.seq ?? 0),
  );
  const status = PROGRESS_STATUS[computeTaskStatus(state, task, now)] ?? 'executing';
  const formatTime = (ms?: number) => (ms === undefined ? null : formatIsoTime(ms));
  const changes = formatTruncatedList(
    getTaskChanges(record, task),
    MAX_FILE_COUNT,
    (change) => `${formatCodeSpan(change.path)} · ${messages.change[change.status]}`,
    messages.more,
  );
  const results = listResultFiles(record.paths.task(task), MAX_FILE_COUNT).map(
    ({ path, isLink }) => `${formatCodeSpan(path)}${isLink ? ` · ${messages.link}` : ''}`,
  );
  const selfCheck = work?.self_check ?? '';
  const checks = record.readReport(lastCheck?.step.key)?.checks ?? [];

  return renderPage(
    {
      task_id: task.id,
      status,
      executor_model: lastEdit ? findStepModel(record, lastEdit.step) : null,
      started_at: formatTime(steps[0]?.startedAt),
      completed_at: status === 'executing' ? null : formatTime(steps.at(-1)?.endedAt),
    },
    `${formatInline(`${task.id} ${task.title}`)} · ${messages.title.progress}`,
    formatSection(heading.summary, formatProse(work?.summary ?? '') || none),
    formatSection(heading.changes, formatBulletList(changes) || none),
    formatSection(
      heading.selfCheck,
      (Array.isArray(selfCheck) ? renderProseList(selfCheck) : formatProse(selfCheck)) || none,
    ),
    formatSection(heading.disputes, renderProseList(formatDisputes(disputes, context.language))),
    formatSection(heading.blocked, renderBlockedReason(context, task, work) || none),
    formatSection(heading.error, renderLastError(context, task, steps) || none),
    formatSection(heading.checks, formatBulletList(checks.map((check) => renderCheckResult(context, check)))),
    formatSection(heading.results, formatBulletList(results)),
    renderUnlandedSection(context, [task]),
    formatSection(heading.steps, renderStepTable(context, task, steps)),
  );
}

const PROGRESS_STATUS: Record<string, string> = {
  done: 'done',
  rejected: 'done',
  set_aside: 'done',
  blocked: 'blocked',
  failed: 'failed',
  cancelled: 'failed',
};
const INTERRUPTION_RESULTS = ['stopped', 'lost', 'limited', 'refused', 'model_rejected'];

const hasFinishedUninterrupted = ({ outcome }: StepRecord): boolean =>
  outcome !== undefined && !INTERRUPTION_RESULTS.includes(outcome.result);

function renderBlockedReason(context: ReportContext, task: Task, work: StepReport['work']): string {
  const { record, state, messages, language, now } = context;
  if (task.reason?.code !== 'question' && task.next !== 'blocked') return '';
  const blocker =
    task.reason?.code === 'question' ? (record.readReport(task.reason.step)?.work ?? work)?.blocked : undefined;
  return renderFieldList(context, [
    [messages.label.reason, formatInline(blocker?.reason ?? formatTaskStatusReason(state, task, language, now) ?? '')],
    [messages.label.needs, formatInline(blocker?.needs ?? '')],
  ]);
}

/** The error of the last finished step of `task`, if that step failed. */
function renderLastError({ record, state, language, now }: ReportContext, task: Task, steps: StepRecord[]): string {
  if (task.next === 'done') return '';
  const { step, outcome } = steps.findLast(hasFinishedUninterrupted) ?? {};
  const errorMessage = step?.task
    ? (record.readReport(step.key)?.problem ?? (outcome?.result === 'failed' && outcome.note))
    : findMergeRejection(outcome, task.id)?.note;
  const isCancelled = computeTaskStatus(state, task, now) === 'cancelled';
  return joinBlocks(
    isCancelled && formatProse(formatTaskStatusReason(state, task, language, now) ?? ''),
    errorMessage && formatCodeBlock(errorMessage),
  );
}

function renderCheckResult({ messages }: ReportContext, { command, exit }: CheckResult): string {
  return `${formatCodeSpan(command)} · ${exit === 0 ? messages.passed : exit === null ? messages.timedOut : messages.exit(exit)}`;
}

function renderStepTable({ messages: { label }, language }: ReportContext, task: Task, steps: StepRecord[]): string {
  const rows = steps.map((pastStep) => {
    const { step, startedAt, outcome } = pastStep;
    const rejection = findMergeRejection(outcome, task.id);
    return [
      formatIsoTime(startedAt),
      step.kind,
      step.agent?.name ?? '',
      rejection ? `returned (${rejection.why})` : (outcome?.result ?? '…'),
      outcome?.ms === undefined ? '' : prettyMs(outcome.ms),
      outcome?.usage ? formatCost(sumStepUsage([pastStep]), language) : '',
    ];
  });
  return formatTable([label.when, label.step, label.agent, label.result, label.time, label.cost], rows);
}
