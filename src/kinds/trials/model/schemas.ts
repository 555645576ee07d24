// The schemas of the trials fields in the run record.

import * as z from 'zod';
import type { SchemaExtensions } from '../../../engine/extensions.ts';

/** Metrics and text are stored in events, so these limits bound the event size. */
export const MAX_METRICS = 40;
export const MAX_TEXT_LENGTH = 2000;

export const DEFAULT_REVIEWER_ROLES = ['code_reviewer', 'design_reviewer', 'results_reviewer'] as const;

const MetricDirection = z.enum(['lower', 'higher']);
export type MetricDirection = z.infer<typeof MetricDirection>;

const Metric = z.object({ name: z.string(), direction: MetricDirection });
export type Metric = z.infer<typeof Metric>;

/** An absolute value in the metric's unit, or a percentage of the baseline. */
const MetricThreshold = z.object({ value: z.number(), isPercent: z.boolean() });
export type MetricThreshold = z.infer<typeof MetricThreshold>;

/** `budget` is the allowed regression from the baseline, and requires `direction`. */
const Gate = z.object({
  metric: z.string(),
  direction: MetricDirection.optional(),
  budget: MetricThreshold.optional(),
  min: z.number().optional(),
  max: z.number().optional(),
});
export type Gate = z.infer<typeof Gate>;

const Goal = z.object({
  primary: Metric,
  secondary: z.array(Metric),
  gates: z.array(Gate),
  minGain: MetricThreshold.optional(),
});
export type Goal = z.infer<typeof Goal>;

export const Hypothesis = z.object({
  hypothesis: z.string(),
  title: z.string().optional(),
  tags: z.array(z.string()).optional(),
  resource: z.string().optional(),
  /** The justification for running a hypothesis that repeats a pitfall. */
  evidence: z.string().optional(),
  /** The pitfall that the planner reports as repeated. */
  repeats: z.string().optional(),
});
export type Hypothesis = z.infer<typeof Hypothesis>;

const TrialsPolicy = z.object({
  goal: Goal,
  rounds: z.number(),
  resources: z.array(z.string()),
  /** The roles that review each trial. */
  panel: z.array(z.string()),
  autoMerge: z.boolean(),
  /** The ratio of confirmation pairs to first-measurement runs, at least 1. */
  confirmScale: z.number().optional(),
  /** The significance level at which a missed gate rejects a trial. Unset in older records, where any miss does. */
  missAlpha: z.number().optional(),
  hypotheses: z.array(Hypothesis),
});

export const TrialsSpec = z.object({
  policy: TrialsPolicy,
  measure: z.string(),
  /** The benchmark files and the experiment log. `resume --config` cannot remove these from `protected`. */
  guarded: z.array(z.string()),
  /** Runs of `measure` for a first measurement, and pairs of runs for a confirmation. */
  runs: z.number(),
  confirmRuns: z.number(),
  issue: z.number().optional(),
});
export type TrialsSpec = z.infer<typeof TrialsSpec>;

export const TrialReviewVerdict = z.enum(['approve', 'concern', 'blocking']);
export type TrialReviewVerdict = z.infer<typeof TrialReviewVerdict>;

/** A trial, review or pitfall that the user adds to a run. */
export const Contribution = z.discriminatedUnion('type', [
  Hypothesis.partial().extend({ type: z.literal('trial') }),
  z.object({ type: z.literal('review'), stance: TrialReviewVerdict, reviewer: z.string(), note: z.string() }),
  z.object({ type: z.literal('pitfall'), text: z.string() }),
]);
export type Contribution = z.infer<typeof Contribution>;

/** Each metric's value in each run. A metric is present only if every run reported it. */
const Samples = z.record(z.string(), z.array(z.number()));
export type Samples = z.infer<typeof Samples>;

const FlaggedHypothesis = z.object({ hypothesis: z.string(), pitfall: z.string() });
export type FlaggedHypothesis = z.infer<typeof FlaggedHypothesis>;

export const TrialsOutcomeFields = z
  .object({
    proposed: z.array(Hypothesis),
    /** The number of pending hypotheses that were processed. `admitted` and `flagged` are the results. */
    screened: z.number(),
    admitted: z.array(Hypothesis.extend({ slug: z.string() })),
    flagged: z.array(FlaggedHypothesis),
    lines: z.number(),
    touched: z.array(z.string()),
    samples: Samples,
    baseline: Samples,
    stance: TrialReviewVerdict,
    /** The ids of the trials whose branches could not be published. */
    ungiven: z.array(z.string()),
  })
  .partial();
export type TrialsOutcomeFields = z.infer<typeof TrialsOutcomeFields>;

export const trialsSchemas = {
  spec: { trials: TrialsSpec.optional() },
  policy: { trials: TrialsPolicy.optional() },
  control: { contribution: Contribution.optional() },
  step: {
    /** The job whose output a `tally` reads, or the trial that a `merge_request` merges. */
    subject: z.string().optional(),
  },
  outcome: { trials: TrialsOutcomeFields.optional() },
  stepKinds: {
    plan: { activity: 'proposeHypotheses', label: 'plan' },
    screen: { activity: 'filterHypotheses', label: 'hypothesis screening' },
    tally: { activity: 'parseMeasurements', label: 'measurement parsing' },
    merge_request: { activity: 'acceptMergeRequest', label: 'merge request' },
    record: { activity: 'commitExperimentLog', label: 'experiment log update' },
  },
} as const satisfies SchemaExtensions;

declare module '../../../engine/extensions.ts' {
  interface KindSchemas {
    trials: typeof trialsSchemas;
  }
}
