import * as z from 'zod';
import packageJson from '../../../package.json' with { type: 'json' };
import { ErrorBody } from './errors.ts';
import { listRoutes, type Route } from './route.ts';

type JsonSchema = z.core.JSONSchema.JSONSchema;

export function buildOpenApiDocument(routes: Record<string, Route>) {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of listRoutes(routes)) {
    const template = route.path.replace(/:(\w+)/g, '{$1}');
    paths[template] = { ...paths[template], [route.method.toLowerCase()]: buildOperation(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'codearmy', version: packageJson.version },
    security: [{ token: [] }],
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: { Error: toJsonSchema(ErrorBody) },
    },
    paths,
  };
}

function buildOperation({ method, path, summary, input, isStream }: ReturnType<typeof listRoutes>[number]) {
  const pathNames = path.match(/(?<=:)\w+/g) ?? ([] as string[]);
  const fields = omitProperties(toJsonSchema(input), pathNames);
  const queryParameters = Object.entries(method === 'GET' ? (fields.properties ?? {}) : {}).map(([name, schema]) => ({
    name,
    in: 'query',
    required: fields.required?.includes(name) ?? false,
    schema,
  }));
  return {
    summary,
    parameters: [
      ...pathNames.map((name) => ({ name, in: 'path', required: true, schema: { type: 'string' } })),
      ...queryParameters,
    ],
    ...(method !== 'GET' && { requestBody: { content: { 'application/json': { schema: fields } } } }),
    responses: {
      200: { description: 'Success', content: { [isStream ? 'text/event-stream' : 'application/json']: {} } },
      default: {
        description: 'Failure',
        content: { 'application/json': { schema: { $ref: '#/components/schemas/Error' } } },
      },
    },
  };
}

const toJsonSchema = (schema: z.ZodType): JsonSchema => ({
  ...z.toJSONSchema(schema, { io: 'input' }),
  $schema: undefined,
});

const omitProperties = (schema: JsonSchema, names: string[]): JsonSchema =>
  schema.oneOf
    ? { oneOf: schema.oneOf.map((variant) => omitProperties(variant, names)) }
    : {
        ...schema,
        properties: Object.fromEntries(
          Object.entries(schema.properties ?? {}).filter(([name]) => !names.includes(name)),
        ),
        required: schema.required?.filter((name) => !names.includes(name)),
      };
