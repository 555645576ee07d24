import * as z from 'zod';
import { issueNumberSchema } from '../../../config/forge.ts';
import type { KindConfigs } from '../../../config/kind-config.ts';
import { readKindFile } from '../../../config/kind-file.ts';
import {
  createListSchema,
  createObjectSchema,
  isMap,
  nonEmptyStringSchema,
  optionalField,
  stringListSchema,
} from '../../../lib/schema-fields.ts';
import { MAX_TEXT_LENGTH } from '../model/schemas.ts';
import { createSettingsShape } from './settings.ts';

const MAX_HYPOTHESES = 100;

const shortTextSchema = nonEmptyStringSchema.refine(
  ({ length }) => length <= MAX_TEXT_LENGTH,
  `must be at most ${MAX_TEXT_LENGTH} characters long`,
);

const hypothesisSchema = z
  .preprocess(
    (value) => (isMap(value) ? value : { hypothesis: value }),
    createObjectSchema({
      hypothesis: shortTextSchema.describe('What to change and why it should help, in up to 2,000 characters.'),
      title: optionalField(shortTextSchema, 'Names the branch and the merge request.'),
      tags: optionalField(stringListSchema, 'Tags for the experiment log.'),
      resource: optionalField(nonEmptyStringSchema, 'Resource that measures this trial.'),
      evidence: optionalField(shortTextSchema, 'What is new, if the hypothesis repeats a pitfall.'),
    }),
  )
  .meta({ type: ['object', 'string'] });

export const trialsShape = {
  ...createSettingsShape(),
  objective: nonEmptyStringSchema.describe('What to improve.'),
  title: optionalField(nonEmptyStringSchema, "The run's title."),
  constraints: optionalField(stringListSchema, 'Rules for every agent.'),
  repo: optionalField(
    nonEmptyStringSchema,
    'Directory relative to this file, URL, or project path on the configured forge. Default: the current checkout.',
  ),
  base: optionalField(nonEmptyStringSchema, 'Ref to start from. Default: the current branch.'),
  issue_iid: optionalField(issueNumberSchema, 'Issue to report on; `--issue` overrides it. Default: a new issue.'),
  hypotheses: createListSchema(hypothesisSchema)
    .refine(({ length }) => length <= MAX_HYPOTHESES, `must be at most ${MAX_HYPOTHESES}`)
    .default([])
    .describe("Up to 100, for round 1. A string is short for `hypothesis`. Default: the planner's."),
};

export const readTrialsFile = (file: string, kinds: KindConfigs) => readKindFile(file, kinds, trialsShape);
export type TrialsFile = ReturnType<typeof readTrialsFile>;
