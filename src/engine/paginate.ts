import { MAX_PAYLOAD_CHARACTERS } from './protocol.ts';

/** Splits `items` into pages that each fit in a payload. An empty list has no pages. */
export function paginate<T>(items: T[]): T[][] {
  const pages: T[][] = [];
  let size = Infinity;
  for (const item of items) {
    const { length } = JSON.stringify(item);
    if (size + length > MAX_PAYLOAD_CHARACTERS) {
      pages.push([]);
      size = 0;
    }
    pages.at(-1)?.push(item);
    size += length;
  }
  return pages;
}
