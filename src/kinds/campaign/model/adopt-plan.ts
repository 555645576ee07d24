import { isTakenOver } from '../../../engine/reducers/takeover.ts';
import { activateTask, createTask, transitionTask } from '../../../engine/reducers/task.ts';
import { cancelTasks, supersedeRunningStep } from '../../../engine/reducers/task-controls.ts';
import {
  findCurrentPhase,
  findTask,
  getTask,
  haveLanded,
  isPlannedTask,
  isTaskFinished,
} from '../../../engine/selectors.ts';
import type { Phase, RunState } from '../../../engine/state.ts';
import type { TaskOutline } from '../../../engine/steps.ts';
import type { Task } from '../../../engine/task.ts';
import { listDependencyLevels } from '../../../lib/graph.ts';
import { patch } from '../../../lib/patch.ts';

/**
 * Inserts the phases of the proposed plan before the phases that have not started. If a replan first has to stop a
 * step, the plan is loaded again once that step has saved its edits.
 */
export function adoptPlan(state: RunState): void {
  const { planning } = state;
  if (!planning) return;
  const { proposal: plan = '', pages, purpose } = planning;
  // A research task may have finished since its page was loaded.
  const outlines = pages.flatMap((page) => page.tasks).filter(({ id }) => isReplaceable(findTask(state, id)));
  if (purpose === 'replan') {
    stopReplacedTasks(state, outlines);
    if (Object.values(state.inFlight).some(({ stopping, step }) => stopping && step.task)) {
      planning.pages = [];
      return;
    }
    deleteReplacedTasks(state);
  }

  const plannedIds = new Set(outlines.map(({ id }) => id));
  for (const phase of state.phases) phase.tasks = phase.tasks.filter((id) => !plannedIds.has(id));
  const phases = new Map<string, Phase>();
  for (const { id, title } of pages.flatMap((page) => page.phases)) {
    // A phase that is planned again keeps its finished tasks.
    const tasks = state.phases.find((phase) => phase.id === id)?.tasks ?? [];
    phases.set(id, { id, title, plan, tasks, finished: false });
  }
  for (const outline of outlines) {
    state.tasks[outline.id] = applyOutline(findTask(state, outline.id), outline, plan);
    phases.get(outline.phase)?.tasks.push(outline.id);
  }

  const otherPhases = state.phases.filter(({ id }) => !phases.has(id));
  const finished = otherPhases.filter((phase) => phase.finished && phase.tasks.length > 0);
  state.phases = [...finished, ...phases.values(), ...otherPhases.filter((phase) => !phase.finished)];
  state.plans.push(plan);
  state.planning = undefined;
  startCurrentPhase(state);
}

export function startCurrentPhase(state: RunState): void {
  const tasks = (findCurrentPhase(state)?.tasks ?? []).map((id) => getTask(state, id));
  const isWaiting = (task: Task) => !isTaskFinished(task) && isPlannedTask(task) && !state.active.includes(task.id);
  state.backlog = sortByCriticalPath(tasks.filter(isWaiting));
  state.stage = 'tasks';
}

export const isRetainedOnReplan = (task: Task): boolean => task.stepCount > 0 || !isPlannedTask(task);

/** The tasks that a replan may keep, change or drop. */
export const listUnfinishedTasks = (state: RunState): Task[] =>
  Object.values(state.tasks).filter((task) => !isTaskFinished(task) && isPlannedTask(task));

const isReplaceable = (task: Task | undefined): boolean => !task || (task.next !== 'done' && isPlannedTask(task));

/** Cancels every unfinished task, except the started ones whose work `outlines` can keep. */
function stopReplacedTasks(state: RunState, outlines: TaskOutline[]): void {
  const outlinesById = new Map(outlines.map((outline) => [outline.id, outline]));
  const firstPhase = state.planning?.pages[0]?.phases[0]?.id;
  const replacedTasks = [];
  for (const task of listUnfinishedTasks(state)) {
    const outline = task.base === undefined ? undefined : outlinesById.get(task.id);
    if (!outline || !canKeepWork(task, outline)) replacedTasks.push(task);
    // A stacked task waits for its new dependencies, and moves onto them, without losing its progress.
    else if (!outline.isUnchanged || outline.phase !== firstPhase || !(task.stack || haveLanded(state, outline.needs)))
      postponeTask(state, task, outline);
  }
  cancelTasks(state, replacedTasks, () => ({ code: 'replanned' }));
}

/** A person's work is kept even if the instructions change. */
const canKeepWork = (task: Task, { isUnchanged, repo, kind }: TaskOutline): boolean =>
  isUnchanged === true ||
  ((isTakenOver(task) || task.submittedCommit !== undefined) && task.repo === repo && task.kind === kind);

/** Returns a started task to the unstarted ones. It keeps its edits, which are rebased when it starts again. */
function postponeTask(state: RunState, task: Task, { keepsQuestion }: TaskOutline): void {
  supersedeRunningStep(state, task);
  if (isTakenOver(task) || (keepsQuestion && isBlocked(task) && task.reason?.code === 'question'))
    state.postponedBlockedIds = [...new Set([...(state.postponedBlockedIds ?? []), task.id])];
  else transitionTask(task, 'execute', { refresh: true });
  if (!task.running) state.active = state.active.filter((id) => id !== task.id);
}

const isBlocked = ({ next }: Task): boolean => next === 'blocked';

/** A blocked task starts no step, which is what moves any other task from the backlog to `state.active`. */
export function activatePostponedBlockedTasks(state: RunState): void {
  if (!state.postponedBlockedIds) return;
  const tasks = state.postponedBlockedIds.flatMap((id) => findTask(state, id) ?? []).filter(isBlocked);
  for (const task of tasks)
    if (state.backlog.includes(task.id) && haveLanded(state, task.needs)) activateTask(state, task);
  const remainingIds = tasks.map(({ id }) => id).filter((id) => !state.active.includes(id));
  state.postponedBlockedIds = remainingIds.length > 0 ? remainingIds : undefined;
}

function deleteReplacedTasks(state: RunState): void {
  for (const task of Object.values(state.tasks))
    if (isTaskFinished(task) && !isRetainedOnReplan(task)) delete state.tasks[task.id];
  for (const phase of state.phases) {
    phase.tasks = phase.tasks.filter((id) => findTask(state, id));
    phase.finished = true;
  }
}

function applyOutline(existing: Task | undefined, outline: TaskOutline, plan: string): Task {
  if (existing && !isTaskFinished(existing)) {
    // Its agent knows the path of its results directory, which therefore stays.
    const directoryPhase = existing.directoryPhase ?? existing.phase;
    if (!outline.isUnchanged) patch(existing, { ...outline, plan });
    const { phase, needs, minutes, modelRole } = outline;
    return patch(existing, { phase, needs, minutes, modelRole, directoryPhase });
  }
  // The step count of a replaced task carries over, so that step keys stay unique.
  return createTask({ plan, ...outline, stepCount: existing?.stepCount ?? 0, attempts: existing?.attempts ?? {} });
}

/** Sorts by the longest chain of dependent work, descending. Ties keep the plan's order. */
function sortByCriticalPath(tasks: Task[]): string[] {
  const estimates = tasks.flatMap((task) => task.minutes ?? []);
  const meanMinutes = estimates.reduce((sum, minutes) => sum + minutes, 0) / estimates.length || 1;
  const downstreamMinutes = new Map<string, number>();
  const getPathMinutes = ({ id, minutes = meanMinutes }: Task) => (downstreamMinutes.get(id) ?? 0) + minutes;
  const levels = listDependencyLevels(tasks, ({ needs }) => needs);
  for (const task of levels.flat().reverse())
    for (const id of task.needs)
      downstreamMinutes.set(id, Math.max(downstreamMinutes.get(id) ?? 0, getPathMinutes(task)));
  return tasks.toSorted((a, b) => getPathMinutes(b) - getPathMinutes(a)).map(({ id }) => id);
}
