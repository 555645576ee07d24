import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { splitFrontMatter } from '../../../../config/front-matter.ts';
import { readText } from '../../../../config/text-file.ts';
import { parseAs } from '../../../../config/yaml.ts';
import { isMap } from '../../../../lib/schema-fields.ts';

/** Accepts any shape, because a model wrote the front matter. A map becomes one item of `key: value` pairs. */
export const freeTextListSchema = z
  .unknown()
  .transform((value) => [value].flat().map(formatFreeText).filter(Boolean))
  .default([]);

function formatFreeText(value: unknown): string {
  if (Array.isArray(value)) return value.map(formatFreeText).join(', ');
  if (!isMap(value)) return String(value ?? '').trim();
  return Object.entries(value)
    .map(([key, entry]) => `${key}: ${formatFreeText(entry)}`)
    .join('; ');
}

/** Reads a page of a campaign directory. Front matter is optional, and the title is the first heading. */
export function readPage<T>(name: string, schema: z.ZodType<T>) {
  const text = readText(name, 1);
  const { frontMatter, body } = text.trimStart().startsWith('---')
    ? splitFrontMatter({ name, text })
    : { frontMatter: { name, text: '' }, body: text };
  const heading = /^# +(.+)/m.exec(body)?.[1] ?? '';
  const [before = '', after] = heading.split(basename(dirname(name)), 2);
  // Removes the id prefix from a heading such as "Task T001: Add the cache".
  const title = after !== undefined && before.length < 8 ? after.replace(/^[\s:：.–—-]+/, '') : heading;
  return { data: parseAs(schema, frontMatter), body: body.trim(), title: title.trim() };
}
