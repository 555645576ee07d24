import { resolve } from 'node:path';
import * as z from 'zod';
import { AgentSpec } from '../../../engine/spec.ts';
import { InputError } from '../../../lib/errors.ts';
import { omitUndefined } from '../../../lib/omit-undefined.ts';
import { createEnumSchema, listValidationIssues } from '../../../lib/schema-fields.ts';
import type { LaunchContext } from '../../../runtime/launch/prepared-run.ts';
import { assertNonEmptyOptions, StartInput } from '../../../runtime/launch/run-spec.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { readTaskDirectory } from '../config/task-directory.ts';
import { readTodosFile, type TodoInput, todoShape } from '../config/todos-file.ts';
import { LoopFlags, type Todo } from '../model/spec.ts';
import { findPreviousLoop } from './previous-run.ts';

export const LoopOptions = StartInput.extend({
  ...LoopFlags.shape,
  name: z.string(),
  type: z.string(),
  requirement: z.string(),
  rounds: z.number(),
  approval: z.string(),
  taskDir: z.string(),
  todosFile: z.string(),
  continueOnFailure: z.boolean(),
  repo: z.string(),
}).partial();
export type LoopOptions = z.infer<typeof LoopOptions>;

/** The command-line options, with omitted values taken from `previousRun`. */
export interface LoopRequest {
  todos: TodoInput[];
  todosFile?: string;
  continueOnFailure: boolean;
  flags: LoopFlags;
  previousRun?: RunRecord;
}

const ChoiceFlags = z
  .object({
    agent: createEnumSchema(AgentSpec.shape.agent.options),
    sandbox: createEnumSchema(['read-only', 'workspace-write', 'danger-full-access']),
    approval: z.literal('never', 'can only be never, since nobody is there to ask'),
    rounds: todoShape.rounds,
  })
  .partial();

export function readLoopRequest(context: LaunchContext, options: LoopOptions): LoopRequest {
  assertNonEmptyOptions(options, ['name', 'requirement', 'model', 'taskDir', 'todosFile', 'verify', 'config']);
  const config = options.config && resolve(context.resolvePath(options.config));
  const input = LoopFlags.parse({ ...options, ...parseFlags(ChoiceFlags, options), config });
  const { todos, verify, todosFile, previousRun } = options.todosFile
    ? readTodosFromFile(context, options)
    : readTodosFromFlags(context, options);
  const previous = previousRun?.spec.loop;
  return {
    todos,
    todosFile,
    previousRun,
    continueOnFailure: options.continueOnFailure ?? (!options.todosFile && previous?.continueOnFailure === true),
    flags: {
      ...previous?.flags,
      // A model name is specific to one CLI.
      ...(input.agent && input.agent !== previous?.flags.agent && { model: undefined }),
      ...omitUndefined({ ...input, verify: input.verify ?? (verify?.length ? verify : undefined) }),
    },
  };
}

type TodoList = Pick<LoopRequest, 'todos' | 'todosFile' | 'previousRun'> & { verify?: string[] };

function readTodosFromFile({ home, resolvePath }: LaunchContext, options: LoopOptions): TodoList {
  if ([options.name, options.type, options.requirement, options.taskDir].some(Boolean))
    throw new InputError(
      '--todos-file describes each task, so leave out --name, --type, --requirement and --task-dir.',
    );
  const todosFile = resolve(resolvePath(options.todosFile ?? ''));
  const { todos, verify } = readTodosFile(todosFile);
  const withRounds = todos.map((todo) => ({ ...todo, rounds: todo.rounds ?? options.rounds }));
  return { todos: withRounds, verify, todosFile, previousRun: findPreviousLoop(home, todos, todosFile) };
}

/** If the task directory belongs to a todo list, the whole list is resumed. */
function readTodosFromFlags({ home, resolvePath }: LaunchContext, options: LoopOptions): TodoList {
  const dir = options.taskDir && resolve(resolvePath(options.taskDir));
  const { task, prd } = dir ? readTaskDirectory(dir) : { task: {} as Record<string, unknown>, prd: undefined };
  const { name = task.name, type = task.type, requirement = task.requirement ?? prd, rounds } = options;
  if (dir && !name && !requirement)
    throw new InputError(`${dir} holds no task to continue. Check the path, or give --name and --requirement.`);
  if (!name || !requirement)
    throw new InputError(
      'Say what you want done: codearmy loop --name NAME --type TYPE --requirement "…", or --todos-file FILE',
    );
  const todo = parseFlags(z.object(todoShape), { name, type, requirement, rounds, task_dir: dir });
  const previousRun = findPreviousLoop(home, [todo]);
  const { todos = [], todosFile } = previousRun?.spec.loop ?? {};
  // If prd.md supplied the requirement, an edited prd.md updates it.
  const previous = todos.find((entry) => entry.name === todo.name);
  if (prd && !options.requirement && previous?.prd === todo.requirement) todo.requirement = prd;
  const mergedTodos = todos
    .map(toTodoInput)
    .map((entry) => (entry.name === todo.name ? { ...entry, ...omitUndefined(todo) } : entry));
  return { todos: previousRun ? mergedTodos : [todo], todosFile, previousRun };
}

const toTodoInput = ({ name, type, requirement, rounds, todoId, dir }: Todo): TodoInput => ({
  name,
  type,
  requirement,
  rounds,
  todo_id: todoId,
  task_dir: dir,
});

function parseFlags<T>(schema: z.ZodType<T>, flags: object): T {
  const { data, error } = schema.safeParse(flags);
  if (!error) return data;
  throw new InputError(
    listValidationIssues(error)
      .map(({ path, message }) => `--${path[0]} ${message}.`)
      .join('\n'),
  );
}
