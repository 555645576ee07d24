import { createLineError, getErrorMessage } from '../lib/errors.ts';
import { isMap } from '../lib/schema-fields.ts';
import type { Source } from './yaml.ts';

/** Parses one object from each line that is not blank. `example` is a valid line, for the error message. */
export function parseJsonLines({ name, text }: Source, example: string) {
  return text.split('\n').flatMap((json, index) => {
    // Trimming also drops the byte order mark of a file that was appended to this one.
    if (json.trim() === '') return [];
    try {
      const value: unknown = JSON.parse(json.trim());
      if (!isMap(value)) throw new Error('it is another kind of value');
      return { line: index + 1, value };
    } catch (error) {
      const rule = `each line must be one JSON object, such as ${example}`;
      throw createLineError(name, index + 1, `${rule} (${getErrorMessage(error)})`);
    }
  });
}
