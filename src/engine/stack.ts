// A stacked task works on its dependencies' checked but unlanded changes. While `task.stack` is set, its base may hold
// unapproved work, so it is neither reviewed nor merged. Only a `restack` step onto the tip itself clears that field.
import { needsPushApproval } from './reducers/approval.ts';
import type { RunState } from './state.ts';
import type { Task } from './task.ts';

/** Bounds a step's payload, and the work that one dropped dependency can cost. */
const MAX_STACK_SIZE = 16;
/** The rest of a budget is kept for calls whose work can land. */
const STACK_BUDGET_SHARE = 0.8;

/** The direct dependencies of `task` that have not landed. */
export const listPendingDependencies = (state: RunState, { needs }: Task): string[] =>
  needs.filter((id) => state.tasks[id]?.next !== 'done');

/** Whether `task` was to be stacked, but has neither work of its own nor a base that holds its dependencies. */
export const lacksDependencies = ({ stack, commit }: Task): boolean =>
  stack?.entries.length === 0 && commit === undefined;

/** The pending dependencies of a stacked task. Empty for any other task. */
export const listStackedDependencies = (state: RunState, task: Task): string[] =>
  task.stack && !lacksDependencies(task) ? listPendingDependencies(state, task) : [];

/** Changes whenever an agent or a person edits the task's change, and not when it is rebased. */
export const getChangeVersion = ({ attempts, submittedCommit = '' }: Task): string =>
  `${attempts.executor ?? 0}:${submittedCommit}`;

export function isStackingEnabled({ policy, stackWaste, spend }: RunState): boolean {
  if (!policy.stack || stackWaste?.stoppedAtSeq !== undefined) return false;
  const { usd = Infinity, tokens = Infinity } = policy.budget;
  return spend.usd < usd * STACK_BUDGET_SHARE && spend.tokens < tokens * STACK_BUDGET_SHARE;
}

/**
 * The unlanded tasks that `task` depends on, directly or not, in topological order. Undefined if `task` cannot work on
 * top of them now.
 */
export function findStackAncestors(state: RunState, task: Task): Task[] | undefined {
  const ancestors = new Set<Task>();
  const visitDependencies = ({ needs }: Task, depth: number): boolean =>
    needs.every((id) => {
      const dependency = state.tasks[id];
      if (!dependency) return false;
      if (dependency.next === 'done' || ancestors.has(dependency)) return true;
      if (depth > MAX_STACK_SIZE || !canStackOn(state, task, dependency)) return false;
      return visitDependencies(dependency, depth + 1) && ancestors.add(dependency).size <= MAX_STACK_SIZE;
    });
  if (!visitDependencies(task, 1)) return undefined;
  return ancestors.size === 0 || (isStackingEnabled(state) && !task.stack?.hasConflict) ? [...ancestors] : undefined;
}

/** A research task's files and another repository's change cannot be rebased, so a rework there would go unnoticed. */
function canStackOn(state: RunState, task: Task, dependency: Task): boolean {
  const { next, kind, repo, stack } = dependency;
  if ((next !== 'review' && next !== 'merge') || kind !== 'code' || task.kind !== 'code' || repo !== task.repo)
    return false;
  // A pipeline job of `task` would push the dependency's change too.
  return !needsPushApproval(dependency) && !stack?.entries.some((entry) => isEntryOutdated(state, entry));
}

function isEntryOutdated(state: RunState, entry: { task: string; version: string }): boolean {
  const dependency = state.tasks[entry.task];
  return !dependency || getChangeVersion(dependency) !== entry.version;
}

/** Whether the base of `task` holds a change that has since been reworked or dropped. */
export const hasUpstreamChanged = (state: RunState, { stack }: Task, ancestors: Task[]): boolean =>
  (stack?.entries ?? []).some(
    (entry) =>
      isEntryOutdated(state, entry) ||
      (state.tasks[entry.task]?.next !== 'done' && !ancestors.some(({ id }) => id === entry.task)),
  );

/** Whether `task` has to move onto `ancestors`, or onto the tip if there are none, before its next step. */
export function needsRestack(state: RunState, task: Task, ancestors: Task[]): boolean {
  // A session that resumes, and a wait that ends, expect the files as they were.
  if (task.interrupted || task.submission || task.next === 'wait' || task.next === 'blocked') return false;
  if (ancestors.length === 0) return task.stack !== undefined;
  const isInBase = ({ id }: Task) => task.stack?.entries.some((entry) => entry.task === id);
  return !ancestors.every(isInBase) || hasUpstreamChanged(state, task, ancestors);
}

/** Whether the stacked `task` can start no step until a dependency passes its checks again or lands. */
export function isWaitingForDependencies(state: RunState, task: Task): boolean {
  if (!task.stack || task.submission) return false;
  const ancestors = findStackAncestors(state, task);
  if (!ancestors) return true;
  return (task.next === 'review' || task.next === 'merge') && !needsRestack(state, task, ancestors);
}
