// A forge interprets text: it runs `/close`, notifies `@all`, and closes the issue in "fixes #1". Text from users and
// agents must pass through these functions, which format it as code.
import { formatCodeBlock, formatCodeSpan } from '../../lib/markdown.ts';
import { toSingleLine, truncateText } from '../../lib/text.ts';

/** Limits one block, so that a comment has room for several. */
const MAX_BLOCK_LENGTH = 100_000;
const MAX_TITLE_LENGTH = 240;

export const formatForgeCodeSpan = (text: string): string =>
  text.trim() ? formatCodeSpan(truncateText(text.trim(), 2000)) : '';

export const formatTableCell = (text: string): string => formatForgeCodeSpan(text).replaceAll('|', '\\|');

export const formatForgeCodeBlock = (text: string | null | undefined): string =>
  text?.trim() ? escapeSlashCommands(formatCodeBlock(truncateText(text, MAX_BLOCK_LENGTH))) : '';

/** Titles have no code spans, so an invisible word joiner (U+2060) is inserted after each sigil. */
export const escapeTitle = (text: string): string =>
  truncateText(toSingleLine(text).replace(/[@#!]|:(?=\/\/)|\bGH-(?=\d)/gi, '$&\u2060'), MAX_TITLE_LENGTH);

/** Indents lines that start with `/`. The forge removes carriage returns before it looks for commands. */
export const escapeSlashCommands = (text: string): string => text.replaceAll('\r', '').replace(/^\//gm, ' /');
