// Measurement and ranking settings, from a trials file or from `trials:` in the configuration.

import * as z from 'zod';
import type { KindConfig } from '../../../config/kind-config.ts';
import { createCountSchema, createIntegerRangeSchema, toggleSchema } from '../../../config/values.ts';
import {
  createEnumSchema,
  createListSchema,
  createNumberSchema,
  createObjectSchema,
  createRecordSchema,
  idSchema,
  isMap,
  nonEmptyStringSchema,
  optionalField,
  quoteValue,
  stringListSchema,
  trimmedStringSchema,
} from '../../../lib/schema-fields.ts';
import { METRIC_NAME, parseAmount } from '../model/metrics.ts';
import { DIRECTIONS } from '../model/steer.ts';

export const DEFAULT_TRIALS_SETTINGS = { runs: 3, confirm_runs: 10, rounds: 1, auto_merge: false };

export const trialsSection = {
  createSchema: () => createObjectSchema(createSettingsShape()),
  isPrivileged: ([key], value) =>
    key === 'resource' || (key === 'auto_merge' && toggleSchema.safeParse(value).data !== false),
  frozenReason: 'trials must stay comparable. `steer` changes the goal, and --parallel the number at once',
} satisfies KindConfig['section'];

export type TrialsSettings = z.infer<ReturnType<typeof trialsSection.createSchema>>;

/** A function, so that a command which reads no configuration builds no schema. */
export function createSettingsShape() {
  const numberSchema = createNumberSchema('a number', () => true);

  const direction = createEnumSchema(Object.keys(DIRECTIONS)).transform((word) => DIRECTIONS[word] ?? 'lower');

  const name = nonEmptyStringSchema.refine(
    (text) => METRIC_NAME.test(text),
    'must be a letter, then up to 63 letters, digits or any of _ . / @ -',
  );

  const metric = z.preprocess(
    (value) => (isMap(value) ? value : { name: value }),
    createObjectSchema({
      name: name.describe('Key in the output of `measure`.'),
      direction: optionalField(direction, 'Required: which way is better.'),
    }).transform(({ name, direction }, context) => {
      if (!direction) context.addIssue(`needs its direction: { name: ${name}, direction: lower }, or higher`);
      return { name, direction: direction ?? 'lower' };
    }),
  );

  const amountSchema = trimmedStringSchema.transform((text, context) => {
    const parsed = parseAmount(text);
    if (!parsed)
      context.addIssue(
        `must be a number of 0 or more, or a share of the baseline such as 0.1%, not ${quoteValue(text)}`,
      );
    return parsed ?? z.NEVER;
  });

  const gate = createObjectSchema({
    direction: optionalField(direction, 'Which way is better. `budget` needs it, unless the metric is ranked.'),
    budget: optionalField(amountSchema, "Allowed regression from the baseline: in the metric's unit, or with `%`."),
    min: optionalField(numberSchema, 'Lower bound.'),
    max: optionalField(numberSchema, 'Upper bound.'),
  })
    .refine(({ budget, min, max }) => (budget ?? min ?? max) !== undefined, 'needs a "budget", a "min" or a "max"')
    .refine(({ min = -Infinity, max = Infinity }) => min <= max, 'has a "min" above its "max"');

  return {
    measure: optionalField(
      nonEmptyStringSchema,
      'Required, in the trials file or the configuration: shell command that prints the metrics.',
    ),
    resource: optionalField(
      createListSchema(nonEmptyStringSchema).refine((names) => names.length > 0, 'must name a resource'),
      'Resources that run `measure`, assigned round-robin. Default: `local`.',
    ),
    protected: optionalField(
      stringListSchema,
      'Benchmark files, helpers and data. A trial that changes one is rejected. Default: from `measure`.',
    ),
    primary_metric: optionalField(metric, 'Required, like `measure`: the metric that ranks trials.'),
    secondary_metrics: optionalField(createListSchema(metric), 'Metrics that break ties.'),
    gates: optionalField(createRecordSchema(gate), 'Limits that a trial must meet, by metric.'),
    min_gain: optionalField(
      amountSchema,
      'Minimum gain in the primary metric: in its unit, or with `%`. Default: any gain.',
    ),
    runs: optionalField(
      createIntegerRangeSchema(1, 100),
      'Samples in a first measurement.',
      DEFAULT_TRIALS_SETTINGS.runs,
    ),
    // With fewer than 5 pairs, a coarse timer can give the same gain in every pair by chance.
    confirm_runs: optionalField(
      createIntegerRangeSchema(5, 100),
      'Pairs of samples in a confirmation.',
      DEFAULT_TRIALS_SETTINGS.confirm_runs,
    ),
    max_parallel_trials: optionalField(
      createCountSchema(1),
      "Concurrent trials, and the planner's hypotheses in each round. Default: the file's `parallel`, or 3.",
    ),
    rounds: optionalField(
      createIntegerRangeSchema(1, 100),
      'Maximum rounds. The run ends sooner if the planner proposes nothing.',
      DEFAULT_TRIALS_SETTINGS.rounds,
    ),
    reviewers: optionalField(
      createListSchema(idSchema),
      'The panel; `[]` for none. Default: `code_reviewer`, `design_reviewer` and `results_reviewer`.',
    ),
    auto_merge: optionalField(
      toggleSchema,
      "Merges a winner's merge request without `accept`.",
      DEFAULT_TRIALS_SETTINGS.auto_merge,
    ),
  };
}
