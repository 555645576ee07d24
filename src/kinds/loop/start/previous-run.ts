import { existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import type { RunSpec } from '../../../engine/spec.ts';
import { InputError } from '../../../lib/errors.ts';
import { normalizeId } from '../../../lib/ids.ts';
import type { HomePaths } from '../../../platform/home/paths.ts';
import { listResumableRuns } from '../../../store/resumable.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import type { TodoInput } from '../config/todos-file.ts';
import { loopModel } from '../model/index.ts';
import type { Todo } from '../model/spec.ts';
import { getProgressPath } from '../reports/progress.ts';

/** Finds the loop that owns the directories of `todos`, or that ran them from the same `todosFile`. */
export function findPreviousLoop(home: HomePaths, todos: TodoInput[], todosFile?: string): RunRecord | undefined {
  const names = new Set(todos.map(({ name }) => name));
  const directories = new Map(
    todos.flatMap(({ name, task_dir }) => (task_dir ? [[resolveRealPath(task_dir), name] as const] : [])),
  );
  const [previousRun, other] = listResumableRuns(home, loopModel, ({ loop }) => {
    const isSameFile = todosFile && loop?.todosFile && resolveRealPath(loop.todosFile) === resolveRealPath(todosFile);
    return Boolean(
      loop?.todos.some(({ name, dir }) => directories.has(resolveRealPath(dir)) || (isSameFile && names.has(name))),
    );
  });
  if (previousRun && other)
    throw new InputError(
      `These tasks belong to two loops, ${previousRun.spec.id} and ${other.spec.id}. Continue one at a time.`,
    );
  const owner = previousRun?.spec.loop?.todos.find(
    ({ name, dir }) => (directories.get(resolveRealPath(dir)) ?? name) !== name,
  );
  if (owner)
    throw new InputError(`${owner.dir} is the task directory of ${owner.name}. Give that name, or another directory.`);
  return previousRun;
}

/** Prevents two loops from sharing a branch, and a failed loop's work from being abandoned by accident. */
export function assertNoConflictingLoop(home: HomePaths, spec: RunSpec, isExplicit: boolean): void {
  const names = new Set(spec.loop?.todos.map(({ name }) => normalizeId(name)));
  const findSharedTodo = ({ loop }: RunSpec): Todo | undefined =>
    loop?.todos.find(({ name }) => names.has(normalizeId(name)));
  const isConflicting = (otherSpec: RunSpec) =>
    otherSpec.id !== spec.id &&
    otherSpec.repos[0].source === spec.repos[0].source &&
    Boolean(findSharedTodo(otherSpec));
  const conflictingRun = listResumableRuns(home, loopModel, isConflicting).find(
    ({ state }) => !state.ended || (state.ended === 'failed' && !isExplicit),
  );
  const todo = conflictingRun && findSharedTodo(conflictingRun.spec);
  if (!todo) return;
  const restartHint = conflictingRun.state.ended ? ', or start a new loop with another --name or --id' : '';
  throw new InputError(
    `The loop ${conflictingRun.spec.id} has ${todo.name} already. Continue it with --task-dir ${todo.dir}${restartHint}`,
  );
}

/** Todo files in one directory share a progress file, so one loop's `passed` would be read as the other's. */
export function assertExclusiveProgressFile(home: HomePaths, { id, loop }: RunSpec): void {
  if (!loop?.todosFile) return;
  const directory = resolveRealPath(dirname(loop.todosFile));
  const sharesDirectory = (otherSpec: RunSpec) =>
    otherSpec.id !== id &&
    otherSpec.loop?.todosFile !== undefined &&
    resolveRealPath(dirname(otherSpec.loop.todosFile)) === directory;
  const other = listResumableRuns(home, loopModel, sharesDirectory).find(({ state }) => !state.ended);
  if (other)
    throw new InputError(
      `The loop ${other.spec.id} has not ended, and writes ${getProgressPath(loop.todosFile)}. Put this list in another directory.`,
    );
}

const resolveRealPath = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
