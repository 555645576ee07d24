// The settings that run a program outside the sandbox, widen it, or choose where a token or the work goes.

import { SETUP_KEYS } from '../engine/agent-setup.ts';
import { FORGE_IDS, FORGES, isForgeId } from '../engine/forges.ts';
import { isMap } from '../lib/schema-fields.ts';
import { createForgeUrlSchema } from './forge.ts';
import { type KindConfigs, listSections } from './kind-config.ts';
import { toggleSchema } from './values.ts';
import { parseYaml, type Source } from './yaml.ts';

/** The unit of trust: one scalar, one item of a set, or one whole command line. */
export interface PrivilegedValue {
  /** The keys that lead to the value, without list indexes. */
  path: string[];
  value: string | string[];
}

/** Lists that are trusted as a whole, not item by item. */
const ATOMIC_LIST_KEYS = ['command', 'args', 'ssh_args', 'sbatch_args', 'hide'];

/** Reads `source` without its schema, so that it also works on a version that the schema refuses. */
export const listValues = (source: Source): PrivilegedValue[] =>
  flattenValues(parseYaml(source), []).map(normalizeValue);

export const listPrivilegedValues = (kinds: KindConfigs, source: Source): PrivilegedValue[] =>
  listValues(source).filter((entry) => isPrivileged(kinds, entry));

/** Equal for the same value under the same key. */
export const serializeValue = ({ path, value }: PrivilegedValue): string => JSON.stringify([path, value]);

export const formatKey = ({ path }: PrivilegedValue): string => path.join('.');

/** The privileged values of a repository's file that `userSources`, the user's own files, do not already allow. */
export function listValuesNeedingTrust(kinds: KindConfigs, source: Source, userSources: Source[]): PrivilegedValue[] {
  const values = listPrivilegedValues(kinds, source);
  if (values.length === 0) return [];
  const userValues = userSources.flatMap(listValues);
  const allowedValues = new Set(userValues.map(serializeValue));
  const userKeys = new Set(userValues.map(formatKey));
  return values.filter((entry) => {
    const key = formatKey(entry);
    // These two are a risk only where they replace the user's own value.
    const isSafeAlone =
      key === 'sandbox.hide' || FORGE_IDS.some((id) => key === `${id}.url` && entry.value === FORGES[id].publicUrl);
    return !allowedValues.has(serializeValue(entry)) && (!isSafeAlone || userKeys.has(key));
  });
}

function flattenValues(node: unknown, path: string[]): PrivilegedValue[] {
  if (node === null || node === undefined) return [];
  if (isMap(node)) return Object.entries(node).flatMap(([key, child]) => flattenValues(child, [...path, key]));
  if (ATOMIC_LIST_KEYS.includes(path.at(-1) ?? '')) {
    const items = [node].flat().filter((item) => item !== null);
    return [{ path, value: items.map(String) }];
  }
  return Array.isArray(node) ? node.flatMap((item) => flattenValues(item, path)) : [{ path, value: String(node) }];
}

function isPrivileged(kinds: KindConfigs, { path: [section, ...keys], value }: PrivilegedValue): boolean {
  const toggleValue = keys.length === 0 ? toggleSchema.safeParse(value).data : undefined;
  if (isForgeId(section)) return keys[0] === 'url' || keys[0] === 'trigger_label';
  switch (section) {
    case 'sandbox':
      return toggleValue !== true;
    case 'feishu':
    case 'hosts':
      return toggleValue !== false;
    case 'notify':
      return value !== 'false';
    case 'resources':
      return keys[1] !== 'capacity';
    // git runs outside the sandbox in the named directory, with the configuration that it finds there.
    case 'repos':
      return (keys[1] ?? 'path') === 'path' && value !== '.';
    case 'roles': {
      const roleKey = keys.slice(1).find((key) => key !== 'fallback') ?? '';
      if (SETUP_KEYS.some((key) => key === roleKey)) return toggleSchema.safeParse(value).data !== false;
      return ['command', 'args', 'env'].includes(roleKey);
    }
    default:
      return listSections(kinds).some(
        (kindSection) => kindSection.name === section && kindSection.isPrivileged(keys, value),
      );
  }
}

function normalizeValue(entry: PrivilegedValue): PrivilegedValue {
  const forgeId = FORGE_IDS.find((id) => formatKey(entry) === `${id}.url`);
  const url = forgeId && createForgeUrlSchema(forgeId).safeParse(entry.value).data;
  return url ? { path: entry.path, value: url } : entry;
}
