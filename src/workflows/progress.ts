import { setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { RunModel } from '../engine/model.ts';
import { STATE_ATTRIBUTE, type WorkflowInput } from '../engine/protocol.ts';
import type { RunState } from '../engine/state.ts';
import { computeRunStatus } from '../engine/status.ts';
import { formatCurrentDetails } from './summaries.ts';

const STATE_KEY = { name: STATE_ATTRIBUTE, type: 'KEYWORD' } as const;

/** Formatting the details takes time linear in the task count, so it is throttled in larger runs. */
const MAX_UNTHROTTLED_TASK_COUNT = 200;
const MIN_INTERVAL_MS_PER_TASK = 1;

/** Returns a function that updates the search attribute and the current details. Call it after `state` changes. */
export function createProgressReporter(
  model: RunModel,
  { run, searchable }: WorkflowInput,
  state: RunState,
): () => void {
  let reportedAt = 0;
  return () => {
    const status = computeRunStatus(state);
    if (searchable && workflowInfo().typedSearchAttributes.get(STATE_KEY) !== status) {
      upsertSearchAttributes([{ key: STATE_KEY, value: status }]);
    }

    const taskCount = state.phases.reduce((count, phase) => count + phase.tasks.length, 0);
    const isDue =
      taskCount <= MAX_UNTHROTTLED_TASK_COUNT || Date.now() - reportedAt > taskCount * MIN_INTERVAL_MS_PER_TASK;
    if (status === 'running' && !isDue) return;
    reportedAt = Date.now();
    setCurrentDetails(formatCurrentDetails(model, run, state));
  };
}
