// Tasks that a person adds to a run with `followup` and `revert`.
import { getFirstLine, toTitle } from '../../lib/text.ts';
import type { Control } from '../controls.ts';
import type { ControlReducers, ControlRequest } from '../model.ts';
import { findCurrentPhase, findTask, getFirstRepoName, getRepo, getTask } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { Task } from '../task.ts';
import { reopenCompletedRun } from './reopen.ts';
import { createTask } from './task.ts';
import { listTaskWithDependents } from './task-controls.ts';

/** A model that adds these to its `controls` must schedule `state.active` at every stage after its first phase. */
export const FEEDBACK_REDUCERS = {
  followup(state, control) {
    const subject = findTask(state, control.task);
    addRequestedTask(state, control, {
      title: toTitle(getFirstLine(control.message ?? '')),
      repo: control.feedback?.repo ?? subject?.repo ?? getFirstRepoName(state),
      needs: subject ? [subject.id] : [],
    });
  },

  revert(state, control) {
    const { id, title, repo } = getTask(state, control.task);
    const base = getRepo(state, repo).tip;
    addRequestedTask(state, control, { title: toTitle(`Revert ${id}: ${title}`), repo, reverts: id, base });
  },
} satisfies ControlReducers;

export const isFeedbackControl = ({ command }: ControlRequest): boolean => command in FEEDBACK_REDUCERS;

function addRequestedTask(state: RunState, control: Control, fields: Pick<Task, 'title' | 'repo'> & Partial<Task>) {
  reopenCompletedRun(state);
  // The request may be the fix that the gate is waiting for.
  if (state.hold?.code === 'rounds') state.hold = undefined;
  const task = createTask({
    id: createRequestedTaskId(state, control.command),
    phase: '',
    kind: 'code',
    needs: [],
    scopes: [],
    // It has to pass the `verify` commands of the tasks that have landed.
    hasOwnChecks: getRepo(state, fields.repo).hasTaskChecks === true,
    next: fields.reverts ? 'merge' : 'execute',
    requestId: control.id,
    ...fields,
  });
  state.deferredTasks = [...(state.deferredTasks ?? []), task];
}

export function createRequestedTaskId(state: RunState, prefix: string): string {
  const isUsed = (id: string) => findTask(state, id) || state.deferredTasks?.some((task) => task.id === id);
  let number = 1;
  while (isUsed(`${prefix}-${number}`)) number += 1;
  return `${prefix}-${number}`;
}

/** Adds the requested tasks to the current phase, or to the last one. They wait until the run has a phase. */
export function activateDeferredTasks(state: RunState): void {
  const phase = state.deferredTasks && (findCurrentPhase(state) ?? state.phases.at(-1));
  if (!phase) return;
  for (const task of state.deferredTasks ?? []) {
    task.phase = phase.id;
    // The first plan may have used the same id.
    if (findTask(state, task.id)) task.id = createRequestedTaskId(state, 'followup');
    state.tasks[task.id] = task;
    phase.tasks.push(task.id);
    state.active.push(task.id);
    state.requestedTaskIds = [...(state.requestedTaskIds ?? []), task.id];
  }
  state.deferredTasks = undefined;
}

/** The tasks of follow-ups, reverts and adopted commits, oldest first. */
export const listRequestedTasks = (state: RunState): Task[] => [
  ...(state.requestedTaskIds ?? []).flatMap((id) => findTask(state, id) ?? []),
  ...(state.deferredTasks ?? []),
];

export const findRequestedTask = (state: RunState, requestId: string): Task | undefined =>
  listRequestedTasks(state).find((task) => task.requestId === requestId);

/** The ids of the tasks that a revert among `tasks` undoes. A reverted revert undoes nothing. */
export function listRevertedIds(tasks: Task[]): Set<string> {
  const revertedIds = new Set<string>();
  const reverts = tasks.filter((task) => task.reverts);
  const isReverted = (id: string): boolean => reverts.some((task) => task.reverts === id && !isReverted(task.id));
  for (const { reverts: id = '' } of reverts) if (isReverted(id)) revertedIds.add(id);
  return revertedIds;
}

/** The tasks that depend on `id`, directly or not, except the cancelled ones. */
export function listDependents(state: RunState, id: string): Task[] {
  const task = findTask(state, id);
  return task ? listTaskWithDependents(state, task, ({ next }) => next !== 'cancelled').slice(1) : [];
}

/** Returns why `followup` or `revert` cannot apply to `task`, or undefined. */
export function validateFeedbackTask(state: RunState, { command }: ControlRequest, task: Task): string | undefined {
  const { id } = task;
  if (task.next !== 'done') return `${id} has not landed.`;
  if (command !== 'revert') return undefined;
  if (task.kind === 'base') return `${id} merges commits that the run did not make, so it cannot be reverted.`;
  if (task.kind === 'research' || task.landedNothing) return `${id} changed no file, so there is nothing to revert.`;
  const requestedTasks = listRequestedTasks(state).filter(({ next }) => next !== 'cancelled');
  if (requestedTasks.some(({ adoption }) => adoption?.removedTasks.includes(id)))
    return `${id} was already removed from the branch.`;
  return listRevertedIds(requestedTasks).has(id) ? `${id} is already reverted, or being reverted.` : undefined;
}
