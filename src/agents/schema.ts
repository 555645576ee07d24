import * as z from 'zod';

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** Draft-07 is the newest version that Claude Code accepts. */
export const toDraft7Schema = memoizeSchemaJson((reply) => z.toJSONSchema(reply, { target: 'draft-7', io: 'input' }));

/** In OpenAI's strict form: every property is required, and an optional one may be null instead. */
export const toStrictSchema = memoizeSchemaJson((reply) => {
  const { $schema, ...schema } = z.toJSONSchema(reply, { override: ({ jsonSchema }) => makeStrict(jsonSchema) });
  return schema;
});

/** Parses a reply and drops null fields, which strict schemas use for absent values. */
export const parseReply = (json: string): unknown =>
  JSON.parse(json, function (this: unknown, _key, value) {
    return value === null && !Array.isArray(this) ? undefined : value;
  });

function makeStrict(schema: JsonSchema): void {
  if (schema.oneOf) [schema.anyOf, schema.oneOf] = [schema.oneOf, undefined];
  if (!schema.properties) return;
  const properties = Object.entries(schema.properties).map(([name, property]) => [
    name,
    schema.required?.includes(name) ? property : { anyOf: [property, { type: 'null' }] },
  ]);
  schema.required = Object.keys(schema.properties);
  schema.properties = Object.fromEntries(properties);
  schema.additionalProperties = false;
}

function memoizeSchemaJson(derive: (reply: z.ZodType) => object): (reply: z.ZodType) => string {
  const cache = new WeakMap<z.ZodType, string>();
  return (reply) => {
    const json = cache.get(reply) ?? JSON.stringify(derive(reply));
    cache.set(reply, json);
    return json;
  };
}
