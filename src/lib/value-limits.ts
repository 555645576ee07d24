/** Schemas and renderers are recursive, and no real input is nested half as deep. */
const MAX_DEPTH = 100;

interface ValueSize {
  /** Text length plus one separator per value: a lower bound on the serialized size without aliases. */
  size: number;
  depth: number;
}

/** Returns an error if `root` exceeds `maxMegabytes` or `MAX_DEPTH`. An aliased value counts once per reference. */
export function validateExpandedSize(root: unknown, maxMegabytes: number): string | undefined {
  const extents = new Map<object, ValueSize>();
  function measureValue(value: unknown, level: number): ValueSize {
    if (typeof value !== 'object' || value === null)
      return { size: 1 + (typeof value === 'string' ? value.length : 0), depth: 0 };
    if (level > MAX_DEPTH) return { size: 0, depth: Infinity };
    const cached = extents.get(value);
    if (cached) return cached;
    const extent = { size: Array.isArray(value) ? 1 : 1 + Object.keys(value).join('').length, depth: 1 };
    for (const child of Object.values(value)) {
      const { size, depth } = measureValue(child, level + 1);
      extent.size += size;
      extent.depth = Math.max(extent.depth, depth + 1);
    }
    extents.set(value, extent);
    return extent;
  }

  const { size, depth } = measureValue(root, 0);
  if (depth > MAX_DEPTH) return `is nested more than ${MAX_DEPTH} levels deep; flatten it`;
  if (size <= maxMegabytes * 2 ** 20) return undefined;
  return `is larger than the limit of ${maxMegabytes} MB with its aliases expanded; shorten it`;
}
