import { statSync } from 'node:fs';
import { closest } from 'fastest-levenshtein';
import { createLineError } from '../../../lib/errors.ts';
import { normalizeId, validateId } from '../../../lib/ids.ts';
import { quoteValue } from '../../../lib/schema-fields.ts';
import { validateOutputPath } from '../model/output-path.ts';
import type { BatchSpec, Queue, QueueItem } from '../model/spec.ts';
import { listRequiredFields, renderTemplate, type TemplateValues } from '../model/template.ts';
import { assertItemRows } from './non-item-rows.ts';
import { readRows } from './rows.ts';
import { BUILT_IN_FIELDS } from './validation.ts';

const MAX_ITEM_CHARACTERS = 200_000;

const queueCache = new WeakMap<Queue, { version: string; items: QueueItem[] }>();

/** Returns one item per slug, in file order. The last row with a slug supplies its fields. */
export function readQueue(queue: Queue, batch: BatchSpec): QueueItem[] {
  const { ino, size, ctimeMs } = statSync(queue.file, { throwIfNoEntry: false }) ?? {};
  const version = `${ino} ${size} ${ctimeMs}`;
  const cached = queueCache.get(queue);
  const items = cached?.version === version ? cached.items : parseQueue(queue, batch);
  queueCache.set(queue, { version, items });
  return items;
}

function parseQueue(queue: Queue, { panel, refiner }: BatchSpec): QueueItem[] {
  const { file, name, stages } = queue;
  const providedFields = [...BUILT_IN_FIELDS, ...stages.map((stage) => stage.name)];
  const templates = [...[...stages, ...panel, refiner].map(({ prompt }) => prompt), queue.commit];
  const pathFields = listRequiredFields(queue.output);
  const textFields = templates.flatMap(listRequiredFields).filter((field) => !providedFields.includes(field));
  const requiredFields = [...new Set([...pathFields, ...textFields])];

  const items = new Map<string, QueueItem>();
  const { rows, isCsv } = readRows(file);
  for (const { line, fields } of rows) {
    const throwLineError = (message: string): never => {
      throw createLineError(file, line, message);
    };
    const slug = fields.slug?.trim().normalize() || throwLineError('the item has no slug');
    if (validateId(slug)) throwLineError(`the slug ${quoteValue(slug)} ${validateId(slug)}`);
    fields.slug = slug;
    const previousItem = items.get(normalizeId(slug));
    if (previousItem && previousItem.slug !== slug)
      throwLineError(`the slug ${slug} differs from ${previousItem.slug} only in case`);
    const missingField =
      requiredFields.find((field) => !Object.hasOwn(fields, field)) ?? pathFields.find((field) => !fields[field]);
    if (missingField) throwLineError(formatMissingFieldError(slug, missingField, fields));
    if (Object.values(fields).reduce((sum, value) => sum + value.length, 0) > MAX_ITEM_CHARACTERS)
      throwLineError(`${slug} is longer than the limit of ${MAX_ITEM_CHARACTERS} characters`);
    const output = renderTemplate(queue.output, fields);
    const error = validateOutputPath(output);
    if (error) throwLineError(`the output of ${slug}, ${quoteValue(output)}, ${error}`);
    items.set(normalizeId(slug), { slug, queue: name, output, fields, listed: (previousItem?.listed ?? 0) + 1 });
  }
  const hasDefaults = [...templates, queue.output].some((template) => /\{\{[^{}|]*\|/.test(template));
  if (isCsv) assertItemRows(file, rows, requiredFields, hasDefaults);
  return [...items.values()];
}

function formatMissingFieldError(slug: string, name: string, fields: TemplateValues): string {
  const nearest = closest(name, Object.keys(fields));
  const hint = nearest === name ? '' : ` (its nearest field is "${nearest}")`;
  return `a template uses {{${name}}}, which ${slug} lacks${hint}. Fill it in, or write {{${name}|a default}}`;
}
