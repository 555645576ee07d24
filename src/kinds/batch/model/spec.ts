import * as z from 'zod';
import type { SchemaExtensions } from '../../../engine/extensions.ts';

/** The role that fixes the panel's findings, and resolves conflicts with the base or the remote. */
export const REFINER = 'refiner';

const Stage = z.object({ name: z.string(), role: z.string(), prompt: z.string() });

const Queue = z.object({
  name: z.string(),
  file: z.string(),
  share: z.number(),
  /** If true, items are processed even if their output file exists. */
  rewrite: z.boolean(),
  stages: z.array(Stage),
  output: z.string(),
  commit: z.string(),
});
export type Queue = z.infer<typeof Queue>;

export const QueueItem = z.object({
  slug: z.string(),
  queue: z.string(),
  /** The output path, relative to the repository. */
  output: z.string(),
  fields: z.record(z.string(), z.string()),
  /** The number of queue rows with this slug. An item is requeued if this exceeds the value in the graveyard. */
  listed: z.number(),
});
export type QueueItem = z.infer<typeof QueueItem>;

/** `batch.yaml`, with absolute paths and every default filled in. */
export const BatchSpec = z.object({
  file: z.string(),
  queues: z.array(Queue),
  size: z.number(),
  target: z.number().optional(),
  /** Globs of files that match an output template but do not count towards `target`. */
  targetExcept: z.array(z.string()),
  minQueue: z.number(),
  refill: z.array(z.string()),
  gate: z.object({
    commands: z.array(z.string()),
    lines: z.object({ min: z.number().optional(), max: z.number().optional() }),
    forbidden: z.array(z.string()),
  }),
  panel: z.array(z.object({ role: z.string(), prompt: z.string() })),
  refiner: z.object({ prompt: z.string(), sections: z.number(), times: z.number() }),
  finalize: z.object({ commands: z.array(z.string()), commit: z.string() }),
  /** `branch` defaults to the run's branch. */
  push: z.object({ remote: z.string(), branch: z.string().optional() }).optional(),
  /** The command-line flags, which `--resume` reapplies, and the budget that they resolved to. */
  flags: z.record(z.string(), z.unknown()),
  budgetUsd: z.number().optional(),
});
export type BatchSpec = z.infer<typeof BatchSpec>;

/** The part of `BatchSpec` that the model needs. */
export const BatchPolicy = z.object({
  stages: z.record(z.string(), z.array(Stage.omit({ prompt: true }))),
  panel: z.array(z.string()),
  refinements: z.number(),
  hasCommands: z.boolean(),
  pushes: z.boolean(),
});
export type BatchPolicy = z.infer<typeof BatchPolicy>;

export const createBatchPolicy = ({ queues, panel, refiner, gate, push }: BatchSpec): BatchPolicy => ({
  stages: Object.fromEntries(queues.map(({ name, stages }) => [name, stages.map(({ prompt, ...stage }) => stage)])),
  panel: panel.map(({ role }) => role),
  refinements: refiner.times,
  hasCommands: gate.commands.length > 0,
  pushes: push !== undefined,
});

export const StopCause = z.enum(['builds', 'target', 'signal', 'forbidden', 'barren', 'queues']);
export type StopCause = z.infer<typeof StopCause>;

/** The result of a `draw` step: the next round's items, or a stop cause. */
export const RoundSelection = z.object({
  items: z.array(
    z.object({
      id: z.string(),
      title: z.string(),
      queue: z.string(),
      /** For a deferred item: its commit, rebased onto the current result. */
      carried: z.object({ commit: z.string(), conflicted: z.boolean() }).optional(),
    }),
  ),
  /** Each queue's deficit relative to its share. */
  credits: z.record(z.string(), z.number()),
  /** `count` is compared with the target; `waiting` items are pending; `skipped` items have an existing output. */
  census: z.object({ count: z.number(), waiting: z.number(), skipped: z.number() }),
  stop: StopCause.optional(),
});
export type RoundSelection = z.infer<typeof RoundSelection>;

export const batchSchemas = {
  spec: { batch: BatchSpec.optional() },
  policy: { batch: BatchPolicy.optional() },
  outcome: {
    draw: RoundSelection.optional(),
    /** The gate found a forbidden term. */
    forbidden: z.boolean().optional(),
    /** The ids of the items whose results the step persisted. */
    filed: z.array(z.string()).optional(),
  },
  stepKinds: {
    draw: { activity: 'selectItems', label: 'item selection' },
    finalize: { activity: 'finalizeRound', label: 'finalize' },
    push: { activity: 'pushResult', label: 'push' },
  },
} as const satisfies SchemaExtensions;

declare module '../../../engine/extensions.ts' {
  interface KindSchemas {
    batch: typeof batchSchemas;
  }
}
