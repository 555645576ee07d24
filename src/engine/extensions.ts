import type * as z from 'zod';

export interface StepKindNames {
  /** The Temporal activity type, such as `runFinalChecks`. */
  activity: string;
  /** The display name, such as "final checks". */
  label: string;
}

/** The fields and step kinds that a kind of run adds to the engine's base schemas. Each field must be optional. */
export interface SchemaExtensions {
  spec?: z.ZodRawShape;
  policy?: z.ZodRawShape;
  control?: z.ZodRawShape;
  step?: z.ZodRawShape;
  outcome?: z.ZodRawShape;
  /** The keys are the stored values of `Step.kind`. */
  stepKinds?: Record<string, StepKindNames>;
}

/**
 * Each kind adds `name: typeof itsSchemaExtensions` by declaration merging, and the engine's types are derived from it.
 * A kind adds its fields to `RunState` and `Task` in the same way.
 */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be merged
export interface KindSchemas {}

/** The union of every kind's extension of `Part`. */
type Extension<Part extends keyof SchemaExtensions> = Extract<
  KindSchemas[keyof KindSchemas],
  Record<Part, unknown>
>[Part];

type Intersection<Union> = (Union extends unknown ? (value: Union) => void : never) extends (value: infer All) => void
  ? All
  : never;

type InferShape<Shape> = Shape extends z.ZodRawShape ? z.infer<z.ZodObject<Shape>> : never;

export type KindFields<Part extends Exclude<keyof SchemaExtensions, 'stepKinds'>> = Intersection<
  InferShape<Extension<Part>>
>;

export type KindStepKinds = Extension<'stepKinds'>;
