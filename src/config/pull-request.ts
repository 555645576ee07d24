import type * as z from 'zod';
import { DEFAULT_FIX_SETTINGS } from '../engine/forge.ts';
import type { Config } from '../engine/spec.ts';
import { createObjectSchema, optionalField } from '../lib/schema-fields.ts';
import { createCountSchema, toggleSchema } from './values.ts';

export const pullRequestSchema = createObjectSchema({
  auto_fix: optionalField(
    toggleSchema,
    'Turns failed CI, reviews and conflicts into follow-ups.',
    DEFAULT_FIX_SETTINGS.autoFix,
  ),
  max_fix_rounds: optionalField(
    createCountSchema(0),
    'Such follow-ups before a person is asked.',
    DEFAULT_FIX_SETTINGS.maxFixRounds,
  ),
});

/** Undefined unless `previous` or a layer has the section, because its presence is the user's request for paid work. */
export const resolvePullRequestSettings = (
  layers: { pull_request?: z.infer<typeof pullRequestSchema> }[],
  previous?: Config['pullRequest'],
): Config['pullRequest'] =>
  layers.reduce(
    (settings, { pull_request: section }) =>
      section
        ? {
            autoFix: section.auto_fix ?? settings?.autoFix,
            maxFixRounds: section.max_fix_rounds ?? settings?.maxFixRounds,
          }
        : settings,
    previous,
  );
