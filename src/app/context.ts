import type * as z from 'zod';
import type { Control } from '../engine/controls.ts';
import { InputError } from '../lib/errors.ts';
import { formatValidationIssue, listValidationIssues } from '../lib/schema-fields.ts';
import type { HomePaths } from '../platform/home/paths.ts';

/** The first parameter of every command and query: who calls it, and from where. */
export interface CallerContext {
  home: HomePaths;
  /** Unfiltered, with the caller's tokens. Child processes get `cleanEnvironment(env)`. */
  env: NodeJS.ProcessEnv;
  cwd: string;
  user: string;
  via: Control['via'];
  onProgress?(message: string): void;
  /** Ends a stream whose reader has disconnected. */
  signal?: AbortSignal;
}

/** Wraps work that must not be interrupted. The CLI's implementation defers its own exit. */
export type RunUninterrupted = <T>(work: () => Promise<T>) => Promise<T>;

/** Throws `invalid_input` unless `input` matches `schema`. Compiling a parser would cost more than one call saves. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: z.input<Schema>): z.output<Schema> {
  const result = schema.safeParse(input, { jitless: true });
  if (!result.success) throw new InputError(listValidationIssues(result.error).map(formatValidationIssue).join('\n'));
  return result.data;
}
