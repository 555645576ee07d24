// Renders the editors' JSON Schemas as tables of keys.
import { renderTable } from './markdown.mjs';

const TYPE_NAMES = { array: 'list', object: 'map' };

const formatCode = (text) => `\`${text}\``;

/** The alternatives of `schema`. The "one item for a list of one" alternative is a general rule, and is left out. */
function listAlternatives(schema) {
  const alternatives = schema.anyOf ?? schema.allOf;
  if (!alternatives) return [schema];
  return alternatives[0].type === 'array' ? [alternatives[0]] : alternatives.flatMap(listAlternatives);
}

function formatType(schema) {
  const names = listAlternatives(schema).flatMap((alternative) => {
    if (alternative.$ref) return alternative.$ref.split('/').at(-1);
    if (alternative.enum) return alternative.enum.map(formatCode);
    if (schema.title ?? alternative.title) return (schema.title ?? alternative.title).replace(/^a /, '');
    const types = [alternative.type ?? []].flat().filter((type) => type !== 'null');
    // Text also accepts unquoted numbers and booleans.
    return types.length === 3 && types.includes('number') ? 'string' : types.map((type) => TYPE_NAMES[type] ?? type);
  });
  return new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(new Set(names));
}

/** Every key below `schema`, depth first. A list adds `[]` to the path, and a map with free keys adds `NAME`. */
export function listKeys(schema, parentPath = '') {
  const joinPath = (key) => (parentPath ? `${parentPath}.${key}` : key);
  return listAlternatives(schema).flatMap(({ properties = {}, required = [], items, additionalProperties }) => [
    ...Object.entries(properties).flatMap(([key, property]) => [
      { path: joinPath(key), schema: property, isRequired: required.includes(key) },
      ...listKeys(property, joinPath(key)),
    ]),
    ...(items ? listKeys(items, `${parentPath}[]`) : []),
    ...(typeof additionalProperties === 'object' ? listKeys(additionalProperties, joinPath('NAME')) : []),
  ]);
}

/** A default that is not a literal is the last sentence of the description, as `Default: detected.` */
function renderRow({ path, schema, isRequired }) {
  if (!schema.description) throw new Error(`The key ${path} needs a description in its zod schema`);
  const [description, computedDefault = ''] = schema.description.split(/ ?Default: (.*)\.$/);
  const hasLiteralDefault = schema.default !== undefined && typeof schema.default !== 'object';
  const defaultText = hasLiteralDefault ? formatCode(schema.default) : computedDefault;
  return [formatCode(path), formatType(schema), isRequired ? 'required' : defaultText, description];
}

export const renderKeys = (keys) => renderTable(['Key', 'Type', 'Default', 'Description'], keys.map(renderRow));
