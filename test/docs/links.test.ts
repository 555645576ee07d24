import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import MarkdownIt from 'markdown-it';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const markdown = new MarkdownIt({ html: true });

const parseFile = (file) => markdown.parse(readFileSync(file, 'utf8'), {});

/** The anchor that GitHub generates for each heading of `file`. */
function listAnchors(file) {
  return parseFile(file)
    .filter((_, index, tokens) => tokens[index - 1]?.type === 'heading_open')
    .map(({ content }) =>
      content
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, '')
        .replaceAll(' ', '-'),
    );
}

function listRelativeLinks(file) {
  return parseFile(file)
    .flatMap(({ children }) => children ?? [])
    .flatMap((token) => token.attrGet('href') ?? token.attrGet('src') ?? [])
    .filter((link) => !URL.canParse(link));
}

function isBrokenLink(file, link) {
  const [path, anchor] = decodeURI(link).split('#');
  const target = path ? resolve(dirname(file), path) : file;
  return !existsSync(target) || (anchor !== undefined && !listAnchors(target).includes(anchor));
}

describe('relative links', () => {
  test.each(globSync(['*.md', '{docs,skill}/**/*.md'], { cwd: ROOT }))('resolve in %s', (page) => {
    const file = resolve(ROOT, page);
    expect(listRelativeLinks(file).filter((link) => isBrokenLink(file, link))).toEqual([]);
  });

  test.each(['missing.md', 'LICENSE#missing', '#missing'])('%s is reported as broken', (link) => {
    expect(isBrokenLink(resolve(ROOT, 'README.md'), link)).toBe(true);
  });
});
