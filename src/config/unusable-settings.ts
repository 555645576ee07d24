import { hash } from 'node:crypto';
import { FORGE_IDS, FORGES } from '../engine/forges.ts';
import type { RunSpec } from '../engine/spec.ts';
import type { ValidationIssue } from '../lib/schema-fields.ts';
import { getSection, type Layer } from './config-file.ts';
import { type KindConfigs, listSections } from './kind-config.ts';

/** A key that a file sets, and why it would have no effect. */
interface UnusableSetting extends ValidationIssue {
  /** A digest of the key and its value. */
  digest: string;
}

type Path = ValidationIssue['path'];

/** The keys of `layer` that the run does not use. `roles` are those that it calls or inherits settings from. */
export function listInapplicableSettings(
  kinds: KindConfigs,
  layer: Layer,
  spec: RunSpec,
  roles: string[],
): UnusableSetting[] {
  const { kind, repos, config } = spec;
  const { label, unusedKeys } = kinds[kind].config;
  const otherSections = listSections(kinds).flatMap(({ name }) => (name === kind ? [] : name));
  const repoNames = repos.map(({ name }) => name);
  const listUnknownNames = (key: 'roles' | 'repos', existingNames: string[]) =>
    Object.keys(layer[key] ?? {})
      .filter((name) => !existingNames.includes(name))
      .map((name) => ({ path: [key, name], message: `is not among this run's ${key}: ${existingNames.join(', ')}` }));
  const noCheckoutMessage = 'does not apply to a URL repository, which has no checkout to copy from';
  return filterConfiguredSettings(layer, [
    ...[...unusedKeys, ...otherSections]
      .filter((key) => !(key === 'parallel' && layer.parallel === 1))
      .map((key) => ({ path: key.split('.'), message: `does not apply to ${label}` })),
    ...listUnknownNames('roles', roles),
    ...listUnknownNames('repos', repoNames),
    ...repos.flatMap(({ name, isUrl }) => (isUrl ? { path: ['repos', name, 'copy'], message: noCheckoutMessage } : [])),
    ...(repos.every(({ isUrl }) => isUrl) ? [{ path: ['copy'], message: noCheckoutMessage }] : []),
    ...FORGE_IDS.flatMap((id) =>
      layer[id] && !config[id] ? { path: [id], message: `needs a "url" and a "${FORGES[id].projectKey}"` } : [],
    ),
  ]);
}

/** The keys of `layer` that apply only at the start of the run, unless their values are the run's own. */
export function listFrozenSettings(
  kinds: KindConfigs,
  layer: Layer,
  { kind, repos, config }: RunSpec,
): UnusableSetting[] {
  const issues: ValidationIssue[] = [];
  const addIssue = (path: Path, reason: string) =>
    issues.push({ path, message: `cannot change during a run: ${reason}` });
  for (const { name, baseRef, baseCommit } of repos) {
    const base = layer.repos?.[name]?.base;
    const isSame = base && (baseCommit.startsWith(base) || `/${baseRef}`.endsWith(`/${base}`));
    if (base && !isSame) addIssue(['repos', name, 'base'], `its work is built on ${baseRef ?? baseCommit}`);
  }
  const { hosts } = layer;
  const remote = typeof hosts === 'object' ? hosts.remote : undefined;
  if (config.hosts && remote !== config.hosts.remote)
    addIssue(remote ? ['hosts', 'remote'] : ['hosts'], `steps on other hosts depend on ${config.hosts.remote}`);
  const { section } = kinds[kind].config;
  if (section) for (const key of Object.keys(getSection(layer, kind))) addIssue([kind, key], section.frozenReason);
  return filterConfiguredSettings(layer, issues);
}

export const listUnusableSettings = (kinds: KindConfigs, layer: Layer, spec: RunSpec): UnusableSetting[] => [
  ...listInapplicableSettings(kinds, layer, spec, Object.keys(spec.config.roles)),
  ...listFrozenSettings(kinds, layer, spec),
];

function filterConfiguredSettings(layer: Layer, issues: ValidationIssue[]): UnusableSetting[] {
  return issues.flatMap((issue) => {
    const value = issue.path.reduce<unknown>((parent, key) => Reflect.get(Object(parent), key), layer);
    if (value === undefined) return [];
    return { ...issue, digest: hash('sha256', JSON.stringify([issue.path, value])).slice(0, 8) };
  });
}
