import * as z from 'zod';
import type { Control } from './controls.ts';
import { Host } from './hosts/host.ts';
import type { Policy } from './policy.ts';
import type { Outcome, Step } from './steps.ts';

const createVariantSchema = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ seq: z.number(), at: z.number(), type: z.literal(type), ...shape });

interface PayloadSchemas<P, C, S, O> {
  policy: z.ZodType<P>;
  control: z.ZodType<C>;
  step: z.ZodType<S>;
  outcome: z.ZodType<O>;
}

/** One line of `events.jsonl`. `seq` counts from 1; `at` is epoch milliseconds. */
export const createEventSchema = <P, C, S, O>({ policy, control, step, outcome }: PayloadSchemas<P, C, S, O>) =>
  z.discriminatedUnion('type', [
    createVariantSchema('created', { policy, bases: z.record(z.string(), z.string()), plan: z.string().optional() }),
    createVariantSchema('control', { control }),
    createVariantSchema('step_started', { step }),
    createVariantSchema('step_finished', { key: z.string(), outcome }),
    /** The step threw an internal error. It is retried with the same key, so no agent call is repeated. */
    createVariantSchema('step_stuck', { key: z.string(), error: z.string() }),
    /** A remote host has joined, become unusable or timed out. */
    createVariantSchema('host', { host: Host }),
    /** A webhook reported a change to the job, so it is polled immediately. */
    createVariantSchema('job_woken', { job: z.string() }),
    createVariantSchema('phase_finished', { phase: z.string() }),
    /** No other step can show whether the deferred provider errors were caused by their tasks. */
    createVariantSchema('deferral_ended', {}),
    /** No step can start until the user sends a control. */
    createVariantSchema('parked', {}),
    createVariantSchema('ended', { result: z.enum(['completed', 'failed', 'aborted']) }),
  ]);
export type RunEvent = z.infer<ReturnType<typeof createEventSchema<Policy, Control, Step, Outcome>>>;
export type CreatedEvent = Extract<RunEvent, { type: 'created' }>;

type OmitEventMetadata<Event> = Event extends unknown ? Omit<Event, 'seq' | 'at'> : never;
export type NewEvent = OmitEventMetadata<RunEvent>;
