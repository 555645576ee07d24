import { parse, stringify } from 'smol-toml';
import { ignoreErrors } from './errors.ts';

export const parseToml = (text: string) => parse(text, { integersAsBigInt: 'asNeeded' });

/**
 * Sets `values` in the table `header`, such as `[a.b]`, and keeps all other lines of the valid document `text`. The
 * result is invalid if the table or its parent is defined inline or by dotted keys.
 */
export function setTableValues(text: string, header: string, values: Record<string, unknown>): string {
  const statements = splitStatements(text.endsWith('\n') || text === '' ? text : `${text}\n`);
  const isHeader = (statement: string) => statement.trimStart().startsWith('[');
  const normalize = (statement: string) => JSON.stringify(parseToml(statement));
  const start = statements.findIndex((statement) => isHeader(statement) && normalize(statement) === normalize(header));
  if (start < 0) return [...statements, text ? '\n' : '', `${header}\n`, stringify(values)].join('');
  const nextHeader = statements.findIndex((statement, index) => index > start && isHeader(statement));
  const end = nextHeader < 0 ? statements.length : nextHeader;
  const isKept = (statement: string) => Object.keys(parseToml(statement)).every((key) => !Object.hasOwn(values, key));
  return [
    ...statements.slice(0, start + 1),
    stringify(values),
    ...statements.slice(start + 1, end).filter(isKept),
    ...statements.slice(end),
  ].join('');
}

/** A statement is the shortest run of lines that parses, so a multi-line string or array stays whole. */
function splitStatements(text: string): string[] {
  const statements: string[] = [];
  let pending = '';
  for (const line of text.split(/(?<=\n)/)) {
    pending += line;
    if (!tryParseToml(pending)) continue;
    statements.push(pending);
    pending = '';
  }
  return statements;
}

export const tryParseToml = (text: string) => ignoreErrors(() => parseToml(text));
