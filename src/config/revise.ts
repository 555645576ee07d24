import { dirname, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { mapForges } from '../engine/forges.ts';
import { listCustomRoles, type Role } from '../engine/roles.ts';
import type { AgentSpec, Config, RepoSpec, RunSpec } from '../engine/spec.ts';
import { InputError } from '../lib/errors.ts';
import { omitUndefined } from '../lib/omit-undefined.ts';
import { resolveCommitSettings } from './commit.ts';
import { loadSettings } from './config.ts';
import { type Layer, parseLayer } from './config-file.ts';
import { resolveForgeSpecs } from './forge.ts';
import { reviseClusterConfig } from './hosts.ts';
import type { KindConfig, KindConfigs } from './kind-config.ts';
import { resolvePullRequestSettings } from './pull-request.ts';
import { resolveResources } from './resources.ts';
import { choosesDebuggerModel, DEFAULT_ROLE_INHERITANCE, resolveRoles } from './roles.ts';
import { readSource } from './text-file.ts';
import { listFrozenSettings, listUnusableSettings } from './unusable-settings.ts';
import { createValidationError } from './yaml.ts';

/**
 * Returns `spec` with the settings in `file` applied. Throws for a setting that cannot take effect. The caller must
 * verify a repository's new `source`.
 */
export function reviseRunSpec(kinds: KindConfigs, spec: RunSpec, file: string, homeFile: string): RunSpec {
  const revision = readRevision(kinds, spec, file);
  const settings = loadSettings({
    kinds,
    homeFile,
    // The file may omit a repository's path, which `spec` already has.
    layers: [{ ...revision, repos: undefined }],
    flags: {},
    objective: spec.objective,
    forges: spec.config,
    resources: spec.config.resources,
  });
  const [old, next] = [spec.config, settings.config];
  const pickSetting = <Key extends keyof Config>(key: Key, override: unknown) =>
    (override === undefined ? old : next)[key];

  const limits = Object.keys(revision.limits ?? {}).map((key) => LIMIT_KEYS[key] ?? (key as keyof Config['limits']));
  const kindConfig = kinds[spec.kind].config;
  const roles = new Set([...Object.keys(old.roles), ...listCustomRoles(kindConfig.hasTaskRoles ? revision.roles : {})]);
  const config: Config = {
    parallel: pickSetting('parallel', revision.parallel),
    parallelChecks: pickSetting('parallelChecks', revision.parallel_checks),
    stack: pickSetting('stack', revision.stack),
    hosts: reviseClusterConfig(old.hosts, revision.hosts ? next.hosts : undefined),
    protected: pickSetting('protected', revision.protected),
    sandbox: reviseSandbox(old.sandbox, next.sandbox, revision.sandbox),
    language: pickSetting('language', revision.language),
    commit: resolveCommitSettings([{ commit: old.commit }, revision]),
    budget: {
      usd: pickSetting('budget', revision.budget?.usd).usd,
      tokens: pickSetting('budget', revision.budget?.tokens).tokens,
      ms: pickSetting('budget', revision.budget?.time).ms,
      jobHours: pickSetting('budget', revision.budget?.job_hours).jobHours,
    },
    resources: resolveResources([revision], old.resources),
    ...resolveForgeSpecs(
      [revision],
      mapForges((id) => old[id] ?? (revision[id] === undefined ? undefined : next[id])),
    ),
    pullRequest: resolvePullRequestSettings([revision], old.pullRequest),
    feishu: pickSetting('feishu', revision.feishu),
    notify: pickSetting('notify', revision.notify),
    prices: { ...old.prices, ...next.prices },
    limits: { ...old.limits, ...Object.fromEntries(limits.map((key) => [key, next.limits[key]])) },
    roles: Object.fromEntries([...roles].map((role) => [role, reviseRole(role, old, kindConfig, revision)])),
    hasDebuggerModel: choosesDebuggerModel([revision]) || old.hasDebuggerModel,
  };

  const reviseRepo = (repo: RepoSpec): RepoSpec => {
    const overrides = revision.repos?.[repo.name];
    const pickList = (key: 'setup' | 'verify' | 'copy') => overrides?.[key] ?? revision[key] ?? repo[key];
    const [setup, verify] = [overrides?.setup ?? revision.setup, overrides?.verify ?? revision.verify];
    return {
      ...repo,
      detectsSetup: setup ? undefined : repo.detectsSetup,
      optional: repo.optional?.filter((command) => !setup?.includes(command) && !verify?.includes(command)),
      omitted: verify ? undefined : repo.omitted,
      projectChecks: verify ? undefined : repo.projectChecks,
      source: overrides?.path ?? repo.source,
      setup: pickList('setup'),
      verify: pickList('verify'),
      copy: pickList('copy'),
    };
  };
  const [first, ...others] = spec.repos;
  const revised: RunSpec = { ...spec, config, repos: [reviseRepo(first), ...others.map(reviseRepo)] };
  assertSettingsApply(kinds, revision, revised);
  return revised;
}

/** A value that the run's files already had at its start is not a change. */
function assertSettingsApply(kinds: KindConfigs, revision: Layer, spec: RunSpec): void {
  // The repository's own file serves every kind of run.
  const isShared = spec.repos.some(
    ({ source = '' }) => resolve(revision.source.name) === join(source, 'codearmy.yaml'),
  );
  const unusable = isShared ? listFrozenSettings(kinds, revision, spec) : listUnusableSettings(kinds, revision, spec);
  const changed = unusable.filter(({ digest }) => !spec.startSettingDigests?.includes(digest));
  if (changed.length > 0) throw createValidationError(revision.source, changed);
}

/** Preserves the paths that `override` omits, and a loop's read-only mode. */
function reviseSandbox(old: Config['sandbox'], next: Config['sandbox'], override: Layer['sandbox']): Config['sandbox'] {
  if (override === undefined) return old;
  return old && next ? { ...old, ...(typeof override === 'object' && omitUndefined(override)) } : next;
}

function readRevision(kinds: KindConfigs, spec: RunSpec, file: string): Layer {
  const { validateRevisionFile, namesAllRoles } = kinds[spec.kind].config;
  const validationError = validateRevisionFile?.(spec, file);
  if (validationError) throw new InputError(validationError);
  const roles = Object.keys(spec.config.roles);
  const customRoles = namesAllRoles ? roles : roles.filter((role) => !DEFAULT_ROLE_INHERITANCE[role]);
  const revision = parseLayer(kinds, readSource(file, 1), dirname(resolve(file)), customRoles);
  // The kind's roles only inherited their initial settings from these two, so setting one now would have no effect.
  const unusedRole =
    namesAllRoles && ['executor', 'reviewer'].find((role) => revision.roles?.[role] && !roles.includes(role));
  const message = `name the ${spec.kind}'s own roles instead: ${roles.join(', ')}`;
  if (unusedRole) throw createValidationError(revision.source, [{ path: ['roles', unusedRole], message }]);
  return revision;
}

/** The file overrides the role's current settings, so setting only `model` never changes the agent. */
function reviseRole(
  role: Role,
  { roles: old }: Config,
  { customRoleParent }: KindConfig,
  revision: Layer,
): AgentSpec[] {
  const knownParent = DEFAULT_ROLE_INHERITANCE[role] ?? customRoleParent;
  const [parentRole = 'executor', agents = []] = [knownParent, old[role]];
  const inheritsParent = knownParent !== undefined && (!old[role] || isDeepStrictEqual(agents, old[parentRole]));
  const roles = {
    ...(inheritsParent && { [parentRole]: revision.roles?.[parentRole] }),
    [role]: revision.roles?.[role],
  };
  if (Object.values(roles).every((override) => override === undefined)) return agents;

  const [first, ...fallback] = agents.length > 0 ? agents : (old[parentRole] ?? []);
  const currentAgent = first && { model: undefined, effort: undefined, ...first, fallback };
  const layers = [{ [parentRole]: currentAgent }, roles].map((layerRoles) => ({ ...revision, roles: layerRoles }));
  const keepsDefaultModel = ({ model }: AgentSpec) => first?.modelIsDefault && first.model === model;
  return (resolveRoles(layers, { [role]: parentRole }).roles[role] ?? []).map((spec) =>
    keepsDefaultModel(spec) ? { ...spec, modelIsDefault: true } : spec,
  );
}

const LIMIT_KEYS: Record<string, keyof Config['limits']> = {
  plan_reworks: 'planReworks',
  step: 'stepMs',
  silence: 'silenceMs',
  check: 'checkMs',
};
