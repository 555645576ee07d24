import { decrementAttemptCount } from '../../../engine/reducers/interruption.ts';
import { holdRun, TASK_COUNT_THRESHOLD } from '../../../engine/reducers/provider-errors.ts';
import { transitionTask } from '../../../engine/reducers/task.ts';
import { getTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { DeferredFailure, Task } from '../../../engine/task.ts';
import { findTaskProgress, listTodoNames } from './state.ts';

/** A loop runs one task at a time, so repetition on that task is the only evidence. */
export function applyProviderError(state: RunState, task: Task, failure: DeferredFailure): boolean {
  if (failure.step.agent.name === 'command') return requeueLoopTasks(state, task, failure);
  decrementAttemptCount(task, failure.step);
  task.invalidResultCount += 1;
  if (task.invalidResultCount >= TASK_COUNT_THRESHOLD) {
    task.invalidResultCount = 0;
    holdRun(state, [task], failure);
  }
  return true;
}

/** A `command` agent can legitimately fail every round of one task, so several consecutive tasks must fail. */
function requeueLoopTasks(state: RunState, task: Task, failure: DeferredFailure): boolean {
  const { signature, step } = failure;
  const ids = listTodoNames(state);
  const previousTasks = ids
    .slice(0, ids.indexOf(task.id))
    .slice(1 - TASK_COUNT_THRESHOLD)
    .map((id) => getTask(state, id))
    .filter(({ next, providerError }) => next === 'failed' && providerError?.signature === signature);
  task.providerError = { signature };
  if (previousTasks.length + 1 < TASK_COUNT_THRESHOLD) return false;
  decrementAttemptCount(task, step);
  for (const previousTask of previousTasks) {
    const progress = findTaskProgress(state, previousTask.id);
    const todo = state.policy.loop?.todos.find(({ name }) => name === previousTask.id);
    if (progress && todo) progress.lastRound += todo.rounds;
    transitionTask(previousTask, 'execute', { attempts: {}, refresh: previousTask.commit !== undefined });
  }
  holdRun(state, [...previousTasks, task], failure);
  return true;
}
