import { getTask, isTipPending } from '../selectors.ts';
import { findStackAncestors, getChangeVersion, hasUpstreamChanged, needsRestack } from '../stack.ts';
import type { RunState } from '../state.ts';
import type { Step } from '../steps.ts';
import type { Task } from '../task.ts';
import { createStep, findFreeSlot } from './step.ts';

/** The ancestors onto which `task` has to move before its next step. Undefined if it stays where it is. */
export function findRestackTarget(state: RunState, task: Task): Task[] | undefined {
  const ancestors = findStackAncestors(state, task);
  return ancestors && needsRestack(state, task, ancestors) ? ancestors : undefined;
}

export function createRestackStep(state: RunState, task: Task, ancestors: Task[]): Step | undefined {
  if (isTipPending(state)) return undefined;
  const stack = ancestors.map((ancestor) => {
    const { id, base = '', commit = base } = ancestor;
    return { task: id, base, commit, version: getChangeVersion(ancestor) };
  });
  const isUpstreamChanged = (task.commit !== undefined && hasUpstreamChanged(state, task, ancestors)) || undefined;
  // Only the move onto the tip may run a package manager, to resolve a conflict in a lock file.
  const slot = task.commit && stack.length === 0 ? findFreeSlot(state) : undefined;
  return createStep(state, 'restack', { stack, isUpstreamChanged, slot }, task);
}

/** The most urgent task of the backlog that can start on its unlanded dependencies. */
export function findStackableTask(state: RunState): Task | undefined {
  const id = state.backlog.find((backlogId) => {
    const task = getTask(state, backlogId);
    // A postponed task that was never stacked is rebased by its next `execute` step, which knows only the tip.
    if (task.next !== 'execute' || task.submission || (task.commit && !task.stack)) return false;
    return (findStackAncestors(state, task)?.length ?? 0) > 0;
  });
  return id === undefined ? undefined : getTask(state, id);
}
