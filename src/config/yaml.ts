import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type ScalarTag } from 'yaml';
import type * as z from 'zod';
import { createLineError, getErrorMessage, InputError } from '../lib/errors.ts';
import {
  formatValidationIssue,
  limitValidationIssues,
  listValidationIssues,
  type ValidationIssue,
} from '../lib/schema-fields.ts';
import { validateExpandedSize } from '../lib/value-limits.ts';
import { findSyntaxError } from './yaml-errors.ts';
import { convertDocument, LINEAR_PARSING, YamlValueError } from './yaml-value.ts';

/** YAML or JSON, with the name that messages give it. */
export interface Source {
  name: string;
  text: string;
  /** 1 if unset. */
  maxMegabytes?: number;
}

export const parseAs = <T>(schema: z.ZodType<T>, source: Source): T =>
  validateAs(schema, parseYaml(source) ?? {}, source);

/** `value` was parsed from `source`, whose lines an error names. */
export function validateAs<T>(schema: z.ZodType<T>, value: unknown, source: Source): T {
  const result = schema.safeParse(value);
  if (!result.success) throw createValidationError(source, listValidationIssues(result.error));
  return result.data;
}

/** The limit of `source` applies to its size with every alias expanded. */
export function parseYaml(source: Source): unknown {
  const { name, maxMegabytes = 1 } = source;
  const value = parseJsonOrYaml(source);
  const error = validateExpandedSize(value, maxMegabytes);
  if (error) throw new InputError(`${name}: ${error}`);
  return value;
}

function parseJsonOrYaml({ name, text }: Source): unknown {
  try {
    // JSON is YAML, and this reads it many times faster.
    return JSON.parse(text);
  } catch {
    const { document, getLineNumber } = composeDocument(text);
    const syntaxError = findSyntaxError(document, text);
    if (syntaxError) throw createLineError(name, getLineNumber(syntaxError.offset), syntaxError.message);
    try {
      return convertDocument(document);
    } catch (error) {
      const line = error instanceof YamlValueError ? `:${getLineNumber(error.offset)}` : '';
      throw new InputError(`${name}${line}: ${getErrorMessage(error)}`);
    }
  }
}

/** Parses `source` again to find line numbers, so that a valid file never incurs that cost. */
export function createValidationError(source: Source, issues: ValidationIssue[]): InputError {
  let parsed: ReturnType<typeof composeDocument> | undefined;
  const messages = limitValidationIssues(issues).map((issue) => {
    if (issue.path.length === 0) return `${source.name}: ${issue.message}`;
    parsed ??= composeDocument(source.text);
    const line = parsed.getLineNumber(findOffset(parsed.document, issue.path));
    return `${source.name}:${line}: ${formatValidationIssue(issue)}`;
  });
  return new InputError(messages.join('\n'));
}

const BOOLEAN: ScalarTag = {
  tag: 'tag:yaml.org,2002:bool',
  default: true,
  test: /^(true|false)$/,
  resolve: (word) => word === 'true',
};

/** Every scalar except null, true and false stays a string, so `id: 1.10` is not read as 1.1. */
function composeDocument(text: string) {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    ...LINEAR_PARSING,
    schema: 'failsafe',
    customTags: ['null', BOOLEAN],
    stringKeys: true,
    prettyErrors: false,
    lineCounter,
  });
  return { document, getLineNumber: (offset: number) => lineCounter.linePos(offset).line };
}

/** The offset of the node at `path`, or of its nearest ancestor if the key is missing. */
function findOffset(document: Document, path: ValidationIssue['path']): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const segment of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === segment) : undefined;
    if (isSeq(node)) node = node.items[Number(segment)];
    // A single item is shorthand for a one-element list.
    else if (segment !== 0) node = pair?.value;
    const marker = pair?.key ?? node;
    if (isNode(marker)) offset = marker.range?.[0] ?? offset;
  }
  return offset;
}
