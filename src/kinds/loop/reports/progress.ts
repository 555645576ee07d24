import { dirname, join } from 'node:path';
import type { RunState } from '../../../engine/state.ts';
import { formatIsoTime } from '../../../lib/text.ts';
import type { Todo } from '../model/spec.ts';
import { findTaskProgress, getRoundNumber, getTodoState, type TodoState } from '../model/state.ts';

export const getProgressPath = (todosFile: string): string => join(dirname(todosFile), 'batch-progress.json');

/** The field names are a public interface. */
export const createPendingResult = ({ name, todoId, dir }: Todo) => ({
  name,
  todo_id: todoId ?? null,
  state: 'pending' as TodoState,
  round: 0,
  task_dir: dir,
});
export type TodoResult = ReturnType<typeof createPendingResult>;

export const getTodoResult = (state: RunState, todo: Todo): TodoResult => ({
  ...createPendingResult(todo),
  state: getTodoState(state, todo.name),
  round: getRoundNumber(findTaskProgress(state, todo.name)),
});

export function createProgressReport(results: TodoResult[], now: number) {
  const lastStartedIndex = results.findLastIndex(({ state }) => state !== 'pending' && state !== 'skipped');
  const runningIndex = results.findIndex(({ state }) => state === 'running');
  return {
    total: results.length,
    current_index: runningIndex < 0 ? lastStartedIndex : runningIndex,
    updated_at: formatIsoTime(now),
    results,
  };
}
