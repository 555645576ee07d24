import { findTask } from '../../../engine/selectors.ts';
import { InputError } from '../../../lib/errors.ts';
import type { RunPaths } from '../../../platform/home/paths.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { readTaskDirectory } from '../config/task-directory.ts';
import type { TodoInput } from '../config/todos-file.ts';
import { LOOP_PHASE } from '../model/plan.ts';
import type { Todo } from '../model/spec.ts';
import { renderPrdPage } from '../reports/pages.ts';

const DEFAULT_ROUNDS = 3;

/** Resolves the task directory, and includes its `prd.md` unless that was generated. */
export function resolveTodo(input: TodoInput, paths: RunPaths, previousRun: RunRecord | undefined): Todo {
  const { name, type, requirement, rounds = DEFAULT_ROUNDS } = input;
  const previousTodo = previousRun?.spec.loop?.todos.find((todo) => todo.name === name);
  const task = previousRun && findTask(previousRun.state, name);
  if (task?.next === 'done' && (previousTodo?.requirement ?? previousRun?.getPlanTask(task).goal) !== requirement)
    throw new InputError(`${name} has passed already, with another requirement. Give the new one another name.`);

  const dir = input.task_dir ?? previousTodo?.dir ?? paths.task({ id: name, phase: LOOP_PHASE });
  const contents = readTaskDirectory(dir);
  const isGeneratedPrd = [input, previousTodo].some((todo) => todo && renderPrdPage(todo).trim() === contents.prd);
  return {
    name,
    type,
    requirement,
    rounds,
    dir,
    todoId: input.todo_id,
    roundsBefore: contents.rounds,
    prd: isGeneratedPrd ? undefined : contents.prd,
  };
}
