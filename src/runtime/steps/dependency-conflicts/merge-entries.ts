// Three-way merges of files that consist of named entries. Git sees a conflict wherever two changes are adjacent; these
// see one only where both sides change the same entry.
import { isMap } from '../../../lib/schema-fields.ts';
import type { Versions } from '../../../platform/git/conflicted-files.ts';

/** Both sides changed one entry, or the file has a form that cannot be merged by entries. */
export class EntryConflict extends Error {}

type Resolver<T> = (versions: Versions<T | undefined>, key: string) => T | undefined;

const mapVersions = <T, U>({ base, ours, theirs }: Versions<T>, transform: (value: T) => U): Versions<U> => ({
  base: transform(base),
  ours: transform(ours),
  theirs: transform(theirs),
});

function rejectConflict(): never {
  throw new EntryConflict();
}

/** Unlike deep equality, it treats a reordering of keys as a change. */
const isSameJson = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Takes each entry from the side that changed it. `resolve` decides an entry that both changed. */
function mergeEntries<T>(maps: Versions<Map<string, T>>, resolve: Resolver<T>): [string, T][] {
  return mergeKeyOrder(maps.ours, maps.theirs).flatMap((key): [string, T][] => {
    const versions = mapVersions(maps, (map) => map.get(key));
    const { base, ours, theirs } = versions;
    const isOursCurrent = isSameJson(theirs, base) || isSameJson(theirs, ours);
    const value = isOursCurrent ? ours : isSameJson(ours, base) ? theirs : resolve(versions, key);
    return value === undefined ? [] : [[key, value]];
  });
}

/** Keeps the order of each side, and sorts the keys that both inserted at one position. */
function mergeKeyOrder(ours: Map<string, unknown>, theirs: Map<string, unknown>): string[] {
  const remainingKeys = [...theirs.keys()].reverse();
  const keys = new Set<string>();
  for (const key of ours.keys()) {
    for (let next = remainingKeys.at(-1); next !== undefined; next = remainingKeys.at(-1)) {
      const isDue = !ours.has(next) && (theirs.has(key) || next.localeCompare(key, 'en') < 0);
      if (!isDue && !keys.has(next)) break;
      keys.add(next);
      remainingKeys.pop();
    }
    keys.add(key);
  }
  return [...new Set([...keys, ...remainingKeys.reverse()])];
}

function mergeObjects(versions: Versions<unknown>, resolve: Resolver<unknown>): unknown {
  const maps = mapVersions(versions, (value) => new Map(Object.entries(isMap(value) ? value : {})));
  return Object.fromEntries(mergeEntries(maps, resolve));
}

function haveSameKeyOrder(a: string[], b: string[]): boolean {
  const listSharedKeys = (keys: string[], otherKeys: string[]) => keys.filter((key) => otherKeys.includes(key));
  return isSameJson(listSharedKeys(a, b), listSharedKeys(b, a));
}

/** `isEntryPoint` is set within `exports` and `imports`, where the first matching condition wins. */
function mergeManifestValues(versions: Versions<unknown>, isEntryPoint = false): unknown {
  if (!isMap(versions.ours) || !isMap(versions.theirs)) rejectConflict();
  const { base, ours, theirs } = mapVersions(versions, (value) => Object.keys(isMap(value) ? value : {}));
  const hasConditions = isEntryPoint && [...ours, ...theirs].some((key) => !/^[.#]/.test(key));
  // The result has the key order of `ours`.
  const losesReordering = !haveSameKeyOrder(theirs, base) && !haveSameKeyOrder(theirs, ours);
  if (hasConditions || losesReordering) rejectConflict();
  return mergeObjects(versions, (values, key) =>
    mergeManifestValues(values, isEntryPoint || key === 'exports' || key === 'imports'),
  );
}

/** Never fails: the package manager corrects the result, which only has to offer it the versions of both sides. */
function mergeLockValues(versions: Versions<unknown>): unknown {
  const { ours, theirs } = versions;
  if (Array.isArray(ours) && Array.isArray(theirs)) {
    const getKey = (item: unknown) => String(isMap(item) ? (item.name ?? JSON.stringify(item)) : item);
    const toMap = (list: unknown) => new Map(Array.isArray(list) ? list.map((item) => [getKey(item), item]) : []);
    return mergeEntries(mapVersions(versions, toMap), mergeLockValues).map(([, item]) => item);
  }
  if (!isMap(ours) || !isMap(theirs)) return ours ?? theirs;
  // The fields of a package, such as its checksum, belong to one version.
  const isPackage = typeof ours.version === 'string' && !('lockfileVersion' in ours) && ours.version !== theirs.version;
  if (!isPackage) return mergeObjects(versions, mergeLockValues);
  return String(ours.version).localeCompare(String(theirs.version), 'en', { numeric: true }) > 0 ? ours : theirs;
}

function parseJson(text: string): unknown {
  try {
    return text ? JSON.parse(text) : {};
  } catch {
    return rejectConflict();
  }
}

/** Serializes `value` with the indentation and the line endings of `sample`. */
function formatJsonLike(sample: string, value: unknown): string {
  const json = JSON.stringify(value, null, /^[ \t]+/m.exec(sample)?.[0]);
  return (sample.includes('\r\n') ? json.replaceAll('\n', '\r\n') : json) + sample.slice(sample.trimEnd().length);
}

/** Whether `mergeJsonManifest` would keep the formatting of `text`. */
export const hasStandardJsonFormat = (text: string): boolean => formatJsonLike(text, parseJson(text)) === text;

export const mergeJsonManifest = (versions: Versions): string =>
  formatJsonLike(versions.ours, mergeManifestValues(mapVersions(versions, parseJson)));

export const mergeJsonLock = (versions: Versions): string =>
  formatJsonLike(versions.ours, mergeLockValues(mapVersions(versions, parseJson)));

/** Merges a lock file whose entries are blocks of text. `header` matches the start of a block, which identifies it. */
export function mergeLockBlocks(versions: Versions, header: RegExp): string {
  const blockStart = new RegExp(`^(?=${header.source})`, 'm');
  const splitBlocks = (text: string) => {
    const blocks = new Map<string, string>();
    for (const block of text.split(blockStart)) {
      let key = header.exec(block)?.[0] ?? '';
      while (blocks.has(key)) key += '\0';
      blocks.set(key, block);
    }
    return blocks;
  };
  return mergeEntries(mapVersions(versions, splitBlocks), ({ ours, theirs }) => ours ?? theirs)
    .map(([, block]) => block)
    .join('');
}

const CONFLICT_HUNK = /^<{7} .*?\n(.*?)^\|{7} .*?\n(.*?)^={7}\r?\n(.*?)^>{7} .*?\n/gms;
const TRAILING_COMMA = /,(?=\r?\n$)/;

/**
 * Resolves the `zdiff3` conflicts of `text`, if each of their lines is a whole entry. Group 1 of `entry` is its name.
 */
export function resolveEntryLines(text: string, entry: RegExp): string {
  return text.replace(CONFLICT_HUNK, (_hunk, ours: string, base: string, theirs: string) => {
    const lines = mapVersions({ base, ours, theirs }, (side) => side.match(/.*\r?\n/g) ?? []);
    const maps = mapVersions(lines, (side) => {
      const entries = side.map((line) => [entry.exec(line)?.[1]?.toLowerCase() ?? '', line] as const);
      const map = new Map(entries.map(([name, line]) => [name, line.replace(TRAILING_COMMA, '')]));
      return map.has('') || map.size < side.length ? rejectConflict() : map;
    });
    const merged = mergeEntries(maps, rejectConflict).map(([, line]) => line);
    // Quoted entries are the items of a list or an object, whose last item may have no comma.
    const hasFinalComma = TRAILING_COMMA.test(lines.ours.at(-1) ?? lines.theirs.at(-1) ?? '');
    const needsComma = (line: string, index: number) =>
      /^\s*["']/.test(line) && (hasFinalComma || index < merged.length - 1);
    return merged.map((line, index) => (needsComma(line, index) ? line.replace(/\r?\n$/, ',$&') : line)).join('');
  });
}

/** Adjacent `require` statements of `go.mod`, each on one line or with a block. */
const GO_REQUIRE_SECTION = /^require (?:\([^)]*\)|.*)(?:\n+require (?:\([^)]*\)|.*))*/gm;
const GO_REQUIREMENT = /^(\S+) v\S+( \/\/ indirect)?$/;
const SECTION_PLACEHOLDER = '\0';

/**
 * Merges `go.mod` by its requirements, whatever statements hold them, and formats them as `go mod tidy` does. The rest
 * of the file counts as one entry.
 */
export function mergeGoRequirements(versions: Versions): string {
  const maps = mapVersions(versions, (text) => {
    const lines = (text.match(GO_REQUIRE_SECTION) ?? []).join('\n').split('\n');
    const requirements = lines.flatMap((line) => line.replace(/^(require \(?|\))/, '').trim() || []);
    const entries = requirements.map((line) => [GO_REQUIREMENT.exec(line)?.[1] ?? rejectConflict(), line] as const);
    return new Map([['', text.replace(GO_REQUIRE_SECTION, SECTION_PLACEHOLDER)], ...entries]);
  });
  const [remainder = '', ...requirements] = mergeEntries(maps, rejectConflict)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, value]) => value);
  const parts = remainder.split(SECTION_PLACEHOLDER);
  if (parts.length !== 2) rejectConflict();
  const statements = [false, true]
    .map((isIndirect) => requirements.filter((line) => line.endsWith('// indirect') === isIndirect))
    .filter((lines) => lines.length > 0)
    .map((lines) => (lines.length === 1 ? `require ${lines[0]}` : `require (\n\t${lines.join('\n\t')}\n)`));
  return parts.join(statements.join('\n\n'));
}
