import { existsSync, realpathSync } from 'node:fs';
import { parse, resolve } from 'node:path';
import * as z from 'zod';
import type { KindConfigs } from '../../../config/kind-config.ts';
import { assertNoUnusedRoles, readKindFile } from '../../../config/kind-file.ts';
import type { RoleLayer } from '../../../config/role-schema.ts';
import type { RoleInheritance } from '../../../config/roles.ts';
import { createCountSchema, createIntegerRangeSchema, toggleSchema } from '../../../config/values.ts';
import { createValidationError } from '../../../config/yaml.ts';
import {
  commandListSchema,
  createListSchema,
  createNumberSchema,
  createObjectSchema,
  idSchema,
  nonEmptyStringSchema,
  optionalField,
  stringListSchema,
  trimmedStringSchema,
} from '../../../lib/schema-fields.ts';
import { type BatchSpec, type Queue, REFINER } from '../model/spec.ts';
import { normalizeFieldName } from '../model/template.ts';
import { validateBatchSpec } from './validation.ts';

const MAX_ROUND_SIZE = 500;

/** Accepts either `schema` or a bare `value`, which is shorthand for `{ [key]: value }`. */
const createShorthandSchema = <T>(key: string, schema: z.ZodType<T>, value: z.ZodType = z.string()) =>
  z.union([value.transform((input): unknown => ({ [key]: input })).pipe(schema), schema]);

export const roundSizeSchema = createIntegerRangeSchema(1, MAX_ROUND_SIZE);

const stageSchema = createObjectSchema({
  role: idSchema.describe('Role that runs the stage. It inherits from `executor`.'),
  name: optionalField(idSchema, 'Needed when one role has two stages. Default: `role`.'),
  prompt: nonEmptyStringSchema.describe('Prompt template.'),
});

/** The top-level keys that a queue can override. */
const queueOverrideShape = {
  stages: optionalField(
    createListSchema(stageSchema),
    'Agent calls for each item, in order. Required at the top level or in each queue.',
  ),
  output: optionalField(
    nonEmptyStringSchema,
    "Path template of an item's output. Required at the top level or in each queue.",
  ),
  commit: optionalField(
    nonEmptyStringSchema,
    'Commit message template. Default: `Add {{slug}}` or `Rewrite {{slug}}`.',
  ),
};

const queueSchema = createObjectSchema({
  file: nonEmptyStringSchema.describe('JSON Lines or CSV file, relative to the batch file.'),
  name: optionalField(
    idSchema,
    "Identifies the queue: under a new name, its rewrites run again. Default: the file's name.",
  ),
  rewrite: toggleSchema.default(false).describe('Also processes items whose output exists.'),
  share: createNumberSchema('a number above 0', (share) => share > 0)
    .default(1)
    .describe("The queue's weight in each round."),
  ...queueOverrideShape,
});

const gateSchema = createObjectSchema({
  commands: commandListSchema.default([]).describe('Shell commands that must exit 0, after `verify`.'),
  lines: createObjectSchema({
    min: optionalField(createCountSchema(0), 'Minimum.'),
    max: optionalField(createCountSchema(1), 'Maximum.'),
  })
    .default({})
    .describe("Bounds of the output's line count."),
  forbidden: stringListSchema
    .default([])
    .describe('Terms that must not be in the output, added lines, file names or commit message.'),
});

const panelMemberSchema = createObjectSchema({
  role: idSchema.describe('Role that votes. It inherits from `reviewer`.'),
  prompt: trimmedStringSchema.default('').describe('Prompt template.'),
});

const refinerSchema = createObjectSchema({
  prompt: trimmedStringSchema.default('').describe('Prompt template.'),
  sections: createCountSchema(1).default(2).describe('Markdown sections, or diff hunks, that one fix may change.'),
  times: createCountSchema(0).default(2).describe('Fixes for each item.'),
});

const finalizeSchema = createObjectSchema({
  commands: commandListSchema.default([]).describe('Shell commands. What they write is committed.'),
  commit: nonEmptyStringSchema
    .default('Finalize round {{round}}')
    .describe('Commit message. May use `{{round}}`, `{{landed}}` and `{{graveyard}}`.'),
});

const pushSchema = createObjectSchema({
  remote: nonEmptyStringSchema.describe('Name or URL of the remote.'),
  branch: optionalField(nonEmptyStringSchema, 'Branch to push to. Default: `codearmy/<id>`.'),
});

export const batchShape = {
  title: optionalField(
    nonEmptyStringSchema,
    "The run's title, from which its id is derived. Default: from the file's name.",
  ),
  goal: optionalField(nonEmptyStringSchema, 'Text that every role receives.'),
  queues: createListSchema(createShorthandSchema('file', queueSchema))
    .default([])
    .describe('At least one. A string is short for `file`.'),
  ...queueOverrideShape,
  size: roundSizeSchema.default(20).describe('Items in a round. `--size` overrides it.'),
  target: optionalField(createCountSchema(1), 'Stops the batch at this count of outputs.'),
  target_except: stringListSchema.default([]).describe('Globs of files that do not count towards `target`.'),
  min_queue: createCountSchema(0)
    .default(8)
    .describe('Stops the batch when fewer items remain. `0` drains the queues.'),
  refill: commandListSchema
    .default([])
    .describe("Shell commands that add items. They run in the batch file's directory."),
  gate: gateSchema.prefault({}).describe('Conditions that each item must meet.'),
  panel: createListSchema(createShorthandSchema('role', panelMemberSchema))
    .default([])
    .describe('Reviewers of each item. A string is short for `role`.'),
  refiner: refinerSchema.prefault({}).describe('Fixes items that the panel did not pass.'),
  finalize: createShorthandSchema('commands', finalizeSchema, commandListSchema)
    .prefault({})
    .describe('Runs at the end of each round. A list is short for `commands`.'),
  push: optionalField(
    createShorthandSchema('remote', pushSchema),
    'Pushes the result after each round. A string is short for `remote`.',
  ),
};

export function readBatchFile(file: string, kinds: KindConfigs) {
  const { kindFields, layer, directory } = readKindFile(file, kinds, batchShape);
  const {
    title,
    goal,
    queues,
    stages,
    output,
    commit,
    min_queue: minQueue,
    target_except: targetExcept,
    ...rest
  } = kindFields;
  const resolveQueue = (input: (typeof queues)[number]): Queue => {
    const path = resolve(directory, input.file);
    return {
      name: input.name ?? parse(path).name,
      share: input.share,
      rewrite: input.rewrite,
      // Resolves symlinks, so that two paths to one file identify one queue.
      file: existsSync(path) ? realpathSync(path) : path,
      stages: (input.stages ?? stages ?? []).map((stage) => ({
        ...stage,
        name: normalizeFieldName(stage.name ?? stage.role),
      })),
      output: (input.output ?? output ?? '').replace(/^\.\//, ''),
      commit: input.commit ?? commit ?? `${input.rewrite ? 'Rewrite' : 'Add'} {{slug}}`,
    };
  };
  const batch: BatchSpec = {
    ...rest,
    file: resolve(file),
    minQueue,
    targetExcept,
    queues: queues.map(resolveQueue),
    flags: {},
  };
  const errors = validateBatchSpec(batch, queues);
  if (errors.length > 0) throw createValidationError(layer.source, errors);
  const roleInheritance = getRoleInheritance(batch);
  assertNoUnusedRoles(layer, { ...roleInheritance, reviewer: 'reviewer' });
  // The refiner defaults to the agent of the first queue's last stage.
  const { instructions, ...author } = (layer.roles?.[batch.queues[0]?.stages.at(-1)?.role ?? ''] as RoleLayer) ?? {};
  layer.roles = { [REFINER]: author, ...layer.roles };
  return { batch, layer, roleInheritance, title, goal };
}

/** Stage roles and the refiner inherit from `executor`, and panel roles from `reviewer`. */
const getRoleInheritance = ({ queues, panel }: BatchSpec): RoleInheritance =>
  Object.fromEntries([
    ...queues.flatMap(({ stages }) => stages.map(({ role }) => [role, 'executor'])),
    ...panel.map(({ role }) => [role, 'reviewer']),
    [REFINER, 'executor'],
  ]);
