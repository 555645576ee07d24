import Papa from 'papaparse';
import { parseJsonLines } from '../../../config/json-lines.ts';
import { readText } from '../../../config/text-file.ts';
import { createLineError, InputError } from '../../../lib/errors.ts';
import { isMap, quoteValue } from '../../../lib/schema-fields.ts';
import { normalizeFieldName, type TemplateValues } from '../model/template.ts';

const MAX_QUEUE_MB = 64;

const SEPARATORS = [',', ';', '\t', '|'];
/** A spreadsheet export may have title and note rows above its header. */
const MAX_HEADER_ROW = 20;

export interface Row {
  line: number;
  fields: TemplateValues;
}

/** Reads a JSON Lines or CSV file. Every value is converted to a string. */
export function readRows(file: string): { rows: Row[]; isCsv: boolean } {
  const text = readText(file, MAX_QUEUE_MB);
  const isCsv = !/\.(jsonl?|ndjson)$/i.test(file) && !/^\s*(\{|$)/.test(text);
  return { rows: isCsv ? parseCsvRows(file, text) : parseJsonRows(file, text), isCsv };
}

function parseJsonRows(file: string, text: string): Row[] {
  return parseJsonLines({ name: file, text }, '{"slug": "intro"}').map(({ line, value }) => {
    const entries = Object.entries(value).map(([name, field]) => [normalizeFieldName(name), stringifyField(field)]);
    return { line, fields: Object.fromEntries(entries) };
  });
}

function stringifyField(value: unknown): string {
  if (Array.isArray(value)) return value.map(stringifyField).join(', ');
  return isMap(value) ? JSON.stringify(value) : String(value ?? '').trim();
}

function parseCsvRows(file: string, text: string): Row[] {
  const { delimiter, rowIndex, names } = findHeader(file, text);
  const duplicateName = names.find((name, i) => name && names.indexOf(name) < i);
  if (duplicateName) throw new InputError(`${file}: two columns are called ${quoteValue(duplicateName)}; rename one`);

  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: '\n' });
  let nextLine = 1;
  return data.flatMap((raw, index) => {
    const line = nextLine;
    nextLine += raw.join('').split('\n').length;
    const cells = raw.map((cell) => cell.trim());
    if (errors[0]?.row === index)
      throw createLineError(file, line, 'a quoted cell does not end; write a quote inside one as ""');
    // Concatenated CSV files repeat the header row.
    const isHeader = names.every((name, i) => normalizeFieldName(cells[i] ?? '') === name);
    if (index <= rowIndex || isHeader || !cells.some(Boolean)) return [];
    if (cells.slice(names.length).some(Boolean))
      throw new InputError(
        `${file}:${line}: has more cells than the header; put a cell that holds ${quoteValue(delimiter)} in quotes`,
      );
    return { line, fields: Object.fromEntries(names.flatMap((name, i) => (name ? [[name, cells[i] ?? '']] : []))) };
  });
}

/** Finds the first row with a `slug` cell, and the delimiter that produces that cell. */
function findHeader(file: string, text: string) {
  const candidates = SEPARATORS.flatMap((delimiter) => {
    const { data } = Papa.parse<string[]>(text, { delimiter, newline: '\n', preview: MAX_HEADER_ROW });
    const rows = data.map((cells) => cells.map(normalizeFieldName));
    const rowIndex = rows.findIndex((cells) => cells.includes('slug'));
    return rowIndex < 0 ? [] : { delimiter, rowIndex, names: rows[rowIndex] ?? [] };
  });
  const [header] = candidates.sort((a, b) => a.rowIndex - b.rowIndex);
  if (!header) throw new InputError(`${file}: has no "slug" column; a queue is CSV with a header row, or JSON Lines`);
  return header;
}
