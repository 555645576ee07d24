import type { StepRecord } from '../../engine/history.ts';
import { listPhaseProgress } from '../../engine/progress.ts';
import { computeRunStatus, computeTaskStatus, listVisibleTasks } from '../../engine/status.ts';
import type { Task } from '../../engine/task.ts';
import type { Block } from '../../lib/markdown.ts';
import type { ReportContext } from './context.ts';
import { GITIGNORE } from './files.ts';
import { getPhaseDirectory, getReviewPath, getTaskDirectory, listReviewKinds } from './layout.ts';
import { renderFinalReport } from './pages/final-report.ts';
import { renderLiveReport } from './pages/live-report.ts';
import { renderOverviewPage, renderReadmePage } from './pages/overview.ts';
import { renderPhasePage } from './pages/phase.ts';
import { renderGlossaryPage, renderPlanPage } from './pages/plan.ts';
import { renderProgressPage } from './pages/progress.ts';
import { renderRepoPage } from './pages/repo.ts';
import { renderReviewPage } from './pages/review.ts';
import { renderTaskPage } from './pages/task.ts';
import { listTaskSteps, listVerdictSteps } from './selectors.ts';

/** A path whose text is `undefined` is deleted. */
type TextByPath = Record<string, string | undefined>;

/** Pages that are rendered together. `cacheKey` is cheap to compute, and changes whenever `render`'s output may. */
export interface ReportGroup {
  name: string;
  cacheKey: string;
  render(): TextByPath | Promise<TextByPath>;
  /** Its render time is proportional to the size of the run, not of the change. */
  isExpensive?: boolean;
}

/** Every default page except the checkpoints. `renderLeadBlocks` adds a section to the live and final reports. */
export function* listDefaultReportGroups(
  context: ReportContext,
  renderLeadBlocks = (): Block[] => [],
): Generator<ReportGroup> {
  const { record, state, spec, now } = context;
  const { runSteps } = record.history;

  for (const progress of listPhaseProgress(state)) {
    const { phase, ...counts } = progress;
    const taskCacheKeys = [];
    for (const task of listVisibleTasks(state, phase)) {
      const blocker = task.needs.find((id) => state.tasks[id]?.next === 'blocked');
      const cacheKey = `${computeTaskStatus(state, task, now)} ${task.stepCount} ${task.running} ${task.mergeRejectionCount} ${blocker}`;
      taskCacheKeys.push(cacheKey);
      const lastControlSeq = record.history.controls.findLast(({ control }) => control.task === task.id)?.seq;
      yield {
        name: getTaskDirectory(task),
        cacheKey: `${cacheKey} ${lastControlSeq}`,
        render: () => renderTaskFiles(context, task),
      };
    }
    const name = `${getPhaseDirectory(phase.id)}/phase.md`;
    yield {
      name,
      cacheKey: `${Object.values(counts)} ${taskCacheKeys}`,
      isExpensive: true,
      render: () => ({ [name]: renderPhasePage(context, progress) }),
    };
  }

  for (const kind of listReviewKinds(record.model)) {
    for (const [index, pastStep] of listVerdictSteps(runSteps, kind).entries()) {
      const name = getReviewPath(kind, index);
      yield { name, cacheKey: '', render: () => ({ [name]: renderReviewPage(context, kind, index, pastStep) }) };
    }
  }
  yield {
    name: 'plan',
    cacheKey: `${state.planning?.proposal} ${listVerdictSteps(runSteps, 'plan_review').length}`,
    render: () => ({ 'plan.md': renderPlanPage(context), 'glossary.md': renderGlossaryPage(context) }),
  };
  yield createOverviewReportGroup(context);
  yield {
    name: 'live',
    cacheKey: `${state.seq}`,
    isExpensive: true,
    render: () => ({
      'README.md': renderReadmePage(context),
      'reports/live-report.md': renderLiveReport(context, renderLeadBlocks()),
      ...Object.fromEntries(spec.repos.map((repo) => [`repos/${repo.name}.md`, renderRepoPage(context, repo)])),
    }),
  };
  yield {
    name: 'final',
    cacheKey: `${state.ended && state.seq}`,
    // `update` reopens a completed run, which deletes the report.
    render: async () => ({
      'reports/final-report.md': state.ended && (await renderFinalReport(context, renderLeadBlocks())),
    }),
  };
}

export const createOverviewReportGroup = (context: ReportContext): ReportGroup => ({
  name: 'overview',
  cacheKey: `${computeRunStatus(context.state)} ${context.state.controls.length}`,
  render: () => ({ 'campaign.md': renderOverviewPage(context), '.gitignore': GITIGNORE }),
});

function renderTaskFiles(context: ReportContext, task: Task): TextByPath {
  const { record } = context;
  const directory = getTaskDirectory(task);
  const renderReviewEntry = (pastStep: StepRecord, index: number) => [
    `${directory}/${getReviewPath('review', index)}`,
    renderReviewPage(context, 'review', index, pastStep),
  ];
  return {
    [`${directory}/task.md`]: renderTaskPage(context, task),
    [`${directory}/progress.md`]: listTaskSteps(record, task).length > 0 ? renderProgressPage(record, task) : undefined,
    ...Object.fromEntries(listVerdictSteps(record.history.getTaskSteps(task.id), 'review').map(renderReviewEntry)),
  };
}
