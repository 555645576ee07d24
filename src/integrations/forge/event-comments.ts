import type { Control } from '../../engine/controls.ts';
import {
  formatControlLabel,
  formatRunStatusReason,
  formatStepLabel,
  formatTaskStatusReason,
} from '../../engine/explain.ts';
import { STATUS_MESSAGES } from '../../engine/explain-messages.ts';
import { isForgeId } from '../../engine/forges.ts';
import type { StepRecord } from '../../engine/history.ts';
import { isResourceUnreachable, listJobs } from '../../engine/jobs/job.ts';
import { listBlockedTasks } from '../../engine/progress.ts';
import { findExceededBudget } from '../../engine/selectors.ts';
import type { RunState } from '../../engine/state.ts';
import { type Block, formatTable, joinBlocks } from '../../lib/markdown.ts';
import type { DesiredComment } from '../../runtime/forge-view.ts';
import { createReportContext, type ReportContext } from '../../runtime/reports/context.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { formatForgeCodeBlock, formatForgeCodeSpan, formatTableCell } from './escape.ts';
import { FORGE_MESSAGES } from './messages.ts';
import { formatSummaryLine, getVisibleState, renderNextCommands } from './status-comment.ts';
import type { KindViews } from './views.ts';

/** An issue has a limit of about 5,000 comments, after which users cannot comment either. */
const MAX_COMMENT_COUNT = 500;
const MAX_ROW_COUNT = 100;
const DECISION_RESULTS = ['approve', 'rework', 'needs_human', 'questions'];

/** A comment for each control, decision and question so far, in order, and one for the reason that the run stopped. */
export function listEventComments(record: RunRecord, views: KindViews, mayEnd: boolean): DesiredComment[] {
  const context = createReportContext(record);
  const { history } = record;
  const state = getVisibleState(record.state, mayEnd);
  const historyComments = [
    ...history.controls.map(({ seq, at, control }) => ({
      at,
      key: `control-${seq}`,
      renderBody: () => renderControlComment(context, control),
    })),
    ...[...history.steps.values()].flatMap((step) => createStepComment(context, step) ?? []),
  ].sort((a, b) => a.at - b.at);
  const comments = [
    ...historyComments,
    ...(views.forge?.listComments?.(record) ?? []),
    ...listBlockedTaskComments(context, state),
  ];
  const overflowNotice =
    comments.length > MAX_COMMENT_COUNT
      ? [createStaticComment('too-many', FORGE_MESSAGES[context.language].tooMany)]
      : [];
  return [...comments.slice(0, MAX_COMMENT_COUNT), ...overflowNotice, ...listStopComments(context, views, state)];
}

/** Renders the body now, because the state may have changed by the time that it is posted. */
function createStaticComment(key: string, ...parts: Block[]): DesiredComment {
  const body = joinBlocks(...parts);
  return { key, renderBody: () => body };
}

/** The message of a control from a forge comment is not repeated, because that comment may be internal. */
function renderControlComment({ language }: ReportContext, control: Control): string {
  const { by, via, message } = control;
  const label = formatForgeCodeSpan(formatControlLabel(control));
  return joinBlocks(
    FORGE_MESSAGES[language].control(label, formatForgeCodeSpan(by), via),
    !isForgeId(via) && formatForgeCodeBlock(message),
  );
}

function createStepComment(
  context: ReportContext,
  { step, outcome, endedAt: at = 0 }: StepRecord,
): (DesiredComment & { at: number }) | undefined {
  const { record, language, messages } = context;
  const { key, kind, task, agent, plan } = step;
  const result = outcome?.result ?? '';
  const formatHeading = (text: string) => `**${text}**`;
  if (kind === 'adopt' && plan && result === 'done' && !step.page)
    return {
      at,
      key,
      renderBody: () => joinBlocks(formatHeading(FORGE_MESSAGES[language].planAdopted), renderPlanTable(context, plan)),
    };
  // The question may have been answered during a forge outage, and must still precede the answer's comment.
  if (kind === 'debug' && task && result === 'blocked')
    return {
      at,
      key,
      renderBody: () =>
        joinBlocks(STATUS_MESSAGES[language].blocked(formatForgeCodeSpan(task)), formatForgeCodeBlock(outcome?.note)),
    };
  if (task || !agent || !DECISION_RESULTS.includes(result)) return undefined;

  const renderBody = () => {
    const { verdict, questions } = record.readReport(key) ?? {};
    const name =
      (messages.title as Record<string, string>)[kind] ?? formatForgeCodeSpan(formatStepLabel(record.model, step));
    const points = (questions ?? verdict?.findings ?? []).map((point, i) => `${i + 1}. ${point}`);
    return joinBlocks(
      questions
        ? formatHeading(STATUS_MESSAGES[language].hold.questions)
        : messages.field(name, formatForgeCodeSpan(result)),
      formatForgeCodeBlock([verdict?.summary, ...points].filter(Boolean).join('\n')),
    );
  };
  return { at, key, renderBody };
}

const listBlockedTaskComments = ({ language, now }: ReportContext, state: RunState): DesiredComment[] =>
  listBlockedTasks(state)
    .slice(0, MAX_COMMENT_COUNT)
    .map((task) =>
      createStaticComment(
        // A question uses its step's key, so that it is posted only once.
        task.reason?.code === 'question' ? `${task.reason.step}` : `${task.id}.${task.reason?.step}.blocked`,
        STATUS_MESSAGES[language].blocked(formatForgeCodeSpan(task.id)),
        formatForgeCodeBlock(formatTaskStatusReason(state, task, language, now)),
      ),
    );

function listStopComments(context: ReportContext, views: KindViews, state: RunState): DesiredComment[] {
  const { record, messages, language, now } = context;
  const { ended, hold, planning, policy, isAwaitingInput } = state;
  const renderReason = () => formatForgeCodeBlock(formatRunStatusReason(state, language, now));
  if (ended) {
    const key = [ended, ...Object.values(state.repos).map(({ tip }) => tip)].join('.');
    return [
      createStaticComment(
        key,
        `**${messages.ended(messages.status[ended])}**`,
        formatSummaryLine(context, views, state),
        renderReason(),
      ),
    ];
  }
  const unreachableJob = listJobs(state).find(isResourceUnreachable);
  const cause = findExceededBudget(state)
    ? ['budget', ...Object.values(policy.budget)]
    : unreachableJob && [unreachableJob.id, unreachableJob.resourceError?.unreachableAt];
  const key = hold ? [hold.code, hold.step ?? planning?.proposal] : isAwaitingInput && cause;
  if (!key || hold?.code === 'questions' || hold?.code === 'sync') return [];
  const planTable = hold?.code === 'approval' && planning?.proposal && renderPlanTable(context, planning.proposal);
  return [
    createStaticComment(
      key.join('.'),
      `**${FORGE_MESSAGES[language].requiresUserAction}**`,
      renderReason(),
      planTable,
      renderNextCommands(record, state),
    ),
  ];
}

function renderPlanTable({ record, messages }: ReportContext, key: string): string {
  const tasks = record.readPlan(key).phases.flatMap((phase) => phase.tasks.map((task) => ({ phase, task })));
  const { label } = messages;
  const rows = tasks
    .slice(0, MAX_ROW_COUNT)
    .map(({ phase, task }) => [task.id, phase.id, task.title, task.depends_on.join(', ')].map(formatTableCell));
  return joinBlocks(
    formatTable([label.task, label.phase, label.title, label.dependsOn], rows),
    tasks.length > MAX_ROW_COUNT && messages.more(tasks.length - MAX_ROW_COUNT),
  );
}
