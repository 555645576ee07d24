import * as z from 'zod';
import { BaseControl, type Control } from './controls.ts';
import { createEventSchema, type RunEvent } from './events.ts';
import type { SchemaExtensions } from './extensions.ts';
import type { RunModel } from './model.ts';
import { BasePolicy } from './policy.ts';
import { BaseRunSpec, type RunSpec } from './spec.ts';
import { BASE_STEP_KINDS } from './step-kinds.ts';
import { BaseStepReport, type StepReport } from './step-report.ts';
import { BaseOutcome, BaseStep } from './steps.ts';

/** Parse stored data only with these: a base schema drops the fields of a kind without an error. */
export interface RecordSchemas {
  spec: z.ZodType<RunSpec>;
  control: z.ZodType<Control>;
  event: z.ZodType<RunEvent>;
  report: z.ZodType<StepReport>;
}

/** Extends the base schemas with the fields and step kinds of `models`. */
export function createSchemas(models: readonly RunModel[]): RecordSchemas {
  const getFields = (part: Exclude<keyof SchemaExtensions, 'stepKinds'>): z.ZodRawShape =>
    Object.fromEntries(models.flatMap(({ schemas }) => Object.entries(schemas[part] ?? {})));
  const stepKinds = [BASE_STEP_KINDS, ...models.map(({ schemas }) => schemas.stepKinds ?? {})].flatMap(Object.keys);
  const policy = BasePolicy.extend(getFields('policy'));
  const control = BaseControl.extend({ ...getFields('control'), policy: policy.optional() });
  const step = BaseStep.extend({ ...getFields('step'), kind: z.enum(stepKinds) });
  const outcome = BaseOutcome.extend(getFields('outcome'));
  const schemas: Record<keyof RecordSchemas, z.ZodType> = {
    spec: BaseRunSpec.extend(getFields('spec')),
    control,
    event: createEventSchema({ policy, control, step, outcome }),
    report: BaseStepReport.extend({ outcome }),
  };
  return schemas as RecordSchemas;
}

const schemasByModel = new Map<RunModel, RecordSchemas>();

/** `createSchemas` for one model, memoized. */
export function getSchemas(model: RunModel): RecordSchemas {
  const schemas = schemasByModel.get(model) ?? createSchemas([model]);
  schemasByModel.set(model, schemas);
  return schemas;
}
