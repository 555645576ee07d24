// Text from users and agents must pass through `formatInline`, `formatProse`, `formatCodeSpan` or `formatCodeBlock`.
// Escaping is minimal, because the pages are also read raw and searched with grep.
import { escapeControlCharacters } from './text.ts';

/** Matches a code span that contains no markup, or else one markup character. */
const MARKUP =
  /(?<!`)`[^`\n<[|\\]+`(?!`)|[\\`*~[]|<(?=\S)|&(?=#?\w+;)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<= )#(?=#*$)/gu;
/** Matches the start of a heading, block quote, thematic break or table. List markers are allowed. */
const BLOCK_START = /^([ \t]*(?:(?:[-+]|\d+[.)]) +){0,8})([#>=:|]|-(?! +[^\s-]))/gm;
const PREFORMATTED = /^( {0,3}(```|~~~)| {4}|\t)/m;

/** Escapes `text` for a heading, a table cell or part of a line. */
export const formatInline = (text: string): string =>
  escapeMarkup(escapeControlCharacters(text).trim())
    .replaceAll('\n', '<br>')
    .replaceAll('|', '\\|')
    .replace(BLOCK_START, '$1\\$2');

/** Escapes `text` as paragraphs. Preformatted text becomes a code block. */
export function formatProse(text: string): string {
  const escaped = escapeControlCharacters(text).trimEnd();
  return PREFORMATTED.test(escaped) ? formatCodeBlock(escaped) : escapeMarkup(escaped).replace(BLOCK_START, '$1\\$2');
}

/** Not safe in a table cell, because `|` is not escaped. */
export function formatCodeSpan(text: string): string {
  const escaped = escapeControlCharacters(text).replaceAll('\n', '␊');
  const fence = createBacktickFence(escaped, 1);
  return fence.length > 1 ? `${fence} ${escaped} ${fence}` : `${fence}${escaped}${fence}`;
}

export function formatCodeBlock(text: string, language = 'text'): string {
  const fence = createBacktickFence(text, 3);
  return `${fence}${language}\n${escapeControlCharacters(text).trimEnd()}\n${fence}`;
}

/** Markdown that is already escaped. The functions below return '' for empty content. */
export type Block = string | false | undefined;

export const joinBlocks = (...parts: Block[]): string => parts.filter(Boolean).join('\n\n');

export function formatSection(title: string, ...parts: Block[]): string {
  const body = joinBlocks(...parts);
  return body && `## ${title}\n\n${body}`;
}

export const formatBulletList = (items: Block[]): string =>
  items.flatMap((item) => (item ? `- ${item.replace(/\n(?=.)/g, '\n  ')}` : [])).join('\n');

export const formatTable = (header: string[], rows: (string | number)[][]): string =>
  rows.length === 0 ? '' : [header, header.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');

const escapeMarkup = (text: string): string => text.replace(MARKUP, (match) => (match[1] ? match : `\\${match}`));

export const createBacktickFence = (text: string, minLength: number): string =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((maxLength, run) => Math.max(maxLength, run.length + 1), minLength));
