// A description consists of blocks between hidden markers. Only they are rewritten, so the repository's template and
// whatever people add around them are kept.
import type { Token } from 'marked';
import { joinBlocks } from '../../lib/markdown.ts';
import { lazyRequire } from '../../platform/lazy-require.ts';

/** The headings of a template under which each block belongs. The first pattern that matches a heading takes it. */
const HEADING_PATTERNS = {
  testing: /\btest|verif|测试|验证/i,
  findings: /risk|known issue|limitation|notes? (for|to) review|风险/i,
  summary: /summary|description|overview|motivation|context|\bwhy\b|\bwhat\b|概述|描述|背景/i,
  tasks: /^(?!.*\b(types?|kind|breaking)\b).*\bchanges\b|改动|变更内容/i,
};
type BlockName = keyof typeof HEADING_PATTERNS | 'footer';

const BLOCK = /<!-- codearmy:(\w+) -->.*?<!-- \/codearmy:\1 -->/gs;

/** A word joiner (U+2060) keeps text in `markdown` from ending the block. */
export const formatBlock = (name: BlockName, markdown: string): string =>
  joinBlocks(
    `<!-- codearmy:${name} -->`,
    markdown.replace(/<!-- (?=\/?codearmy:)/g, '$&\u2060'),
    `<!-- /codearmy:${name} -->`,
  );

const parseBlocks = (description: string) =>
  new Map([...description.matchAll(BLOCK)].map(([block, name]) => [name, block]));

/** `current` with its blocks replaced by those of `description`. If either has none, returns `description`. */
export function replaceBlocks(current: string, description: string): string {
  const blocks = parseBlocks(description);
  if (blocks.size === 0 || parseBlocks(current).size === 0) return description;
  const replaced = current.replace(BLOCK, (_, name) => extractBlock(blocks, name));
  return joinBlocks(replaced, ...blocks.values());
}

/** Puts each block of `description` under the matching heading of `template`, and the other blocks around it. */
export function applyTemplate(template: string, description: string): string {
  const blocks = parseBlocks(description);
  if (blocks.size === 0) return description;
  const { Lexer }: typeof import('marked') = lazyRequire('marked');
  function fillToken(token: Token): string {
    const [name] =
      Object.entries(HEADING_PATTERNS).find(
        ([key, pattern]) => token.type === 'heading' && blocks.has(key) && pattern.test(token.text),
      ) ?? [];
    return name ? `${token.raw.trimEnd()}\n\n${extractBlock(blocks, name)}\n\n` : token.raw;
  }
  const filledTemplate = new Lexer().lex(template).map(fillToken).join('').trim();
  return joinBlocks(extractBlock(blocks, 'summary'), filledTemplate, ...blocks.values());
}

function extractBlock(blocks: Map<string | undefined, string>, name: string): string {
  const block = blocks.get(name) ?? '';
  blocks.delete(name);
  return block;
}
