import { TEMPLATE_FIELDS, TEMPLATE_PLACEHOLDER } from '../engine/commit-message.ts';
import type { Config } from '../engine/spec.ts';
import { createEnumSchema, createObjectSchema, nonEmptyStringSchema, optionalField } from '../lib/schema-fields.ts';

const templateSchema = nonEmptyStringSchema.superRefine((template, context) => {
  for (const [placeholder, name = ''] of template.matchAll(TEMPLATE_PLACEHOLDER)) {
    if (!TEMPLATE_FIELDS.includes(name))
      context.addIssue(`${placeholder} is not a field; use one of ${TEMPLATE_FIELDS.join(', ')}`);
  }
});

export const commitSchema = createObjectSchema({
  template: optionalField(
    templateSchema,
    "A task's message, with `{{subject}}`, `{{body}}`, `{{title}}`, `{{task}}` and `{{run}}`. Default: the repository's convention.",
  ),
  sign: optionalField(
    createEnumSchema(['auto', 'true', 'false']).meta({ type: ['string', 'boolean'], enum: ['auto', true, false] }),
    "Signs commits. `auto` follows git's `commit.gpgSign`.",
    'auto',
  ),
});

interface CommitLayer {
  commit?: { template?: string; sign?: string | boolean };
}

/** Undefined if every value is the default. */
export function resolveCommitSettings(layers: CommitLayer[]): Config['commit'] {
  const template = layers.findLast(({ commit }) => commit?.template !== undefined)?.commit?.template;
  const mode = layers.findLast(({ commit }) => commit?.sign !== undefined)?.commit?.sign ?? 'auto';
  const sign = mode === 'auto' ? undefined : String(mode) === 'true';
  return template === undefined && sign === undefined ? undefined : { template, sign };
}
