// What has landed in a repository, read from the record without running git.
import type { StepRecord } from '../../engine/history.ts';
import { findTask } from '../../engine/selectors.ts';
import type { Task } from '../../engine/task.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { formatPromptBullets, truncateItems } from './layout.ts';
import { findLastWorkReport } from './task.ts';

/** Bounds the reports that one prompt reads, and the paths that it matches. */
const MAX_SEARCHED_LANDING_COUNT = 1000;
const MAX_NAMED_TASK_COUNT = 5;
const MAX_GOAL_LENGTH = 1000;

export interface Landing {
  task: string;
  commit: string;
}

const pathsByLanding = new WeakMap<Landing, string[] | undefined>();

/** The most recent landings in `repo`, oldest first. */
export function listRecentLandings({ history: { runSteps } }: RunRecord, repo: string): Landing[] {
  const landings: Landing[] = [];
  for (let index = runSteps.length - 1; index >= 0 && landings.length < MAX_SEARCHED_LANDING_COUNT; index--) {
    const { step, outcome } = runSteps[index] as StepRecord;
    if (step.repo === repo && outcome?.landed) landings.push(...outcome.landed.toReversed());
  }
  return landings.reverse();
}

/** The paths that `landing` changed. Undefined if no agent made the change, as with a clean merge or revert. */
export function findLandedPaths(record: RunRecord, landing: Landing): string[] | undefined {
  if (!pathsByLanding.has(landing)) {
    const task = findTask(record.state, landing.task);
    const changes = !task || task.landedNothing ? [] : findLastWorkReport(record, task)?.changes;
    pathsByLanding.set(
      landing,
      changes?.map(({ path }) => path),
    );
  }
  return pathsByLanding.get(landing);
}

/** The number of leading `landings` that `base` contains. A base that never landed counts as the task's first tip. */
export function countLandingsInBase(record: RunRecord, task: Task, landings: Landing[], base?: string): number {
  const countUpTo = (commit?: string) => landings.findLastIndex((landing) => landing.commit === commit) + 1;
  return countUpTo(base) || countUpTo(record.history.getTaskSteps(task.id)[0]?.step.tips[task.repo]);
}

/** The landed tasks because of which `merge` returned `task`, newest first, each with its commit and goal. */
export function formatConflictingTasks(record: RunRecord, task: Task, merge: StepRecord, conflicts: string[]): string {
  const findBase = (changes: { task: string; base: string }[] = []) =>
    changes.find((change) => change.task === task.id)?.base;
  const landings = listRecentLandings(record, task.repo);
  const oldBase = findTask(record.state, task.reverts)?.commit ?? findBase(merge.step.candidates) ?? merge.step.base;
  const start = task.merges ? 0 : countLandingsInBase(record, task, landings, oldBase);
  const end = countLandingsInBase(record, task, landings, findBase(merge.outcome?.returned));
  const newLandings = landings.slice(start, end).reverse();
  const conflictingPaths = new Set(conflicts);
  const matches = newLandings.filter(
    (landing) => findLandedPaths(record, landing)?.some((path) => conflictingPaths.has(path)) ?? true,
  );
  // Failed checks name no path, and a rename conflicts under a path that the other task need not have changed.
  const entries = (matches.length > 0 ? matches : newLandings).map((landing, index) =>
    index < MAX_NAMED_TASK_COUNT ? describeLanding(record, landing) : '',
  );
  return formatPromptBullets(truncateItems(entries, MAX_NAMED_TASK_COUNT, 'see `git log`'));
}

function describeLanding(record: RunRecord, { task: id, commit }: Landing): string {
  const task = findTask(record.state, id);
  if (!task) return `${id}, commit ${commit}`;
  const goal = task.plan || task.requestId ? record.getPlanTask(task).goal : task.title;
  const heading = `${id}: ${task.title}, commit ${commit}`;
  return goal === task.title ? heading : `${heading}\nIts goal: ${truncateMiddle(goal, MAX_GOAL_LENGTH)}`;
}
