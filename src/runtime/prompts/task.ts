import type { StepRecord } from '../../engine/history.ts';
import { findTask, getTask, omitSkippedCommands } from '../../engine/selectors.ts';
import { listStackedDependencies } from '../../engine/stack.ts';
import type { StepReport } from '../../engine/step-report.ts';
import type { Task } from '../../engine/task.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { buildFeedbackSection } from './feedback.ts';
import {
  formatNumberedItems,
  formatPromptBullets,
  formatSection,
  paragraphs,
  prependLabel,
  truncateItems,
} from './layout.ts';

export const getResultsDirectory = (record: RunRecord, task: Task): string => `${record.paths.task(task)}/results`;

/** The plan of `task`, and the deliverables of its dependencies. */
export function buildTaskSection(record: RunRecord, task: Task): string {
  const { goal, acceptance, files, artifacts, supersedes = [] } = record.getPlanTask(task);
  const delivered = task.needs
    .slice(0, 40)
    .map((id) => formatTaskDeliverables(record, getTask(record.state, id), 2000));
  const stackedIds = listStackedDependencies(record.state, task);
  const omittedCount = task.needs.length - delivered.length;
  return paragraphs(
    paragraphs(
      `## Task ${task.id}: ${task.title}`,
      goal !== task.title && goal,
      prependLabel('Acceptance criteria:', formatNumberedItems(acceptance)),
      prependLabel('Expected to change:', formatPromptBullets(files)),
      prependLabel(
        'It replaces behaviour of these tasks, whose own checks no longer apply:',
        formatPromptBullets(supersedes),
      ),
      prependLabel(`Files due in ${getResultsDirectory(record, task)}:`, formatPromptBullets(artifacts)),
    ),
    formatSection(
      'What the tasks that it depends on delivered',
      formatPromptBullets(delivered),
      stackedIds.length > 0 &&
        `The working directory holds the work of ${stackedIds.join(', ')}, which has passed its checks and may still be changed by its review. Build on it, and edit it only where this task requires that.`,
      omittedCount > 0 && `It depends on ${omittedCount} more; see ${record.paths.record}/plan.md.`,
    ),
    task.requestId && buildLandedWorkSection(record, task),
    task.requestId && buildFeedbackSection(record, task),
  );
}

/** A requested task has no planner to pick its dependencies, so it gets the latest landed tasks and their instructions. */
function buildLandedWorkSection(record: RunRecord, { needs }: Task): string {
  const landedTasks = Object.values(record.state.tasks).filter(
    ({ id, next, kind }) => next === 'done' && kind !== 'base' && !needs.includes(id),
  );
  const entries = landedTasks.slice(-40).map((task) => formatTaskDeliverables(record, task, 600));
  const instructions = record.history.controls.flatMap(({ control: { command, task, message } }) =>
    message && command === 'steer' && findTask(record.state, task)?.next === 'done' ? `${task}: ${message}` : [],
  );
  return formatSection(
    'What the run has landed',
    formatPromptBullets(entries),
    landedTasks.length > entries.length && `The earlier tasks are in ${record.paths.record}/plan.md.`,
    prependLabel('What the person in charge told landed tasks:', formatPromptBullets(instructions)),
  );
}

export function formatTaskDeliverables(record: RunRecord, task: Task, maxSummaryLength: number): string {
  const { work, changes = [] } = findLastWorkReport(record, task) ?? {};
  const files = truncateItems(
    changes.map(({ path }) => path),
    15,
    'see its progress.md',
  );
  const artifacts = record.getPlanTask(task).artifacts.map((file) => `${getResultsDirectory(record, task)}/${file}`);
  return [
    `${task.id}: ${task.title}`,
    work?.summary && truncateMiddle(work.summary, maxSummaryLength),
    files.length > 0 && `Changed: ${files.join(', ')}`,
    artifacts.length > 0 && `Delivered: ${truncateItems(artifacts, 15, 'see its results/').join(', ')}`,
    `Its progress.md, reviews/ and results/ are in ${record.paths.task(task)}`,
  ]
    .filter(Boolean)
    .join('\n');
}

/** The task's last attempt that delivered. */
export function findLastWorkStep(record: RunRecord, task: Task): StepRecord | undefined {
  return record.history
    .getTaskSteps(task.id)
    .findLast(
      ({ step, outcome }) =>
        (step.agent || step.submission) && (outcome?.result === 'done' || outcome?.result === 'unchanged'),
    );
}

export const findLastWorkReport = (record: RunRecord, task: Task): StepReport | undefined =>
  record.readReport(findLastWorkStep(record, task)?.step.key);

export function listTaskCheckCommands(record: RunRecord, task: Task): string[] {
  const repo = record.spec.repos.find(({ name }) => name === task.repo);
  const configured = task.kind === 'research' || !repo ? [] : omitSkippedCommands(record.state, repo).verify;
  return [...new Set([...configured, ...record.getPlanTask(task).verify])];
}
