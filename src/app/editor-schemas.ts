import * as z from 'zod';
import { createLayerSchema } from '../config/config-file.ts';
import { ControlFile } from '../config/control-file.ts';
import { createKindFileSchema } from '../config/kind-file.ts';
import { batchShape } from '../kinds/batch/config/file.ts';
import { createDraftSchema } from '../kinds/campaign/model/plan-draft.ts';
import { KINDS } from '../kinds/index.ts';
import { todosFileSchema } from '../kinds/loop/config/todos-file.ts';
import { trialsShape } from '../kinds/trials/config/file.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

const planSchema = createDraftSchema('user');

const SCHEMAS_BY_FILE = {
  config: createLayerSchema(KINDS, '/'),
  plan: z.union([planSchema, planSchema.out.shape.tasks]),
  control: ControlFile,
  todos: todosFileSchema,
  batch: createKindFileSchema(KINDS, batchShape, '/'),
  trials: createKindFileSchema(KINDS, trialsShape, '/'),
};

/** A JSON Schema for each file that users write, from the schema that reads it. The build saves them. */
export const buildEditorSchemas = (): Record<string, JsonSchema> =>
  Object.fromEntries(Object.entries(SCHEMAS_BY_FILE).map(([name, schema]) => [name, toEditorSchema(schema)]));

function toEditorSchema(schema: z.ZodType): JsonSchema {
  const json = z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override: (context) => {
      markRequired(context);
      restoreDefault(context);
    },
  });
  return JSON.parse(JSON.stringify(json), (_, node) => relaxSchema(node));
}

interface OverrideContext {
  zodSchema: z.core.$ZodType;
  jsonSchema: JsonSchema;
}

/** Zod drops the default of a schema that transforms its input. Empty defaults are omitted. */
function restoreDefault({ zodSchema, jsonSchema }: OverrideContext): void {
  const value =
    zodSchema instanceof z.ZodDefault ? zodSchema.def.defaultValue : z.globalRegistry.get(zodSchema)?.default;
  if (value !== undefined) jsonSchema.default = value === '' || typeof value === 'object' ? undefined : value;
}

/** Zod cannot infer required keys through `preprocess`. */
function markRequired({ zodSchema, jsonSchema }: OverrideContext): void {
  if (!(zodSchema instanceof z.ZodObject)) return;
  const { shape } = zodSchema;
  jsonSchema.required = Object.keys(shape).filter((key) => !shape[key].safeParse(undefined).success);
}

/** Accepts a single item in place of a list, and a `$schema` key in any object. */
function relaxSchema(node: JsonSchema | null) {
  if (node?.additionalProperties === false) return { ...node, patternProperties: { '^\\$schema$': {} } };
  if (!node?.orOne) return node;
  const { orOne, type, items, ...rest } = node;
  return { ...rest, anyOf: [{ type, items }, items] };
}
