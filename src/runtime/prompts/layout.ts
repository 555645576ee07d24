import { type Block, createBacktickFence } from '../../lib/markdown.ts';
import { formatTruncatedList } from '../../lib/text.ts';

// Prompts use the same Markdown structure as pages, but their text is not escaped.
export { formatSection, joinBlocks as paragraphs } from '../../lib/markdown.ts';

export const formatPromptBullets = (items: string[]): string =>
  items.map((item) => `- ${indentContinuationLines(item)}`).join('\n');

export const formatNumberedItems = (items: string[], firstNumber = 1): string =>
  items.map((item, index) => `${index + firstNumber}. ${indentContinuationLines(item)}`).join('\n');

export const prependLabel = (label: string, body: Block): string => (body ? `${label}\n${body}` : '');

/** The first `maxCount` items, followed by the count of the others and `overflowHint`. */
export const truncateItems = (items: string[], maxCount: number, overflowHint: string): string[] =>
  formatTruncatedList(items, maxCount, String, (count) => `… and ${count} more: ${overflowHint}`);

/** Quotes untrusted `text`. The fence is longer than any run of backticks in `text`, which thus cannot close it. */
export function formatPromptCodeBlock(text: string, language = ''): string {
  const fence = createBacktickFence(text, 3);
  return text.trim() && `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

const indentContinuationLines = (item: string): string => item.replaceAll('\n', '\n  ');
