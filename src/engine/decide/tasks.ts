import { isAwaitingResolution, needsConflictProbe } from '../conflicts.ts';
import { assignStepHost, type HostName, listHostsWithCapacity } from '../hosts/assign.ts';
import { hasExclusiveLocalJob } from '../jobs/job.ts';
import { findExceededBudget, getTask, haveLanded, listActiveTasks } from '../selectors.ts';
import { isStackingEnabled, isWaitingForDependencies } from '../stack.ts';
import type { RunState } from '../state.ts';
import type { Step } from '../steps.ts';
import type { Task } from '../task.ts';
import type { Clock } from './clock.ts';
import { MAX_MERGE_CANDIDATES } from './repo.ts';
import { createRestackStep, findRestackTarget, findStackableTask } from './restack.ts';
import { canRunChecks, createAgentStep, createStep, findFreeSlot } from './step.ts';

/** The maximum number of ready tasks to skip while searching for one that overlaps no active task. */
const MAX_LOOKAHEAD = 100;

/**
 * Returns a step for a free slot. Active tasks take priority, so that changes land early and conflict less. Work on
 * unlanded dependencies gets only a slot that nothing else can use.
 */
export function createTaskStep(state: RunState, clock: Clock, canAdvance = (_task: Task) => true): Step | undefined {
  const hosts = listHostsWithCapacity(state);
  if (hosts.length === 0) return undefined;
  const assignStep = (task: Task | undefined) => {
    if (!task || task.running || task.deferredFailure || !canAdvance(task)) return undefined;
    const ancestors = findRestackTarget(state, task);
    if (ancestors) return createRestackStep(state, task, ancestors);
    if (isWaitingForDependencies(state, task) || isAwaitingResolution(state, task)) return undefined;
    if (needsConflictProbe(state, task))
      return createStep(state, 'restack', { isProbe: true, slot: findFreeSlot(state) }, task);
    return assignStepHost(state, task, hosts, (host) => createStepOnHost(state, clock, task, host));
  };
  const active = listActiveTasks(state);
  const assignActiveStep = (isStacked: boolean) => {
    for (const task of active) {
      const hasPendingDependencies = task.stack !== undefined && !haveLanded(state, task.needs);
      const step = hasPendingDependencies === isStacked ? assignStep(task) : undefined;
      if (step) return step;
    }
    return undefined;
  };
  // A new task's base would lack all queued changes. Each conflict costs a call and lengthens the merge queue.
  const canStartTask = active.filter(({ next, stack }) => next === 'merge' && !stack).length < MAX_MERGE_CANDIDATES;
  return (
    assignActiveStep(false) ??
    (canStartTask ? assignStep(findNextBacklogTask(state, active)) : undefined) ??
    assignActiveStep(true) ??
    (canStartTask && isStackingEnabled(state) ? assignStep(findStackableTask(state)) : undefined)
  );
}

function createStepOnHost(state: RunState, clock: Clock, task: Task, host: HostName): Step | undefined {
  const createExecuteStep = () =>
    createAgentStep(
      state,
      clock,
      'execute',
      task.role ?? 'executor',
      // A rebase onto the tip would make the work below a stacked task part of its own change.
      { host, refresh: (task.refresh && !task.stack) || undefined },
      task,
    );
  const createWorktreeStep = (kind: 'check' | 'poll') =>
    createStep(state, kind, { host, slot: findFreeSlot(state, task.lastSlot, host) }, task);
  switch (task.next) {
    case 'execute':
      if (!task.submission) return createExecuteStep();
      // Only the coordinator's clone has the submitted commit.
      return createStep(state, 'execute', { submission: task.submission, slot: findFreeSlot(state) }, task);
    case 'debug':
      return createAgentStep(state, clock, 'debug', 'debugger', { host }, task);
    case 'check':
      return canRunChecks(state, host) ? createWorktreeStep('check') : undefined;
    case 'review':
      return createAgentStep(state, clock, 'review', task.role ?? 'reviewer', { host }, task);
    case 'wait':
      if (task.wait?.job || findExceededBudget(state) || !clock.hasReached(task.wait?.at ?? 0)) return undefined;
      if (task.wait?.pollCount === undefined) return createExecuteStep();
      return hasExclusiveLocalJob(state) ? undefined : createWorktreeStep('poll');
    default:
      return undefined;
  }
}

function findNextBacklogTask(state: RunState, active: Task[]): Task | undefined {
  const scopedTasks = active.filter((task) => task.next !== 'blocked' && task.scopes.length > 0);
  const skippedTasks: Task[] = [];
  for (const id of state.backlog) {
    const task = getTask(state, id);
    if (!haveLanded(state, task.needs)) continue;
    if (!scopedTasks.some((other) => haveOverlappingScopes(task, other))) return task;
    if (skippedTasks.push(task) === MAX_LOOKAHEAD) break;
  }
  // An idle slot costs more than a possible conflict.
  return skippedTasks[0];
}

const haveOverlappingScopes = (a: Task, b: Task): boolean =>
  a.repo === b.repo &&
  a.scopes.some((scope) => b.scopes.some((other) => containsPath(scope, other) || containsPath(other, scope)));

const containsPath = (directory: string, path: string): boolean =>
  directory === '' || `${path}/`.startsWith(`${directory}/`);
