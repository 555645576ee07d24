import parseDuration from 'parse-duration';
import * as z from 'zod';
import { InputError } from '../lib/errors.ts';
import { createNumberSchema, quoteValue, trimmedStringSchema } from '../lib/schema-fields.ts';

export const createCountSchema = (min: number) =>
  createNumberSchema(`a whole number, ${min} or more`, (value) => Number.isInteger(value) && value >= min);

export const createIntegerRangeSchema = (min: number, max: number) =>
  createNumberSchema(
    `a whole number from ${min} to ${max}`,
    (value) => Number.isInteger(value) && value >= min && value <= max,
  );

export const createPortSchema = (min: number) =>
  createNumberSchema(`a port, from ${min} to 65535`, (port) => Number.isInteger(port) && port >= min && port < 65_536);

export const usdSchema = createNumberSchema('a number of dollars above 0', (value) => value > 0);

export const toggleSchema = trimmedStringSchema.pipe(z.stringbool('must be true or false')).meta({ type: 'boolean' });

/** `parseDuration` alone would skip an unknown unit, and read "2h 30x" as two hours. */
const DURATION = /^(\d+(\.\d+)? *(ms|s|m|h|d|w|(sec|second|min|minute|hr|hour|day|week)s?) *)+$/i;

/** In milliseconds. */
export const durationSchema = trimmedStringSchema
  .transform((value, context) => {
    const ms = DURATION.test(value) ? Math.round(parseDuration(value) ?? 0) : 0;
    if (Number(value) > 0)
      context.addIssue(`${value} is ambiguous without a unit; write ${value}s, ${value}m or ${value}h`);
    else if (ms <= 0)
      context.addIssue(`must be a duration above 0, such as 90s, 2h or 1h30m, not ${quoteValue(value)}`);
    return ms;
  })
  .meta({ title: 'duration' });

export const createToggleOrMapSchema = <T>(map: z.ZodType<T>) => z.union([toggleSchema, map]);

/** Parses the `value` of the command-line option `name`. */
export function parseFlag<T>(name: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (!result.success) throw new InputError(`${name} ${result.error.issues[0]?.message}`);
  return result.data;
}
