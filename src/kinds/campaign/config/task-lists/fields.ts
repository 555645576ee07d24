import { createEnumSchema, createNumberSchema, isMap, trimmedStringSchema } from '../../../../lib/schema-fields.ts';

export const optionalTextSchema = trimmedStringSchema.default('');

export const flagSchema = createEnumSchema(['true', 'false', 'yes', 'no'])
  .transform((word) => word === 'true' || word === 'yes')
  .default(false);

export const rankSchema = createNumberSchema('a number', () => true);

/** The keys of a task that only codearmy's own plan format has. */
const PLAN_TASK_KEYS = ['goal', 'acceptance', 'depends_on', 'verify'];

/** The keys used in `data.tasks`. Empty if one belongs to codearmy's format, which then reports the unknown keys. */
export function listForeignTaskKeys(data: unknown): string[] {
  const tasks = isMap(data) && Array.isArray(data.tasks) ? data.tasks.filter(isMap) : [];
  const keys = [...new Set(tasks.flatMap(Object.keys))];
  return keys.some((key) => PLAN_TASK_KEYS.includes(key)) ? [] : keys;
}

export const prefixLabel = (label: string, text: string): string => text && `${label}: ${text}`;
