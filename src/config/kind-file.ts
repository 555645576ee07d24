import { dirname, resolve } from 'node:path';
import { closest } from 'fastest-levenshtein';
import type * as z from 'zod';
import { createObjectSchema, createRecordSchema, optionalField } from '../lib/schema-fields.ts';
import { createLayerShape, type Layer, validateLayer } from './config-file.ts';
import type { KindConfigs } from './kind-config.ts';
import { roleLayerSchema } from './role-schema.ts';
import type { RoleInheritance } from './roles.ts';
import { readSource } from './text-file.ts';
import { createValidationError, parseAs } from './yaml.ts';

/** The kind-specific keys, the shared settings and roles of any name. Kind-specific keys take precedence. */
export const createKindFileSchema = <Shape extends z.ZodRawShape>(
  kinds: KindConfigs,
  kindShape: Shape,
  directory: string,
) =>
  createObjectSchema({
    ...createLayerShape(kinds, directory),
    roles: optionalField(createRecordSchema(roleLayerSchema), 'The agent for each role that this file uses.'),
    ...kindShape,
  });

/** Reads a file such as `batch.yaml`. Relative paths in `layer` resolve against `directory`, which contains `file`. */
export function readKindFile<Shape extends z.ZodRawShape>(file: string, kinds: KindConfigs, shape: Shape) {
  const source = readSource(file, 1);
  const directory = dirname(resolve(file));
  const entries = Object.entries(parseAs(createKindFileSchema(kinds, shape, directory), source));
  const pickEntries = (isKindKey: boolean) => Object.fromEntries(entries.filter(([key]) => key in shape === isKindKey));
  return {
    kindFields: pickEntries(true) as z.output<z.ZodObject<Shape>>,
    layer: validateLayer({ ...pickEntries(false), source }),
    directory,
  };
}

/** A configured role that nothing uses is a typo: the intended role would silently run a default agent. */
export function assertNoUnusedRoles({ roles = {}, source }: Layer, roleInheritance: RoleInheritance): void {
  const usedRoles = [...new Set(Object.entries(roleInheritance).flat())];
  const issues = Object.keys(roles)
    .filter((role) => !usedRoles.includes(role))
    .map((role) => ({
      path: ['roles', role],
      message: `nothing uses this role; the nearest one in use is "${closest(role, usedRoles)}"`,
    }));
  if (issues.length > 0) throw createValidationError(source, issues);
}
