import * as z from 'zod';
import {
  commandListSchema,
  createEnumSchema,
  createListSchema,
  createNumberSchema,
  createObjectSchema,
  idSchema,
  isContainedPath,
  isMap,
  nonEmptyStringSchema,
  optionalField,
  quoteValue,
  stringListSchema,
  trimmedStringSchema,
} from '../../../lib/schema-fields.ts';

const MAX_TITLE_LENGTH = 1000;

/** Validates each field independently. `parsePlan` validates the constraints between fields. */
export function createDraftSchema(author: 'user' | 'planner') {
  const unknownKeys = author === 'user' ? 'refuse' : 'ignore';
  const tasks = createSparseListSchema(createObjectSchema(taskShape, unknownKeys));
  const phase = createObjectSchema(
    {
      id: optionalField(idSchema, 'Unique in the plan. Default: `P01`, `P02`, … by position.'),
      tasks: tasks.describe('A phase without tasks is dropped.'),
      title: optionalField(titleSchema, 'One line. Default: `Phase 1`, `Phase 2`, … by position.'),
      goal: optionalField(trimmedStringSchema, 'What the phase achieves. Default: `title`.'),
    },
    unknownKeys,
  );
  const term = createObjectSchema(
    { term: nonEmptyStringSchema, definition: trimmedStringSchema.default('') },
    unknownKeys,
  );
  return createObjectSchema(
    {
      phases: createSparseListSchema(phase).describe('Phases, which run in order. Give either `phases` or `tasks`.'),
      tasks: tasks.describe('The tasks of a single phase, `P01`.'),
      acceptance: stringListSchema.default([]).describe('Acceptance criteria of the whole objective.'),
      risks: stringListSchema.default([]).describe('Known risks. Executors are told of them.'),
      design_notes: optionalField(stringListSchema, 'Short facts about the repository and the design, for every role.'),
      glossary: z
        .preprocess(normalizeGlossary, createListSchema(term))
        .meta({ orOne: undefined, type: ['array', 'object', 'string'], items: {} })
        .default([])
        .describe('Terms for every role: a map, a list of `{term, definition}`, or lines of `term: definition`.'),
    },
    unknownKeys,
  );
}

export type Draft = z.infer<ReturnType<typeof createDraftSchema>>;
export type DraftTask = NonNullable<Draft['tasks'][number]>;

/** Includes `supersedes`, so that the `verify` commands of superseded tasks still pass when they land. */
export const listPrerequisites = ({ depends_on, supersedes = [] }: DraftTask): string[] => [
  ...new Set([...depends_on, ...supersedes]),
];

/** Keeps null items, so that the index in an error path matches the source. */
function createSparseListSchema<T>(item: z.ZodType<T>) {
  return z
    .preprocess(
      (value) => (isMap(value) ? [value] : value),
      z.array(item.nullable(), 'must be a list').meta({ orOne: true }),
    )
    .default([]);
}

const titleSchema = trimmedStringSchema
  .refine((value) => value.length <= MAX_TITLE_LENGTH, 'must be at most 1,000 characters long; put the rest in goal')
  .transform((value) => value.split(/\s+/).join(' '));

const artifactSchema = nonEmptyStringSchema
  .transform((path) => path.replace(/^(\.\/)?(results\/)?/, ''))
  .superRefine((path, context) => {
    if (path === '' || !isContainedPath(path)) context.addIssue(`${quoteValue(path)} must be a path inside results/`);
  });

const taskShape = {
  id: idSchema.describe('Unique in the run.'),
  title: titleSchema.refine((value) => value !== '', 'must not be empty').describe('One line.'),
  goal: optionalField(trimmedStringSchema, 'What to achieve, in full. Default: `title`.'),
  acceptance: stringListSchema.default([]).describe('Criteria for the reviewer.'),
  files: stringListSchema
    .default([])
    .describe('Globs of the expected scope. The reviewer is told of changes outside it.'),
  artifacts: createListSchema(artifactSchema)
    .default([])
    .describe("Files required in the task's `results/` directory."),
  depends_on: stringListSchema
    .transform((ids) => [...new Set(ids)])
    .default([])
    .describe('Ids of tasks in this phase or an earlier one, or that have landed.'),
  verify: commandListSchema.default([]).describe('Additional checks. They must still pass on the final result.'),
  supersedes: optionalField(
    stringListSchema,
    'Ids of tasks whose `verify` ends when this one lands. Implies `depends_on`.',
  ),
  repo: optionalField(trimmedStringSchema, 'Required when the run has several repositories.'),
  kind: createEnumSchema(['code', 'research'])
    .default('code')
    .describe('`research` writes to `results/` and changes no code.'),
  role: optionalField(
    nonEmptyStringSchema,
    'A key under `roles`, whose agent and model do the task. Default: `executor`.',
  ),
  estimate_minutes: optionalField(
    createNumberSchema('a number of minutes', (minutes) => minutes >= 0),
    'Expected duration, used for scheduling.',
  ),
};

function normalizeGlossary(glossary: unknown): unknown[] {
  return [glossary].flat().flatMap((entry) => {
    if (typeof entry === 'string') return entry.split('\n').flatMap(parseGlossaryLine);
    if (!isMap(entry) || 'term' in entry) return [entry];
    return Object.entries(entry).map(([term, definition]) => ({ term, definition }));
  });
}

function parseGlossaryLine(line: string) {
  const entry = line.trim().replace(/^[-*] +/, '');
  const separator = /:\s|：| [-–—=] /.exec(entry);
  if (!separator) return entry ? [{ term: entry }] : [];
  return [{ term: entry.slice(0, separator.index), definition: entry.slice(separator.index + separator[0].length) }];
}
