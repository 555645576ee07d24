/** `{{name}}`, or `{{name|text for when it is missing or empty}}`. */
const PLACEHOLDER = /\{\{\s*([\p{L}\p{N}_][\p{L}\p{M}\p{N}_. -]*?)\s*(?:\|([^{}]*))?\}\}/gu;

/** Keyed by `normalizeFieldName`. */
export type TemplateValues = Record<string, string>;

/** Maps a column such as "Due Date" to the template field `due_date`. */
export const normalizeFieldName = (name: string): string =>
  name
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

/** Substitutes in one pass, so placeholders inside `values` are not expanded. */
export const renderTemplate = (template: string, values: TemplateValues): string =>
  template.replace(PLACEHOLDER, (_, name: string, fallback = '') => findValue(values, name) || fallback.trim());

/** Lists the fields of `template` that have no fallback. */
export const listRequiredFields = (template: string): string[] =>
  [...template.matchAll(PLACEHOLDER)].flatMap(([, name = '', fallback]) =>
    fallback === undefined ? normalizeFieldName(name) : [],
  );

export const listLiteralParts = (template: string): string[] =>
  template.split(PLACEHOLDER).filter((_, i) => i % 3 === 0);

const findValue = (values: TemplateValues, name: string): string | undefined =>
  Object.hasOwn(values, normalizeFieldName(name)) ? values[normalizeFieldName(name)] : undefined;
