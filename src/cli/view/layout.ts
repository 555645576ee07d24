import { stripVTControlCharacters } from 'node:util';
import { eastAsianWidth } from 'get-east-asian-width';
import { escapeControlCharacters } from '../../lib/text.ts';

const LABEL_WIDTH = 10;

/** Formats `label` and one line for each truthy value. Returns no lines if there is none. */
export const formatField = (label: string, ...values: (string | false | null | undefined)[]): string[] =>
  formatHangingIndent(`  ${label.padEnd(LABEL_WIDTH)}`, values.filter(Boolean).join('\n'));

/** Prefixes the first line of `text` and indents the rest, so that untrusted text cannot imitate an output line. */
export const formatHangingIndent = (prefix: string, text: string): string[] =>
  text === ''
    ? []
    : escapeControlCharacters(text)
        .trimEnd()
        .split('\n')
        .map((line, index) => `${index === 0 ? prefix : ' '.repeat(prefix.length)}${line}`.trimEnd());

/** Pads every cell but the last. Free text goes last, where it can wrap. */
export function alignColumns(rows: string[][]): string[][] {
  const widths = (rows[0] ?? []).map((_, index) =>
    rows.reduce((maxWidth, row) => Math.max(maxWidth, getDisplayWidth(row[index] ?? '')), 0),
  );
  return rows.map((row) =>
    row.map((cell, index) => (index === row.length - 1 ? cell : padToWidth(cell, widths[index] ?? 0))),
  );
}

/** Uses only the East Asian Width table. string-width also joins emoji, but would slow `status` by 10%. */
export function getDisplayWidth(text: string): number {
  const characters = [...stripVTControlCharacters(text).replace(/[\p{Mn}\p{Cf}]/gu, '')];
  return characters.reduce((width, character) => width + eastAsianWidth(character.codePointAt(0) ?? 0), 0);
}

export const padToWidth = (text: string, width: number): string =>
  text + ' '.repeat(Math.max(0, width - getDisplayWidth(text)));

export { formatDuration } from '../../platform/duration.ts';

export const printLines = (lines: string[]): void => void process.stdout.write(`${lines.join('\n')}\n`);

/** JSON.stringify leaves some control characters raw. They get JSON escapes here, so the value is unchanged. */
export const formatJson = (value: unknown, indent?: number): string =>
  escapeControlCharacters(JSON.stringify(value, null, indent));

export const printJson = (value: unknown, indent?: number): void => printLines([formatJson(value, indent)]);
