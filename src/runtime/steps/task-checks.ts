// Selects the tasks whose own `verify` commands must hold on a tree.
import { listRevertedIds } from '../../engine/reducers/feedback.ts';
import type { Task } from '../../engine/task.ts';
import type { RunRecord } from '../../store/run-record.ts';

export const listLandedTasks = ({ state }: RunRecord, repo: string): Task[] =>
  Object.values(state.tasks).filter((task) => task.next === 'done' && task.kind === 'code' && task.repo === repo);

/** Those of `tasks` that have commands and that none of `tasks` supersedes or reverts. */
export function selectCheckedTasks(record: RunRecord, tasks: Task[]): Task[] {
  const revertedIds = listRevertedIds(tasks);
  const remainingTasks = tasks.filter(({ id }) => !revertedIds.has(id));
  const supersededIds = new Set(remainingTasks.flatMap((task) => record.getPlanTask(task).supersedes ?? []));
  return remainingTasks.filter((task) => task.hasOwnChecks && !supersededIds.has(task.id));
}

/** The tasks whose commands must hold once `tasks` have landed in `repo`. */
export const selectRegressionTasks = (record: RunRecord, repo: string, tasks: Task[]): Task[] =>
  selectCheckedTasks(record, [...listLandedTasks(record, repo), ...tasks]);
