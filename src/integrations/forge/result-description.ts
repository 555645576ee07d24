import { formatCost } from '../../engine/explain.ts';
import { STATUS_MESSAGES } from '../../engine/explain-messages.ts';
import { listTasks, listUnverifiedRepos } from '../../engine/progress.ts';
import { listLandedFindings } from '../../engine/reducers/approval.ts';
import { isRoleEnabled } from '../../engine/selectors.ts';
import type { RepoSpec } from '../../engine/spec.ts';
import type { Task } from '../../engine/task.ts';
import { type Block, formatBulletList, joinBlocks } from '../../lib/markdown.ts';
import { abbreviateCommit, formatTruncatedList, toSingleLine, truncateText } from '../../lib/text.ts';
import type { ReportContext } from '../../runtime/reports/context.ts';
import { formatOmittedChecks } from '../../runtime/reports/omitted-checks.ts';
import { listAdoptedRisks } from '../../runtime/reports/pages/plan.ts';
import { listTaskApprovalFindings } from '../../runtime/reports/review-findings.ts';
import { findLandedCommit, isEditingStep, listTaskSteps, listVerdictSteps } from '../../runtime/reports/selectors.ts';
import { formatBlock } from './description-blocks.ts';
import { formatForgeCodeBlock, formatForgeCodeSpan } from './escape.ts';
import { FORGE_MESSAGES } from './messages.ts';

/** These limits keep a description under GitHub's 65,536 characters. */
const MAX_ITEM_COUNT = 25;
const MAX_ITEM_LENGTH = 200;
const MAX_SUMMARY_LENGTH = 500;
const MAX_OBJECTIVE_LENGTH = 6000;

const formatText = (text: string, maxLength = MAX_ITEM_LENGTH): string =>
  formatForgeCodeSpan(truncateText(toSingleLine(text), maxLength));

/** The description of the merge request for the result in `repo`, written for its reviewer. */
export function renderResultDescription(
  context: ReportContext,
  repo: RepoSpec,
  issue: number | undefined,
  isReady: boolean,
): string {
  const { state, spec, messages, language } = context;
  const forgeMessages = FORGE_MESSAGES[language];
  const tasks = listTasks(state).filter((task) => task.repo === repo.name);
  const landedTasks = tasks.filter((task) => task.next === 'done');
  // Loads reports only for the tasks that are shown.
  const visibleTasks = landedTasks.slice(0, MAX_ITEM_COUNT);
  const taskItems = formatTruncatedList(
    landedTasks,
    MAX_ITEM_COUNT,
    (task) => formatTask(context, task),
    messages.more,
  );
  const summary = joinBlocks(
    !isReady && forgeMessages.draft,
    issue !== undefined && messages.field(forgeMessages.issue, `#${issue}`),
    formatPart(messages.heading.goal, formatForgeCodeBlock(truncateText(spec.objective, MAX_OBJECTIVE_LENGTH))),
    formatPart(messages.heading.constraints, formatForgeCodeBlock(truncateText(spec.constraints.join('\n'), 2000))),
  );
  const testing = joinBlocks(
    formatPart(messages.heading.checks, renderChecks(context, repo, visibleTasks, isReady)),
    formatPart(messages.weakenedTests, formatItems(context, listTestChanges(context, repo)) || messages.none),
  );
  const findings = formatItems(context, listOpenFindings(context, tasks, visibleTasks)) || messages.none;
  const cost = messages.field(messages.label.cost, formatForgeCodeSpan(formatCost(state.spend, language)));
  return joinBlocks(
    formatBlock('summary', summary),
    formatBlock('tasks', formatPart(messages.heading.changes, formatBulletList(taskItems))),
    formatBlock('testing', testing),
    formatBlock('findings', formatPart(forgeMessages.openFindings, findings)),
    formatBlock('footer', `${cost} · ${forgeMessages.madeBy(formatForgeCodeSpan(spec.id))}`),
  );
}

/** A level 3 heading, so that it nests under a template's own. */
const formatPart = (title: string, body: string): string => body && `### ${title}\n\n${body}`;

function formatItems({ messages }: ReportContext, items: Block[]): string {
  return formatBulletList(formatTruncatedList(items.filter(Boolean), MAX_ITEM_COUNT, String, messages.more));
}

function formatTask({ record }: ReportContext, task: Task): string {
  const lastEdit = listTaskSteps(record, task).findLast(isEditingStep);
  const summary = record.readReport(lastEdit?.step.key)?.work?.summary ?? '';
  // The forge links a bare commit id.
  const title = `${formatText(`${task.id}: ${task.title}`)} ${abbreviateCommit(findLandedCommit(task) ?? '')}`;
  return joinBlocks(title.trimEnd(), formatForgeCodeBlock(truncateText(summary, MAX_SUMMARY_LENGTH)));
}

function renderChecks(context: ReportContext, repo: RepoSpec, landedTasks: Task[], isReady: boolean): string {
  const { record, state, messages, language } = context;
  const { passedOnResult, passedOnTask, notFinal, notRun } = FORGE_MESSAGES[language];
  const isResultVerified = isReady && !listUnverifiedRepos(state).includes(repo.name);
  const items = [
    ...repo.verify.map((command) => `${formatText(command)}: ${isResultVerified ? passedOnResult : notFinal}`),
    ...landedTasks.flatMap((task) =>
      record.getPlanTask(task).verify.map((command) => `${formatText(command)}: ${passedOnTask(formatText(task.id))}`),
    ),
    ...formatOmittedChecks({ repos: [repo] }, language, formatText).map((line) => messages.field(notRun, line)),
  ];
  return joinBlocks(
    isReady && !isResultVerified && messages.unverified(formatForgeCodeSpan(repo.name)),
    formatItems(context, items),
  );
}

const listTestChanges = ({ state, messages, language }: ReportContext, repo: RepoSpec): string[] =>
  listLandedFindings(state)
    .filter(({ task }) => (state.tasks[task]?.repo ?? repo.name) === repo.name)
    .map(({ kind, path, detail, approver }) =>
      [
        `${STATUS_MESSAGES[language].finding[kind]} ${formatText(path)}`,
        formatText(detail),
        approver && messages.approvedBy(formatText(approver.name)),
      ]
        .filter(Boolean)
        .join(' · '),
    );

/** What the last reviews still found, and whatever else weakens the result. */
function listOpenFindings(context: ReportContext, tasks: Task[], landedTasks: Task[]): Block[] {
  const { record, state, messages } = context;
  const acceptKey = listVerdictSteps(record.history.runSteps, 'accept').at(-1)?.step.key;
  const { findings = [], notes = [] } = record.readReport(acceptKey)?.verdict ?? {};
  const taskFindings = landedTasks.flatMap((task) => listTaskApprovalFindings(record, task));
  return [
    ...tasks.flatMap(({ id, title, next }) =>
      next === 'blocked' || next === 'failed' || next === 'cancelled'
        ? messages.notDelivered(formatText(`${id}: ${title}`), `(${messages.status[next]})`)
        : [],
    ),
    ...[...findings, ...notes, ...taskFindings].map((finding) => formatText(finding, MAX_SUMMARY_LENGTH)),
    ...(state.flakyChecks ?? []).map((command) => messages.flakyCheck(formatText(command))),
    state.policy.allowRedBase && messages.failingBaseAllowed,
    'reviewer' in state.policy.roles && !isRoleEnabled(state, 'reviewer') && messages.roleOff(formatText('reviewer')),
    ...listAdoptedRisks(context).map((risk) => formatText(risk)),
  ];
}
