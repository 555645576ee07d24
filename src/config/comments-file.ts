import * as z from 'zod';
import { LineComment } from '../engine/feedback.ts';
import { getErrorMessage, InputError } from '../lib/errors.ts';
import { formatValidationIssue, listValidationIssues } from '../lib/schema-fields.ts';
import { readText } from './text-file.ts';

const MAX_MEGABYTES = 1;
const EXAMPLE = '[{"path": "src/a.ts", "line": 12, "body": "text"}]';

/** Forges export an unset field as null, and a spreadsheet exports a number as a string. */
const normalizeField = (key: string, value: unknown): unknown => {
  if (value === null) return undefined;
  const isNumeric = (key === 'line' || key === 'start_line') && typeof value === 'string' && /^\s*\d+\s*$/.test(value);
  return isNumeric ? Number(value) : value;
};

/** Exports have other keys too, which are ignored. But where `line` is missing, one of them may be its misspelling. */
const FileComment = z.unknown().transform((value, context) => {
  const hasLine = typeof value === 'object' && value !== null && 'line' in value;
  const { data, error } = (hasLine ? LineComment : LineComment.strict()).safeParse(value);
  for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
  return data ?? z.NEVER;
});

/** Reads the JSON file of `followup --comments`. */
export function readCommentsFile(file: string): LineComment[] {
  const text = readText(file, MAX_MEGABYTES);
  let value: unknown;
  try {
    value = JSON.parse(text, normalizeField);
  } catch (error) {
    throw new InputError(`${file}: is not valid JSON (${getErrorMessage(error)}). Expected ${EXAMPLE}`);
  }
  const { data, error } = z.array(FileComment).safeParse(value);
  if (data) return data;
  const issues = listValidationIssues(error).map((issue) => `${file}: ${formatValidationIssue(issue)}`);
  throw new InputError([...issues, `Expected ${EXAMPLE}`].join('\n'));
}
