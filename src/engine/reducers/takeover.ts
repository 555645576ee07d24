// A person's ownership of a task, from `takeover` to `submit`. It is the same for every kind of run.
import type { ControlReducers, ControlRequest } from '../model.ts';
import { findRunningStep, getRepo, getTask } from '../selectors.ts';
import { lacksDependencies, listPendingDependencies } from '../stack.ts';
import type { RunState } from '../state.ts';
import type { Task } from '../task.ts';
import { activateTask, INITIAL_RETRY_COUNTERS, transitionTask } from './task.ts';
import { supersedeRunningStep } from './task-controls.ts';

export const TAKEOVER_REDUCERS = {
  takeover(state, { task: id, by }) {
    transitionTask(detachTask(state, id), 'blocked', { reason: { code: 'takeover', note: by }, submission: undefined });
  },

  /** The submission is imported by an `execute` step, so the model treats it as an executor's attempt. */
  submit(state, { task: id, commit, message }) {
    const submission = { commit: commit ?? '', message };
    transitionTask(detachTask(state, id), 'execute', {
      ...INITIAL_RETRY_COUNTERS,
      submission,
      submittedCommit: commit,
    });
  },
} satisfies ControlReducers;

export const isTakeoverControl = ({ command }: ControlRequest): boolean => command in TAKEOVER_REDUCERS;

export const isTakenOver = (task: Task | undefined): boolean =>
  task?.next === 'blocked' && task.reason?.code === 'takeover';

/** Returns why a person cannot work on the unfinished `task` now, or undefined. */
export function validateTakeover(state: RunState, task: Task): string | undefined {
  const { id } = task;
  if (findRunningStep(state, task)?.step.candidates) return `${id} is being merged.`;
  if (state.active.includes(id) && !lacksDependencies(task)) return undefined;
  const pendingIds = listPendingDependencies(state, task);
  if (pendingIds.length > 0) return `${id} cannot start before these have landed: ${pendingIds.join(', ')}.`;
  const isCurrent = state.backlog.includes(id) || state.active.includes(id);
  return isCurrent ? undefined : `${id} cannot start before the earlier work has finished.`;
}

/** Stops the running step of the task `id`, and makes the task active if it had not started. */
function detachTask(state: RunState, id: string | undefined): Task {
  const task = getTask(state, id);
  supersedeRunningStep(state, task);
  if (task.base === undefined || lacksDependencies(task)) task.base = getRepo(state, task.repo).tip;
  activateTask(state, task);
  return task;
}
