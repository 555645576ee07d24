// Lenient schemas for values written by users and models, including configuration and control files.
// `meta` adds what the generated JSON Schemas cannot infer from a definition.
import { closest } from 'fastest-levenshtein';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { validateId } from './ids.ts';

export interface ValidationIssue {
  path: (string | number)[];
  message: string;
}

/** For a union, reports the issues of its last member: that is the full form, so its paths name the invalid key. */
export const listValidationIssues = (
  { issues }: Pick<z.ZodError, 'issues'>,
  parentPath: ValidationIssue['path'] = [],
): ValidationIssue[] =>
  issues.flatMap((issue) => {
    const path = [...parentPath, ...(issue.path as ValidationIssue['path'])];
    const fullFormIssues = issue.code === 'invalid_union' && issue.errors.at(-1);
    return fullFormIssues ? listValidationIssues({ issues: fullFormIssues }, path) : { path, message: issue.message };
  });

const MAX_ISSUE_COUNT = 30;

/** The first `MAX_ISSUE_COUNT` of `issues`, followed by a truncation notice if there are more. */
export function limitValidationIssues(issues: Iterable<ValidationIssue>): ValidationIssue[] {
  const limited: ValidationIssue[] = [];
  for (const issue of issues) {
    if (limited.length === MAX_ISSUE_COUNT)
      return [...limited, { path: [], message: 'there are more problems than these' }];
    limited.push(issue);
  }
  return limited;
}

/** Example: `phases[0].tasks[2].id: is required`. */
export function formatValidationIssue({ path, message }: ValidationIssue): string {
  return path.length === 0 ? message : `${toDotPath(path.map(abbreviateValue))}: ${message}`;
}

/** Formats `value` for an error message: abbreviated, with control characters escaped. */
export const quoteValue = (value: unknown): string => JSON.stringify(abbreviateValue(value));

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const textSchema = z.preprocess(
  (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
  z
    .string({ error: createErrorFormatter('text; put it in quotes if it contains ": " or starts with "[" or "{"') })
    .refine((value) => !value.includes('\0'), 'must not contain a NUL character')
    .meta({ type: ['string', 'number', 'boolean'] }),
);

export const trimmedStringSchema = textSchema.transform((value) => value.trim());

export const nonEmptyStringSchema = trimmedStringSchema.refine((value) => value !== '', 'must not be empty');

export const idSchema = trimmedStringSchema.superRefine((id, context) => {
  const errorMessage = validateId(id);
  if (errorMessage) context.addIssue(`${quoteValue(id)} ${errorMessage}`);
});

export const stringListSchema = createListSchema(trimmedStringSchema).transform((items) => items.filter(Boolean));

/** Rejects booleans: `verify: true` looks like a flag, but would run the command `true`, which cannot fail. */
export const commandListSchema = z.preprocess((value, context) => {
  if (typeof value === 'boolean') context.addIssue('must be a list of shell commands, or [] for none');
  return value;
}, stringListSchema);

/** Accepts a single item as a list of one, and drops null items. */
export function createListSchema<T>(item: z.ZodType<T>) {
  return z
    .preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item.nullish()).meta({ orOne: true }))
    .transform((items) => items.filter((entry) => entry != null));
}

export function createNumberSchema(description: string, isValid: (value: number) => boolean) {
  return z
    .unknown()
    .meta({ type: 'number', title: description })
    .transform((value, context) => {
      const digits = typeof value === 'string' || typeof value === 'number' ? String(value).replaceAll('_', '') : '';
      const number = digits.trim() === '' ? Number.NaN : Number(digits);
      if (!Number.isFinite(number) || !isValid(number))
        context.addIssue(`must be ${description}, not ${quoteValue(value ?? '')}`);
      return number;
    });
}

export function createEnumSchema<const T extends readonly string[]>(options: T) {
  const error = ({ input }: { input?: unknown }) =>
    input === undefined ? 'is required' : `must be one of ${options.join(', ')}, not ${quoteValue(input)}`;
  return z.preprocess(
    (value) => (isMap(value) || value === undefined ? value : String(value).trim().toLowerCase()),
    z.enum(options, { error }),
  );
}

/** An object with the keys of `shape`. A null value is treated as absent. */
export function createObjectSchema<Shape extends z.ZodRawShape>(
  shape: Shape,
  unknownKeys: 'refuse' | 'ignore' = 'refuse',
) {
  const knownKeys = Object.keys(shape);
  return z.preprocess(
    (value, context) => {
      if (!isMap(value)) return value;
      for (const key of unknownKeys === 'refuse' ? Object.keys(value) : []) {
        if (knownKeys.includes(key) || key === '$schema') continue;
        const message = `unknown key; the nearest valid one is "${closest(key.toLowerCase(), knownKeys)}"`;
        context.addIssue({ code: 'custom', path: [key], message });
      }
      return omitNulls(value);
    },
    z
      .object(shape, { error: createErrorFormatter(`a map with keys such as ${knownKeys.slice(0, 2).join(' and ')}`) })
      .meta({ additionalProperties: unknownKeys === 'ignore' }),
  );
}

/**
 * An optional key with its documentation. `defaultValue` is only documented: the caller applies it once all layers are
 * merged. Unlike `describe`, this does not clone the schema, which would slow each command that reads a file.
 */
export function optionalField<Schema extends z.ZodType>(schema: Schema, description: string, defaultValue?: unknown) {
  const field = schema.optional();
  z.globalRegistry.add(field, { description, default: defaultValue });
  return field;
}

/** An object with arbitrary keys, whose values match `entry`. */
export function createRecordSchema<T>(entry: z.ZodType<T>) {
  return z.preprocess(
    (value) => (isMap(value) ? omitNulls(value) : value),
    z.record(z.string(), entry, { error: createErrorFormatter('a map of "name: value" entries') }),
  );
}

/** Whether `path` is relative and cannot escape its base directory. */
export const isContainedPath = (path: string): boolean =>
  !/^([/\\]|~\/)/.test(path) && !path.split(/[/\\]/).includes('..');

function createErrorFormatter(description: string) {
  return ({ input }: { input?: unknown }) => (input === undefined ? 'is required' : `must be ${description}`);
}

const omitNulls = (map: object) => Object.fromEntries(Object.entries(map).filter(([, value]) => value != null));

function abbreviateValue<T>(value: T): T | string {
  if (typeof value === 'object') return Array.isArray(value) ? '[…]' : '{…}';
  return typeof value === 'string' && value.length > 80 ? `${value.slice(0, 80)}…` : value;
}

export const commitHashSchema = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'must be a full commit hash');
