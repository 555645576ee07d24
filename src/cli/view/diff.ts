import { escapeControlCharacters, pluralize, toSingleLine } from '../../lib/text.ts';
import type { FileStat } from '../../platform/git/diff.ts';
import type { Colorizer, Style } from './colors.ts';
import { alignColumns } from './layout.ts';

const MAX_BAR_WIDTH = 30;
const STYLE_BY_MARKER: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' };

/** `patch` is escaped first, so the only control sequences in the result are its colours. */
export function formatPatch(patch: string, colorize: Colorizer): string {
  let isInHeader = false;
  return escapeControlCharacters(patch).replace(/.+/g, (line) => {
    isInHeader = line.startsWith('diff ') || (isInHeader && !line.startsWith('@@'));
    const style = isInHeader ? 'bold' : STYLE_BY_MARKER[line.charAt(0)];
    return style ? colorize(style, line) : line;
  });
}

export function formatFileStats(stats: FileStat[], colorize: Colorizer): string {
  if (stats.length === 0) return '';
  const maxLineCount = stats.reduce((max, { additions, deletions }) => Math.max(max, additions + deletions), 0);
  const scale = Math.min(1, MAX_BAR_WIDTH / maxLineCount);
  const formatBar = (style: Style, marker: string, lineCount: number) =>
    lineCount > 0 ? colorize(style, marker.repeat(Math.ceil(lineCount * scale))) : '';
  const rows = stats.map(({ path, previous_path, additions, deletions, binary }) => [
    toSingleLine(previous_path ? `${previous_path} => ${path}` : path),
    `| ${binary ? 'binary' : additions + deletions}`,
    formatBar('green', '+', additions) + formatBar('red', '-', deletions),
  ]);
  const sumLines = (key: 'additions' | 'deletions') => stats.reduce((sum, stat) => sum + stat[key], 0);
  const totals = [
    `${pluralize(stats.length, 'file')} changed`,
    `${pluralize(sumLines('additions'), 'insertion')}(+)`,
    `${pluralize(sumLines('deletions'), 'deletion')}(-)`,
  ];
  return [...alignColumns(rows), [totals.join(', ')]].map((row) => ` ${row.join(' ').trimEnd()}\n`).join('');
}
