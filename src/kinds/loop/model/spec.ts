import * as z from 'zod';
import type { SchemaExtensions } from '../../../engine/extensions.ts';

export const TODO_TYPES = ['backend', 'frontend', 'fullstack', 'test', 'docs'] as const;

/** One task of a loop. Its name is the task's id. */
export const Todo = z.object({
  name: z.string(),
  type: z.enum(TODO_TYPES),
  requirement: z.string(),
  todoId: z.union([z.string(), z.number()]).optional(),
  rounds: z.number(),
  /** The task directory. */
  dir: z.string(),
  /** The number of rounds in `dir` when the loop was started or resumed. */
  roundsBefore: z.number(),
  /** The contents of `prd.md`, if the user wrote it. */
  prd: z.string().optional(),
});
export type Todo = z.infer<typeof Todo>;

/** The flags that a resumed loop reuses unless they are passed again. */
export const LoopFlags = z
  .object({
    agent: z.string(),
    model: z.string(),
    sandbox: z.string(),
    search: z.boolean(),
    verify: z.array(z.string()),
    config: z.string(),
  })
  .partial();
export type LoopFlags = z.infer<typeof LoopFlags>;

export const LoopSpec = z.object({
  todos: z.array(Todo),
  todosFile: z.string().optional(),
  continueOnFailure: z.boolean(),
  flags: LoopFlags,
  /** The key of the stored plan. Set once the loop has been resumed. */
  plan: z.string().optional(),
});
export type LoopSpec = z.infer<typeof LoopSpec>;

export const LoopPolicy = z.object({
  todos: z.array(Todo.pick({ name: true, rounds: true, roundsBefore: true }).extend({ title: z.string() })),
  ...LoopSpec.pick({ continueOnFailure: true, plan: true }).shape,
});
export type LoopPolicy = z.infer<typeof LoopPolicy>;

const LoopOutcomeFields = z
  .object({
    /** Whether the files differ from those at the start of the round. */
    changed: z.boolean(),
    /** The implementer reported its work as finished. */
    claimed: z.boolean(),
    /** The command that failed, and whether it is part of the setup. */
    command: z.string(),
    isSetup: z.boolean(),
    /** The tasks whose branches were published to the user's repository. */
    published: z.array(z.string()),
  })
  .partial();

export const loopSchemas = {
  spec: { loop: LoopSpec.optional() },
  policy: { loop: LoopPolicy.optional() },
  outcome: { loop: LoopOutcomeFields.optional() },
} as const satisfies SchemaExtensions;

declare module '../../../engine/extensions.ts' {
  interface KindSchemas {
    loop: typeof loopSchemas;
  }
}
