import { listPhaseProgress } from '../../../engine/progress.ts';
import { computeTaskStatus, listVisibleTasks } from '../../../engine/status.ts';
import { formatInline, formatSection } from '../../../lib/markdown.ts';
import { createOverviewReportGroup, type ReportGroup } from '../../../runtime/reports/catalog.ts';
import { renderContentsTable, renderRunFields, renderTaskTable } from '../../../runtime/reports/components.ts';
import { type ReportContext, renderPage, renderPageBody } from '../../../runtime/reports/context.ts';
import { getPhaseDirectory, getTaskDirectory } from '../../../runtime/reports/layout.ts';
import { renderLiveReport } from '../../../runtime/reports/pages/live-report.ts';
import { renderProgressPage } from '../../../runtime/reports/pages/progress.ts';
import { renderTaskPage } from '../../../runtime/reports/pages/task.ts';
import type { KindReports } from '../../../runtime/run-kind.ts';
import { HANDOFF_FILE } from '../files.ts';
import { isItem } from '../model/state.ts';
import { BATCH_MESSAGES } from './messages.ts';
import { renderBatchFinalPage, renderHandoffPage, renderItemPage, renderRoundCheckpoint } from './pages.ts';
import { listBatchPanels } from './panels.ts';

export const batchReports: KindReports = {
  listReportGroups: listBatchReportGroups,
  listPanels: listBatchPanels,
  renderCheckpoint: renderRoundCheckpoint,
  keepsOrphanedPages: true,
};

/** Lists the pages of the retained rounds. The pages of compacted rounds are not rewritten. */
function* listBatchReportGroups(context: ReportContext): Generator<ReportGroup> {
  const { record, state, spec, now } = context;
  for (const { phase, status } of listPhaseProgress(state)) {
    const cacheKeys = [];
    // The state can change between two yields, and this round may be compacted.
    for (const task of state.phases.includes(phase) ? listVisibleTasks(state, phase) : []) {
      const dir = getTaskDirectory(task);
      const cacheKey = `${computeTaskStatus(state, task, now)} ${task.stepCount} ${task.running}`;
      const render = () => ({
        [`${dir}/task.md`]: isItem(task) ? renderItemPage(context, task) : renderTaskPage(context, task),
        [`${dir}/progress.md`]: task.base ? renderProgressPage(record, task) : undefined,
      });
      cacheKeys.push(cacheKey);
      if (state.tasks[task.id] === task) yield { name: dir, cacheKey, render };
    }
    const dir = getPhaseDirectory(phase.id);
    const renderPhase = () =>
      renderPage({ id: phase.id, status }, phase.id, renderTaskTable(context, listVisibleTasks(state, phase), dir));
    if (state.phases.includes(phase))
      yield { name: dir, cacheKey: `${status} ${cacheKeys}`, render: () => ({ [`${dir}/phase.md`]: renderPhase() }) };
  }
  yield createOverviewReportGroup(context);
  yield {
    name: 'live',
    cacheKey: `${state.seq}`,
    render: () => ({
      'README.md': renderPageBody(formatInline(spec.title), renderRunFields(context), renderBatchContents(context)),
      'reports/live-report.md': renderLiveReport(context, []),
      'reports/final-report.md': state.ended && renderBatchFinalPage(context),
      [HANDOFF_FILE]: renderHandoffPage(context),
    }),
  };
}

function renderBatchContents(context: ReportContext): string {
  const { messages, language } = context;
  const { contents, heading } = messages;
  const pages = {
    'reports/live-report.md': contents.live,
    ...BATCH_MESSAGES[language].contents,
    'campaign.md': contents.campaign,
    'phases/': contents.phases,
    'checkpoints/': contents.checkpoints,
    'events.jsonl': contents.events,
  };
  return formatSection(heading.contents, renderContentsTable(context, Object.entries(pages)));
}
