import { accessSync, constants, existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { findTask } from '../../../engine/selectors.ts';
import type { RunSpec } from '../../../engine/spec.ts';
import { InputError } from '../../../lib/errors.ts';
import { validateNewBranches } from '../../../platform/git/source.ts';
import type { LaunchContext } from '../../../runtime/launch/prepared-run.ts';
import { assertSameBase, resolveContinuedRepository } from '../../../runtime/launch/relocate.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { getTodoBranch } from '../model/plan.ts';
import { assertExclusiveProgressFile, assertNoConflictingLoop } from './previous-run.ts';
import type { LoopOptions, LoopRequest } from './request.ts';

/** Returns the repository of the resumed loop. Throws if `options` change its id, base or round limits. */
export async function resolveContinuedLoop(
  { sources, env }: LaunchContext,
  { spec, state }: RunRecord,
  { todos }: LoopRequest,
  options: LoopOptions,
): Promise<string> {
  const location = options.repo ?? (options.todosFile ? '.' : undefined);
  const source = await resolveContinuedRepository(sources, spec, location, 'use another todos file and task directory');
  if (options.id !== undefined && options.id !== spec.id)
    throw new InputError(`These tasks belong to the loop ${spec.id}. Leave out --id to continue it.`);
  if (options.base !== undefined) await assertSameBase(spec, source, options.base, env);
  const changed = spec.loop?.todos.find(({ name, rounds }) =>
    todos.some((todo) => todo.name === name && (todo.rounds ?? rounds) !== rounds),
  );
  if (changed && state.isAwaitingInput && !state.ended)
    throw new InputError(
      `The loop ${spec.id} has not ended, so ${changed.name} keeps its ${changed.rounds} rounds. Leave --rounds and "rounds" as they were.`,
    );
  return source;
}

/** Checks the conditions that would otherwise stop the loop after paid agent calls. */
export async function assertValidSpec(
  { home, env }: LaunchContext,
  spec: RunSpec,
  { previousRun }: LoopRequest,
  options: LoopOptions,
) {
  const [{ source, verify }] = spec.repos;
  const { todos = [], todosFile } = spec.loop ?? {};
  if (verify.length === 0 && !spec.config.roles.reviewer?.length)
    throw new InputError(
      'With the reviewer turned off and no verify command, nothing could judge a round. Add --verify.',
    );
  assertNoConflictingLoop(home, spec, previousRun !== undefined || options.id !== undefined);
  assertExclusiveProgressFile(home, spec);
  for (const dir of [...todos.map((todo) => todo.dir), ...(todosFile ? [dirname(todosFile)] : [])]) assertWritable(dir);

  const unfinishedTodos = todos.filter(
    ({ name }) => !previousRun || findTask(previousRun.state, name)?.next !== 'done',
  );
  const error = await validateNewBranches(
    source,
    unfinishedTodos.map(({ name }) => getTodoBranch(name)),
    env,
    'name',
  );
  if (error) throw new InputError(error);
}

function assertWritable(dir: string): void {
  let nearest = dir;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    accessSync(`${nearest}/`, constants.W_OK);
  } catch {
    throw new InputError(`Cannot write to ${dir}: ${nearest} is not a writable directory.`);
  }
}
