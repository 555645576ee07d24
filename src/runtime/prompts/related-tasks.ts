import { findTask, listActiveTasks } from '../../engine/selectors.ts';
import type { Step } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { createPathMatcher } from '../steps/review-input.ts';
import { countLandingsInBase, findLandedPaths, listRecentLandings } from './landings.ts';
import { formatPromptBullets, formatSection, paragraphs, truncateItems } from './layout.ts';
import { findLastWorkReport } from './task.ts';

const MAX_CONCURRENT_TASK_COUNT = 10;
const MAX_LANDED_TASK_COUNT = 5;
const MAX_PATH_COUNT = 5;
const MAX_SUMMARY_LENGTH = 600;

/** Tells an executor of the tasks that have changed its files, and of those that are in progress. */
export const buildRelatedTaskSections = (record: RunRecord, step: Step, task: Task): string =>
  paragraphs(
    // The prompt of a requested task already lists what has landed.
    !task.requestId && buildLandedTasksSection(record, step, task),
    buildConcurrentTasksSection(record, task),
  );

function buildLandedTasksSection(record: RunRecord, step: Step, task: Task): string {
  const { files } = record.getPlanTask(task);
  const changedPaths = new Set(findLastWorkReport(record, task)?.changes?.map(({ path }) => path));
  if (files.length + changedPaths.size === 0) return '';
  const isPlannedPath = createPathMatcher(files);
  const landings = listRecentLandings(record, task.repo);
  const missingLandings = new Set(landings.slice(countLandingsInBase(record, task, landings, step.base)));
  const entries: string[] = [];
  for (const landing of landings.toReversed()) {
    const paths = findLandedPaths(record, landing)?.filter((path) => changedPaths.has(path) || isPlannedPath(path));
    const landedTask = paths?.length ? findTask(record.state, landing.task) : undefined;
    // The summaries of dependencies have their own section.
    if (!paths || !landedTask || task.needs.includes(landedTask.id)) continue;
    const lines = [
      `${landedTask.id}: ${landedTask.title} (${formatPaths(paths)})`,
      truncateMiddle(findLastWorkReport(record, landedTask)?.work?.summary ?? '', MAX_SUMMARY_LENGTH),
      missingLandings.has(landing) && `Your working directory predates it; see \`git show ${landing.commit}\`.`,
    ];
    if (entries.push(lines.filter(Boolean).join('\n')) === MAX_LANDED_TASK_COUNT) break;
  }
  return formatSection('Landed tasks that changed your files, newest first', formatPromptBullets(entries));
}

function buildConcurrentTasksSection(record: RunRecord, task: Task): string {
  const isNearby = ({ scopes }: Task) =>
    scopes.some((scope) => task.scopes.some((own) => own.startsWith(scope) || scope.startsWith(own)));
  const entries = listActiveTasks(record.state)
    .filter(({ id, repo, next }) => id !== task.id && repo === task.repo && next !== 'blocked')
    .filter(({ id }) => !task.needs.includes(id))
    .sort((a, b) => Number(isNearby(b)) - Number(isNearby(a)))
    .map((other, index) => {
      const files = index < MAX_CONCURRENT_TASK_COUNT ? record.getPlanTask(other).files : [];
      return `${other.id}: ${other.title}${files.length > 0 ? ` (${formatPaths(files)})` : ''}`;
    });
  return formatSection(
    'Tasks that run beside yours',
    entries.length > 0 &&
      'Leave their work to them. In a file that you share, keep your edit small and reformat nothing.',
    formatPromptBullets(truncateItems(entries, MAX_CONCURRENT_TASK_COUNT, `see ${record.paths.record}/plan.md`)),
  );
}

const formatPaths = (paths: string[]): string =>
  [...paths.slice(0, MAX_PATH_COUNT), ...(paths.length > MAX_PATH_COUNT ? ['…'] : [])].join(', ');
