import { getTask } from '../../../engine/selectors.ts';
import {
  type Block,
  formatBulletList,
  formatInline,
  formatProse,
  formatSection,
  joinBlocks,
} from '../../../lib/markdown.ts';
import { listDefaultReportGroups, type ReportGroup } from '../../../runtime/reports/catalog.ts';
import { renderFieldList, renderTaskLink } from '../../../runtime/reports/components.ts';
import { type ReportContext, renderPageBody } from '../../../runtime/reports/context.ts';
import type { KindReports } from '../../../runtime/run-kind.ts';
import { getTrialsState, type Trial } from '../model/state.ts';
import { renderChart } from './chart.ts';
import { TRIALS_MESSAGES } from './messages.ts';
import { listTrialsPanels } from './panels.ts';
import { findTrialVerdict, formatGoal, readForgeLinks } from './selectors.ts';
import { describeRemainingActivity, getTrialsSummary } from './summary.ts';
import { renderMeasurementTable, renderTrialsTable } from './tables.ts';

const CHART_FILE = 'trials.svg';

export const trialsReports: KindReports = { listReportGroups: listTrialsReportGroups, listPanels: listTrialsPanels };

/** Lists the default pages, with the trials added to the reports and replacing the plan. */
function* listTrialsReportGroups(context: ReportContext): Generator<ReportGroup> {
  const { state, language, messages } = context;
  for (const group of listDefaultReportGroups(context, () => renderReportSections(context)))
    if (group.name !== 'plan') yield group;
  yield {
    name: 'trials',
    cacheKey: `${state.seq}`,
    isExpensive: true,
    render: () => ({
      [`reports/${CHART_FILE}`]: renderChart(state, language),
      'plan.md': renderPageBody(
        messages.title.plan,
        renderGoalSection(context),
        ...getTrialsState(state).trials.map((trial) => renderTrialSection(context, trial)),
      ),
      'glossary.md': renderPageBody(messages.title.glossary, messages.none),
    }),
  };
}

function renderReportSections(context: ReportContext): Block[] {
  const { record, state, language } = context;
  const { label } = TRIALS_MESSAGES[language];
  const { trials } = getTrialsState(state);
  const { mergeRequests } = readForgeLinks(record);
  const formatRequestLink = ({ id }: Trial) =>
    mergeRequests[id] ? `[!${mergeRequests[id].number}](${encodeURI(mergeRequests[id].url)})` : '';
  const verdicts = trials.map((trial) => {
    const { verdict, reason = '' } = findTrialVerdict(state, trial, language) ?? {};
    const task = getTask(state, trial.id);
    return (
      verdict &&
      `${renderTaskLink(task, 'reports')} ${formatInline(task.title)} · **${verdict}** · ${formatInline(reason)}`
    );
  });
  return [
    renderFieldList(context, [
      ...getTrialsSummary(record, language).map(([name, ...lines]): [string, string] => [
        name,
        formatInline(lines.join('\n')),
      ]),
      [label.left, state.ended && formatInline(describeRemainingActivity(record, language))],
    ]),
    renderGoalSection(context),
    formatSection(label.trials, renderTrialsTable(record, formatInline, formatRequestLink), formatBulletList(verdicts)),
    formatSection(label.chart, trials.some(({ measured }) => measured) && `![${label.chart}](${CHART_FILE})`),
  ];
}

const renderGoalSection = ({ state, language }: ReportContext): string =>
  formatSection(
    TRIALS_MESSAGES[language].label.goal,
    formatBulletList(formatGoal(getTrialsState(state).goal, language).map(formatInline)),
  );

function renderTrialSection(context: ReportContext, trial: Trial): string {
  const { state, language, messages } = context;
  const { verdict, reason } = findTrialVerdict(state, trial, language) ?? {};
  return formatSection(
    `${renderTaskLink(getTask(state, trial.id), '')} ${formatInline(getTask(state, trial.id).title)}`,
    formatProse(trial.hypothesis),
    joinBlocks(
      ...[trial.measured, trial.confirmation].map(
        (measurement) => measurement && renderMeasurementTable(state, trial, measurement, language, formatInline),
      ),
    ),
    formatBulletList(
      trial.reviews.map(({ reviewer, stance, note }) =>
        messages.field(formatInline(reviewer), `${stance} ${formatInline(note)}`.trim()),
      ),
    ),
    verdict && messages.field(messages.label.verdict, `${verdict} · ${formatInline(reason ?? '')}`),
  );
}
