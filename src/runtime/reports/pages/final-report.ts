import { formatStackingStop, formatTaskStatusReason } from '../../../engine/explain.ts';
import { isVerified, listTasks, listUnverifiedRepos } from '../../../engine/progress.ts';
import { isRoleEnabled, listSkippedCommands } from '../../../engine/selectors.ts';
import { getKnownCost } from '../../../engine/status.ts';
import type { Change } from '../../../engine/step-report.ts';
import type { Task } from '../../../engine/task.ts';
import {
  type Block,
  formatBulletList,
  formatCodeSpan,
  formatInline,
  formatProse,
  formatSection,
  formatTable,
} from '../../../lib/markdown.ts';
import { formatIsoTime } from '../../../lib/text.ts';
import * as parts from '../components.ts';
import { type ReportContext, renderPage } from '../context.ts';
import { listOmissions, renderFindingsSection } from '../inspection.ts';
import { listReviewKinds } from '../layout.ts';
import { formatOmittedChecks } from '../omitted-checks.ts';
import { listApprovalFindings, listTaskApprovalFindings } from '../review-findings.ts';
import { getTaskChanges, listVerdictSteps } from '../selectors.ts';
import { yieldToEventLoop } from '../yield.ts';
import { listAdoptedRisks } from './plan.ts';

const PAGE_DIRECTORY = 'reports';

export async function renderFinalReport(context: ReportContext, leadBlocks: Block[]): Promise<string> {
  const { record, state, spec, messages, now } = context;
  const { heading, none } = messages;
  const tasks = listTasks(state);
  const runReviewLinks = listReviewKinds(record.model).flatMap((kind) =>
    parts.renderReviewLinks(context, record.history.runSteps, kind, PAGE_DIRECTORY),
  );
  return renderPage(
    {
      id: spec.id,
      status: state.ended,
      verified: isVerified(state),
      cost_usd: getKnownCost(state.spend),
      started_at: formatIsoTime(state.createdAt),
      completed_at: formatIsoTime(now),
    },
    `${formatInline(spec.title)} · ${messages.title.final}`,
    formatSection(heading.outcome, parts.renderRunFields(context)),
    ...leadBlocks,
    ...parts.renderReasonSections(context),
    formatSection(heading.phases, parts.renderPhaseTable(context, PAGE_DIRECTORY)),
    formatSection(heading.tasks, parts.renderTaskTable(context, tasks, PAGE_DIRECTORY) || none),
    formatSection(heading.changedFiles, (await renderChangedFiles(context, tasks)) || none),
    formatSection(heading.reviews, renderReviewCounts(context), formatBulletList(runReviewLinks)),
    formatSection(heading.approvalFindings, await renderApprovalFindings(context, tasks)),
    renderFindingsSection(context),
    parts.renderCostSection(context),
    formatSection(heading.risks, formatBulletList(listRisks(context, tasks)) || none),
    parts.renderUnlandedSection(context, tasks),
    parts.renderControlsSection(context, record.history.controls),
    formatSection(heading.next, parts.renderSuggestedCommands(context)),
  );
}

async function renderChangedFiles({ record, spec, messages }: ReportContext, tasks: Task[]): Promise<string> {
  const files = new Map<string, { first: Change['status']; last: Change['status']; by: string[] }>();
  const getLandingSeq = (task: Task) => record.history.getTaskSteps(task.id).at(-1)?.seq ?? 0;
  const landed = tasks.filter((task) => task.next === 'done' && task.kind === 'code');
  for (const task of landed.sort((a, b) => getLandingSeq(a) - getLandingSeq(b))) {
    await yieldToEventLoop();
    for (const { path, status } of getTaskChanges(record, task)) {
      const name = spec.repos.length > 1 ? `${task.repo}: ${path}` : path;
      const file = files.get(name) ?? { first: status, last: status, by: [] };
      file.by.push(task.id);
      files.set(name, { ...file, last: status });
    }
  }
  const items = [...files].map(([name, { first, last, by }]) => {
    const netStatus = first === 'added' ? last !== 'deleted' && first : last === 'deleted' ? last : 'modified';
    return netStatus && `${formatCodeSpan(name)} · ${messages.change[netStatus]} · ${formatInline(by.join(', '))}`;
  });
  return formatBulletList(items.sort());
}

async function renderApprovalFindings({ record }: ReportContext, tasks: Task[]): Promise<string> {
  const items = listApprovalFindings(record, record.history.runSteps).map((finding) => formatInline(finding));
  for (const task of tasks) {
    await yieldToEventLoop();
    for (const finding of listTaskApprovalFindings(record, task))
      items.push(`${parts.renderTaskLink(task, PAGE_DIRECTORY)}: ${formatInline(finding)}`);
  }
  return formatBulletList(items);
}

function renderReviewCounts({ record, messages: { title, label, status } }: ReportContext): string {
  const verdicts = ['approve', ...(record.model.additionalVerdicts?.names ?? []), 'rework', 'needs_human'] as const;
  const rows = listReviewKinds(record.model).map((kind) => {
    const results = listVerdictSteps(record.history.steps.values(), kind).map(({ outcome }) =>
      parts.getVerdict(record, outcome),
    );
    return [
      title[kind],
      results.length,
      ...verdicts.map((verdict) => results.filter((result) => result === verdict).length),
    ];
  });
  return formatTable([label.review, label.total, ...verdicts.map((verdict) => status[verdict])], rows);
}

function listRisks(context: ReportContext, tasks: Task[]): Block[] {
  const { record, state, spec, messages, language, now } = context;
  const describeSuperseded = (task: Task) => {
    const { supersedes = [] } = record.getPlanTask(task);
    return supersedes.length > 0 && messages.superseded(formatInline(task.id), formatInline(supersedes.join(', ')));
  };
  const describeUndelivered = (task: Task) =>
    messages.notDelivered(
      `${parts.renderTaskLink(task, PAGE_DIRECTORY)} (${formatInline(task.title)})`,
      formatInline(formatTaskStatusReason(state, task, language, now) ?? ''),
    );
  return [
    ...listUnverifiedRepos(state).map((name) => messages.unverified(formatCodeSpan(name))),
    ...Object.keys(state.policy.roles)
      .filter((role) => !isRoleEnabled(state, role))
      .map((role) => messages.roleOff(formatCodeSpan(role))),
    !spec.config.sandbox && messages.sandboxOff,
    state.policy.allowRedBase && messages.failingBaseAllowed,
    ...spec.repos
      .flatMap((repo) => listSkippedCommands(state, repo))
      .map((command) => messages.skippedCommand(formatCodeSpan(command))),
    ...formatOmittedChecks(spec, language, formatCodeSpan).map(messages.omittedChecks),
    ...state.rejectedModels.map((model) => messages.modelReplaced(formatCodeSpan(model))),
    ...(state.flakyChecks ?? []).map((command) => messages.flakyCheck(formatCodeSpan(command))),
    state.checksSerializedBy !== undefined && messages.checksSerialized,
    formatStackingStop(state, language),
    ...tasks.filter((task) => task.next === 'done').map(describeSuperseded),
    ...(state.agentWarnings ?? []).map(({ agent, text }) => `${formatCodeSpan(agent)}: ${formatInline(text)}`),
    ...listOmissions(context, tasks),
    ...spec.notes.map(formatProse),
    ...tasks.filter((task) => task.next === 'cancelled' || task.next === 'blocked').map(describeUndelivered),
    ...listAdoptedRisks(context).map(formatProse),
  ];
}
