import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import {
  formatBulletList,
  formatCodeBlock,
  formatCodeSpan,
  formatInline,
  formatProse,
  formatTable,
} from '../../src/lib/markdown.ts';
import { escapeControlCharacters } from '../../src/lib/text.ts';

const markdown = new MarkdownIt({ html: true });
const FRAGMENTS = [
  ...[
    'a',
    '中',
    ' ',
    '\n',
    '\n\n',
    '    ',
    '|',
    '\\',
    '`',
    '```',
    '~~~',
    '*',
    '_',
    '#',
    '> ',
    '- ',
    '1. ',
    '---',
    '===',
  ],
  '<b>',
  '<!--',
  '&amp;',
  '[x](y)',
  '![',
  ']: z',
  ':-:',
  '\u001b[31m',
  '\r',
];
const textArbitrary = fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 12 }).map((chunks) => chunks.join(''));
const parseTokens = (source) => markdown.parse(source, {}).flatMap((token) => token.children ?? token);
const getRenderedText = (source) =>
  parseTokens(source)
    .map((token) =>
      token.type === 'code_inline' ? `\`${token.content}\`` : token.content.replace(/^<br>$/, (tag) => tag && '\n'),
    )
    .join('');
const removeWhitespace = (text) => text.replace(/\s/g, '');
const assertProperty = (predicate) => fc.assert(fc.property(textArbitrary, predicate), { numRuns: 3000 });

test('any text fills exactly one table cell or heading, whole', () => {
  assertProperty((text) => {
    expect(removeWhitespace(getRenderedText(formatTable(['h', 'i'], [[formatInline(text), 'end']])))).toBe(
      removeWhitespace(`hi${escapeControlCharacters(text)}end`),
    );
    expect(removeWhitespace(getRenderedText(`# ${formatInline(text)}`))).toBe(
      removeWhitespace(escapeControlCharacters(text)),
    );
  });
});

test('prose makes no heading, rule, quote, table, link or HTML, and does not affect the next block', () => {
  assertProperty((text) => {
    for (const block of [
      formatProse(text),
      formatBulletList([formatProse(text)]),
      formatCodeBlock(text),
      `x ${formatCodeSpan(text)}`,
    ]) {
      const types = parseTokens(`${block}\n\n## After`).map(({ type }) => type);
      const markup = types.filter((type) =>
        /^(heading_open|hr|blockquote|table|link|image|html|em|strong|s_)/.test(type),
      );
      expect(markup).toEqual(['heading_open']);
      expect(types.at(-1)).toBe('heading_close');
    }
  });
});

test('ordinary text is not escaped, so that grep finds it', () => {
  const text = 'Renamed get_user to `fetchUser()` in src/a.ts & added 3 tests (x < y).\n\n- one\n- two';
  expect(formatProse(text)).toBe(text);
});

test('control characters are rendered as visible symbols', () => {
  expect(escapeControlCharacters('a\u001b[2J\u0007\r\nb\rc\u009b\u202e\t中')).toBe('a␛[2J␇\nb␍c\\u009b\\u202e\t中');
});
