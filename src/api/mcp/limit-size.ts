import { truncateMiddle } from '../../lib/excerpt.ts';
import { isMap } from '../../lib/schema-fields.ts';

/** Codex truncates a result at about 48,000 characters, which would leave invalid JSON. */
export const MAX_RESULT_BYTES = 40_000;
const INITIAL_MAX_ITEMS = 1024;
const CHARACTERS_PER_ITEM = 32;
/** Ids, commits and paths stay whole. */
const MIN_STRING_LENGTH = 300;
const MAX_REPORTED_PATHS = 20;

type Result = Record<string, unknown>;

/** Shortens the longest arrays and strings of `result` until it fits, and lists them under `truncated`. */
export function limitSize(result: Result): Result {
  let limited = result;
  for (let maxItems = INITIAL_MAX_ITEMS; getJsonBytes(limited) > MAX_RESULT_BYTES; ) {
    if (maxItems === 0) throw new Error(`The result cannot be reduced to ${MAX_RESULT_BYTES} bytes.`);
    limited = truncateValues(result, maxItems, Math.max(MIN_STRING_LENGTH, maxItems * CHARACTERS_PER_ITEM));
    maxItems = Math.floor(maxItems * 0.75);
  }
  return limited;
}

const getJsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

function truncateValues(result: Result, maxItems: number, maxLength: number): Result {
  const truncated: { path: string; kept: number; total: number }[] = [];
  const visitEntries = (map: Result, path: string[]): Result =>
    Object.fromEntries(Object.entries(map).map(([key, value]) => [key, visitValue(value, [...path, key])]));
  const visitValue = (value: unknown, path: string[]): unknown => {
    if (typeof value !== 'string' && !Array.isArray(value)) return isMap(value) ? visitEntries(value, path) : value;
    const kept = typeof value === 'string' ? maxLength : maxItems;
    if (value.length > kept) truncated.push({ path: path.join('.'), kept, total: value.length });
    return typeof value === 'string'
      ? truncateMiddle(value, kept)
      : value.slice(0, kept).map((item, index) => visitValue(item, [...path, String(index)]));
  };
  return { ...visitEntries(result, []), truncated: truncated.slice(0, MAX_REPORTED_PATHS) };
}
