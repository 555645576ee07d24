import { type Document, isAlias, isMap, isNode, isScalar, isSeq, type Node, type YAMLMap } from 'yaml';
import { isMap as isRecord } from '../lib/schema-fields.ts';

/** Enough for each task of the largest plan to merge every key that a task has, several times. */
const MAX_MERGED_KEYS = 500_000;

/** An error at `offset` in the text of a document. */
export class YamlValueError extends Error {
  readonly offset: number;

  constructor(node: unknown, message: string) {
    super(message);
    this.offset = (isNode(node) && node.range?.[0]) || 0;
  }
}

/** The options under which the `yaml` package parses in linear time. `convertDocument` finds duplicate keys instead. */
export const LINEAR_PARSING = { uniqueKeys: false, resolveKnownTags: false };

/**
 * The value of `document`, in which aliases share one value. It replaces `Document.toJS`, which scans the document for
 * each alias. Throws a `YamlValueError` for a duplicate key, or if merge keys copy too many keys.
 */
export function convertDocument(document: Document): unknown {
  const anchors = new Map<string, unknown>();
  let mergedKeyCount = 0;

  function convertNode(node: unknown): unknown {
    if (isAlias(node)) {
      if (!anchors.has(node.source)) throw new YamlValueError(node, `*${node.source} has no anchor before it`);
      return anchors.get(node.source);
    }
    if (!isMap(node) && !isSeq(node) && !isScalar(node)) return null;
    const value = isMap(node) ? convertMap(node) : isSeq(node) ? node.items.map(convertNode) : node.value;
    if (node.anchor) anchors.set(node.anchor, value);
    return value;
  }

  function convertMap(map: YAMLMap): Record<string, unknown> {
    const entries = new Map<string, unknown>();
    const ownKeys = new Set<string>();
    for (const pair of map.items) {
      if (isMergeKey(pair.key)) {
        for (const source of [convertNode(pair.value)].flat()) mergeInto(entries, source, pair.key);
        continue;
      }
      const key = convertNode(pair.key) ?? '';
      if (typeof key === 'object') throw new YamlValueError(pair.key, 'a key must be text');
      if (ownKeys.has(String(key))) throw new YamlValueError(pair.key, 'this key appears twice; keep one');
      ownKeys.add(String(key));
      entries.set(String(key), convertNode(pair.value));
    }
    return Object.fromEntries(entries);
  }

  function mergeInto(entries: Map<string, unknown>, source: unknown, mergeKey: Node): void {
    if (!isRecord(source)) throw new YamlValueError(mergeKey, '"<<" takes a map, or a list of maps');
    for (const [key, value] of Object.entries(source)) {
      if (++mergedKeyCount > MAX_MERGED_KEYS)
        throw new YamlValueError(mergeKey, '"<<" copies more than the limit of 500,000 keys in all');
      if (!entries.has(key)) entries.set(key, value);
    }
  }

  return convertNode(document.contents);
}

const isMergeKey = (key: unknown): key is Node => isScalar(key) && key.type === 'PLAIN' && key.source === '<<';
