import type { RunEvent } from '../../../engine/events.ts';
import { formatCost, formatTaskStatusReason } from '../../../engine/explain.ts';
import { computeRunStatus, computeTaskStatus, getKnownCost } from '../../../engine/status.ts';
import {
  formatBulletList,
  formatCodeBlock,
  formatCodeSpan,
  formatInline,
  formatProse,
  formatSection,
  formatTable,
} from '../../../lib/markdown.ts';
import { formatReviewItems } from '../../../lib/review-text.ts';
import { abbreviateCommit, formatIsoTime } from '../../../lib/text.ts';
import {
  renderCommandBlock,
  renderControlsSection,
  renderCostSection,
  renderFieldList,
  renderReasonSections,
  renderRunFields,
  renderSuggestedCommands,
  renderTaskList,
  renderUnlandedSection,
} from '../../../runtime/reports/components.ts';
import { type ReportContext, renderPage } from '../../../runtime/reports/context.ts';
import { listOmissions, renderFindingsSection } from '../../../runtime/reports/inspection.ts';
import { readQueueItem } from '../files.ts';
import { PANEL_VERDICTS } from '../model/item.ts';
import { getBatchState, type ItemTask, listRecentItems } from '../model/state.ts';
import { getRoundCounts, getTotalCounts } from './counts.ts';
import { BATCH_MESSAGES } from './messages.ts';

export function renderHandoffPage(context: ReportContext): string | undefined {
  const { record, state, spec, messages, language, now } = context;
  const { stop } = getBatchState(state);
  if (!stop || !(state.isAwaitingInput || state.ended) || state.ended === 'aborted') return undefined;
  const { handoff, label, advice, resume, requeue } = BATCH_MESSAGES[language];
  const counts = getTotalCounts(record);
  return renderPage(
    { id: spec.id, status: computeRunStatus(state), reason: stop.why, ...counts, at: formatIsoTime(now) },
    `${formatInline(spec.title)} · ${handoff}`,
    formatSection(messages.heading.reason, formatProse(stop.note)),
    formatSection(label.totals, renderCountList(context, counts), renderCostAndBranch(context)),
    formatSection(
      label.howToResume,
      advice[state.failure === undefined ? stop.why : 'builds'],
      counts.graveyard > 0 && requeue,
      resume,
      renderCommandBlock([`codearmy batch ${spec.id} --resume`]),
    ),
  );
}

/** Returns `undefined` for events other than `phase_finished`, which use the default checkpoint page. */
export function renderRoundCheckpoint(context: ReportContext, event: RunEvent): string | undefined {
  if (event.type !== 'phase_finished') return undefined;
  const { record, state, messages, language } = context;
  const { round, buildFailure, pushed } = getBatchState(state);
  const { label, passed } = BATCH_MESSAGES[language];
  const counts = getRoundCounts(state);
  const { landed, graveyard } = getTotalCounts(record);
  const tasks = (state.phases.at(-1)?.tasks ?? []).flatMap((id) => state.tasks[id] ?? []);
  return renderPage(
    {
      phase: event.phase,
      round,
      ...counts,
      build: buildFailure === undefined ? 'passed' : 'failed',
      status: computeRunStatus(state),
      event: event.type,
      seq: event.seq,
      at: formatIsoTime(event.at),
    },
    `${messages.title.checkpoint} · ${event.phase}`,
    formatSection(
      label.round,
      renderCountList(context, counts),
      renderFieldList(context, [
        [label.build, buildFailure === undefined ? passed : formatInline(buildFailure)],
        [label.pushed, pushed && abbreviateCommit(pushed)],
      ]),
    ),
    formatSection(messages.heading.tasks, renderTaskList(context, tasks, 'checkpoints')),
    formatSection(label.totals, renderCountList(context, { landed, graveyard }), renderCostAndBranch(context)),
    formatSection(messages.heading.resume, renderSuggestedCommands(context)),
  );
}

/** Omits the items, which may be too many for a page. They are in `items.jsonl` and `graveyard.jsonl`. */
export function renderBatchFinalPage(context: ReportContext): string {
  const { record, state, spec, messages, language, now } = context;
  return renderPage(
    { id: spec.id, status: state.ended, cost_usd: getKnownCost(state.spend), completed_at: formatIsoTime(now) },
    `${formatInline(spec.title)} · ${messages.title.final}`,
    formatSection(
      messages.heading.outcome,
      renderRunFields(context),
      state.ended === 'completed' && formatProse(getBatchState(state).stop?.note ?? ''),
    ),
    ...renderReasonSections(context),
    formatSection(BATCH_MESSAGES[language].label.totals, renderCountList(context, getTotalCounts(record))),
    renderFindingsSection(context),
    renderCostSection(context),
    formatSection(messages.heading.risks, formatBulletList(listOmissions(context, listRecentItems(state)))),
    renderUnlandedSection(context, listRecentItems(state)),
    renderControlsSection(context, record.history.controls),
    formatSection(messages.heading.next, renderSuggestedCommands(context)),
  );
}

export function renderItemPage(context: ReportContext, task: ItemTask): string {
  const { record, state, messages, language, now } = context;
  const { label } = BATCH_MESSAGES[language];
  const { queue, output, fields } = readQueueItem(record, task);
  const reviewRows = record.history.getTaskSteps(task.id).flatMap(({ step, outcome }) => {
    if (!outcome?.score) return [];
    const report = record.readReport(step.key);
    const verdict = PANEL_VERDICTS[outcome.result as keyof typeof PANEL_VERDICTS];
    const findings = [report?.verdict?.summary ?? '', ...formatReviewItems(report, language)].join('\n');
    return [[formatInline(step.agent?.role ?? ''), verdict, outcome.score, formatInline(findings)]];
  });
  return renderPage(
    { id: task.id, phase: task.phase, status: computeTaskStatus(state, task, now), queue, output },
    formatInline(`${task.id} ${task.title}`),
    renderFieldList(context, [
      [label.output, formatCodeSpan(output)],
      [messages.label.reason, formatInline(formatTaskStatusReason(state, task, language, now) ?? '')],
    ]),
    formatSection(label.fields, formatCodeBlock(JSON.stringify(fields, null, 1), 'json')),
    formatSection(
      messages.heading.reviews,
      formatTable([messages.label.role, messages.label.verdict, label.score, messages.heading.findings], reviewRows),
    ),
  );
}

function renderCountList(context: ReportContext, counts: Record<string, number | null>): string {
  const labels: Record<string, string> = BATCH_MESSAGES[context.language].label;
  return renderFieldList(
    context,
    Object.entries(counts).map(([name, count]) => [labels[name] ?? name, count !== null && `${count}`]),
  );
}

const renderCostAndBranch = (context: ReportContext): string =>
  renderFieldList(context, [
    [context.messages.label.cost, formatCost(context.state.spend, context.language)],
    [context.messages.label.branch, formatCodeSpan(context.spec.repos[0].branch)],
  ]);
