// GitHub's published OpenAPI description, which the fake's REST requests and responses must satisfy.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import envPaths from 'env-paths';
import { execa } from 'execa';
import { extract } from 'tar';

const VERSION = '24.0.0';
const CACHE_DIRECTORY = envPaths('codearmy', { suffix: '' }).cache;
const DESCRIPTION_FILE = join(CACHE_DIRECTORY, `github-openapi-${VERSION}.json`);

const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } });
const operations = new Map();
let description: object | undefined;

/** The package unpacks to 400 MB, so it is no dependency: only one of its files is kept. */
export async function ensureOpenApiDescription() {
  if (!existsSync(DESCRIPTION_FILE)) {
    mkdirSync(CACHE_DIRECTORY, { recursive: true });
    const cwd = mkdtempSync(join(CACHE_DIRECTORY, 'github-openapi-'));
    const { stdout: archive } = await execa('npm', ['pack', '--silent', `@octokit/openapi@${VERSION}`], { cwd });
    const entry = 'package/generated/api.github.com.json';
    await extract({ cwd, file: join(cwd, archive) }, [entry]);
    renameSync(join(cwd, entry), DESCRIPTION_FILE);
    rmSync(cwd, { recursive: true });
  }
  description ??= JSON.parse(readFileSync(DESCRIPTION_FILE, 'utf8'));
  return description;
}

/** Throws if GitHub has no such operation. */
export function getOperation(method, template) {
  const key = `${method} ${template}`;
  const operation = description.paths[template]?.[method.toLowerCase()];
  if (!operation) throw new Error(`GitHub has no operation ${key}`);
  if (!operations.has(key)) operations.set(key, resolveReferences(operation));
  return operations.get(key);
}

/** Also rewrites OpenAPI 3.0's `nullable` without a `type`, which Ajv rejects. */
function resolveReferences(node) {
  if (typeof node !== 'object' || node === null) return node;
  if (Array.isArray(node)) return node.map(resolveReferences);
  const { $ref, example, examples, ...fields } = node;
  if ($ref) return resolveReferences($ref.split('/').reduce((parent, key) => parent[key] ?? parent, description));
  const { nullable, ...schema } = Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [key, resolveReferences(value)]),
  );
  return nullable === true ? { anyOf: [schema, { type: 'null' }] } : schema;
}

const getJsonSchema = (message) => message?.content?.['application/json']?.schema;

function assertValid(schema, value, label) {
  const validate = ajv.compile(schema);
  if (!validate(value)) throw new Error(`${label}: ${ajv.errorsText(validate.errors)}`);
}

/** Throws for an undocumented parameter or an invalid body. GitHub itself ignores many of these. */
export function assertValidRequest(operation, query, body) {
  const schema = getJsonSchema(operation.requestBody);
  const bodyKeys = [schema, ...(schema?.oneOf ?? schema?.anyOf ?? [])].flatMap((variant) =>
    Object.keys(variant?.properties ?? {}),
  );
  const undocumentedKeys = [
    ...Object.keys(query).filter((key) => !operation.parameters?.some(({ name }) => name === key)),
    ...Object.keys(body ?? {}).filter((key) => !bodyKeys.includes(key)),
  ];
  if (undocumentedKeys.length > 0) throw new Error(`${operation.operationId} has no ${undocumentedKeys}`);
  if (schema) assertValid(schema, body, `The request to ${operation.operationId}`);
}

/** Adds the required fields that the fake does not model to `value`, and validates the result. */
export function createResponse(operation, value) {
  const [status, response] = Object.entries(operation.responses).find(([code]) => code.startsWith('2'));
  const schema = getJsonSchema(response);
  if (!schema) return { status: Number(status) };
  const body = completeValue(schema, value, operation.operationId);
  assertValid(schema, body, `The response of ${operation.operationId}`);
  return { status: Number(status), body };
}

/** Throws for a field that the schema does not declare, so that the fake cannot invent one. */
function completeValue(schema, value, path) {
  const variants = schema.anyOf ?? schema.oneOf;
  if (value === null || (value === undefined && variants?.at(-1).type === 'null')) return null;
  if (variants) {
    const hasSameType = ({ type }) => type === typeof value;
    const declaresKeys = ({ properties }) => properties && Object.keys(value ?? {}).every((key) => properties[key]);
    return completeValue(
      (typeof value === 'object' ? variants.find(declaresKeys) : undefined) ??
        variants.findLast(hasSameType) ??
        variants[0],
      value,
      path,
    );
  }
  if (schema.type === 'array') return (value ?? []).map((item) => completeValue(schema.items, item, path));
  if (!schema.properties)
    return value ?? schema.enum?.[0] ?? { string: '', boolean: false, object: {} }[schema.type] ?? 0;
  const undeclaredKey = Object.keys(value ?? {}).find((key) => !schema.properties[key]);
  if (undeclaredKey) throw new Error(`${path} has no field ${undeclaredKey}`);
  const keys = [...new Set([...Object.keys(value ?? {}), ...(schema.required ?? [])])];
  return Object.fromEntries(
    // A few schemas require a field that they do not declare.
    keys.map((key) => [key, completeValue(schema.properties[key] ?? {}, value?.[key], `${path}.${key}`)]),
  );
}
