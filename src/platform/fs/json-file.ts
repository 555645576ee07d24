import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type * as z from 'zod';
import { ignoreErrors } from '../../lib/errors.ts';
import { listDirectory } from './files.ts';

export const readJson = <T>(file: string, schema: z.ZodType<T>): T =>
  schema.parse(JSON.parse(readFileSync(file, 'utf8')));

export const readJsonIfExists = <T>(file: string, schema: z.ZodType<T>): T | undefined =>
  existsSync(file) ? readJson(file, schema) : undefined;

/** Undefined if `file` is missing, unreadable or invalid. */
export const tryReadJson = <T>(file: string, schema: z.ZodType<T>): T | undefined =>
  ignoreErrors(() => readJsonIfExists(file, schema));

/** The names of the `.json` files in `directory`, without that extension. */
export const listJsonNames = (directory: string): string[] =>
  listDirectory(directory).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);

/** Writes `file` atomically, and resolves after fsync. */
export async function writeJson(file: string, value: unknown, mode?: number): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  mkdirSync(dirname(file), { recursive: true });
  await writeFileAtomic(file, `${JSON.stringify(value, null, 1)}\n`, { mode });
}
