import { setHandler } from '@temporalio/workflow';
import { countTasksByStatus, listTasks } from '../engine/progress.ts';
import type { RunState } from '../engine/state.ts';
import { computeRunStatus, computeTaskStatus, getKnownCost } from '../engine/status.ts';
import { getStatusQuery, getTasksQuery, type StatusResult, type TasksResult } from './messages.ts';

/** Answers queries from `state`, which the event loop updates in place just before it writes each event. */
export function setQueryHandlers(state: RunState): void {
  setHandler(getStatusQuery, () => getStatus(state), { description: "The run's status, task counts and cost" });
  setHandler(getTasksQuery, () => getTasks(state), { description: 'The status of each task' });
}

function getStatus(state: RunState): StatusResult {
  const { total, done, blocked, failed, cancelled } = countTasksByStatus(state);
  return {
    isPublic: true,
    status: computeRunStatus(state),
    hold: state.hold?.code,
    taskCounts: { total, done, blocked, failed, cancelled },
    costUsd: getKnownCost(state.spend),
    runningSteps: Object.keys(state.inFlight),
  };
}

function getTasks(state: RunState): TasksResult {
  const tasks = listTasks(state).map((task) => ({
    id: task.id,
    phase: task.phase,
    status: computeTaskStatus(state, task, Date.now()),
    reason: task.reason?.code,
  }));
  return { isPublic: true, tasks };
}
