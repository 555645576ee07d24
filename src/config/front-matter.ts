import { stringify } from 'yaml';
import { createLineError } from '../lib/errors.ts';
import { normalizeLineEndings } from './text-file.ts';
import type { Source } from './yaml.ts';

/** Splits a Markdown file. The front matter is returned unparsed, for `parseAs`, with its line numbers preserved. */
export function splitFrontMatter({ name, text }: Source): { frontMatter: Source; body: string } {
  const normalizedText = normalizeLineEndings(text);
  const content = normalizedText.trimStart();
  const blankLines = normalizedText.slice(0, normalizedText.length - content.length).replace(/[^\n]/g, '');
  if (!/^---[ \t]*(ya?ml[ \t]*)?\n/.test(content)) {
    throw createLineError(name, blankLines.length + 1, 'must start with YAML front matter between two "---" lines');
  }
  const [, yamlText = '', body = ''] = /^.*([\s\S]*?)(?:\n---\n?([\s\S]*))?$/.exec(content) ?? [];
  return { frontMatter: { name, text: blankLines + yamlText }, body };
}

/** Quotes any string that a YAML 1.1 parser would read as a date, a number or a boolean. */
export function prependFrontMatter(data: object, body: string): string {
  const yaml = stringify(data, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
  return `---\n${yaml}---\n${body}${body.endsWith('\n') ? '' : '\n'}`;
}
