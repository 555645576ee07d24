import { resolve } from 'node:path';
import * as z from 'zod';
import { readSource } from '../../../config/text-file.ts';
import { createIntegerRangeSchema } from '../../../config/values.ts';
import { createValidationError, parseAs } from '../../../config/yaml.ts';
import { normalizeId } from '../../../lib/ids.ts';
import {
  commandListSchema,
  createEnumSchema,
  createListSchema,
  createObjectSchema,
  idSchema,
  nonEmptyStringSchema,
  optionalField,
  quoteValue,
  trimmedStringSchema,
} from '../../../lib/schema-fields.ts';
import { TODO_TYPES } from '../model/spec.ts';

const MAX_TODOS = 500;
const MAX_ROUNDS = 100;

export const todoShape = {
  name: idSchema.describe('Names the task and its branch, `codex/<name>`.'),
  type: createEnumSchema(TODO_TYPES).default('backend').describe('What the prompts emphasise.'),
  requirement: nonEmptyStringSchema
    .refine((text) => text.length <= 400_000, 'is over the limit of 400,000 characters')
    .describe('What to implement, in up to 400,000 characters.'),
  todo_id: optionalField(
    z.union([z.number(), trimmedStringSchema], 'must be text or a number'),
    'Your own id, repeated in the progress files.',
  ),
  task_dir: optionalField(
    trimmedStringSchema,
    'Task directory, relative to the current directory. Default: in the run record.',
  ),
  rounds: optionalField(createIntegerRangeSchema(1, MAX_ROUNDS), 'Maximum rounds. Default: `--rounds`.'),
};
export type TodoInput = z.infer<z.ZodObject<typeof todoShape>>;

export const todosFileSchema = createObjectSchema({
  verify: optionalField(commandListSchema, 'Checks for every task. `--verify` overrides them.'),
  todos: createListSchema(createObjectSchema(todoShape))
    .refine((todos) => todos.length > 0, 'must list at least one task')
    .refine((todos) => todos.length <= MAX_TODOS, `holds more than the limit of ${MAX_TODOS} tasks; split the file`)
    .describe('Up to 500 tasks, which run in order.'),
});

/** Reads JSON or YAML. A relative `task_dir` is resolved against the working directory, like `--task-dir`. */
export function readTodosFile(file: string): z.infer<typeof todosFileSchema> {
  const source = readSource(file, 4);
  const { verify, todos: inputs } = parseAs(todosFileSchema, source);
  const todos = inputs.map((todo) => ({ ...todo, task_dir: todo.task_dir ? resolve(todo.task_dir) : undefined }));
  for (const key of ['name', 'task_dir'] as const) {
    const values = todos.map((todo) => todo[key] && normalizeId(todo[key]));
    const index = values.findIndex((value, valueIndex) => value && values.indexOf(value) < valueIndex);
    if (index >= 0)
      throw createValidationError(source, [
        { path: ['todos', index, key], message: `${quoteValue(todos[index]?.[key])} is used twice` },
      ]);
  }
  return { verify, todos };
}
