import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { ForgeSpecs } from '../engine/forges.ts';
import type { Config } from '../engine/spec.ts';
import { patch } from '../lib/patch.ts';
import { commandListSchema } from '../lib/schema-fields.ts';
import { DEFAULT_WEBHOOK_HOST, resolveChatSettings } from './chat-config.ts';
import { resolveCommitSettings } from './commit.ts';
import { DEFAULT_LIMITS, DEFAULT_SETTINGS, getSection, type Layer, parseLayer } from './config-file.ts';
import { resolveForgeSpecs } from './forge.ts';
import { resolveClusterConfig } from './hosts.ts';
import type { KindConfigs } from './kind-config.ts';
import { detectLanguage } from './language.ts';
import { listValuesNeedingTrust, type PrivilegedValue } from './privileged.ts';
import { resolvePullRequestSettings } from './pull-request.ts';
import { resolveResources } from './resources.ts';
import { choosesDebuggerModel, type RoleInheritance, resolveRoles, type SubstituteAgents } from './roles.ts';
import { normalizeLineEndings, readSource } from './text-file.ts';
import { createCountSchema, durationSchema, parseFlag, usdSchema } from './values.ts';
import { createValidationError, type Source } from './yaml.ts';

export interface ConfigFile {
  path: string;
  /** The content, for a URL repository. `path` is then only the file's name in messages. */
  text?: string;
  /** That repository's URL, and the base that the user chose in it. */
  url?: string;
  base?: string;
  /** Whether the user specified the file. Otherwise it was found in a repository. */
  required: boolean;
  /** The file of a secondary repository, which contributes only that repository's commands. */
  isSecondary?: boolean;
}

/** The inputs that a kind of run contributes to its settings. */
export interface RoleDefaults {
  objective: string;
  /** The kind's roles. Defaults to `getDefaultRoleInheritance`. */
  roleInheritance?: RoleInheritance;
  /** Kind-specific layers, which override the configuration files. */
  layers?: Layer[];
}

export interface SettingsInputs extends RoleDefaults {
  kinds: KindConfigs;
  homeFile: string;
  projectFile?: ConfigFile;
  /** The run's current forge settings and resources, which a file may partly override. */
  forges?: ForgeSpecs;
  resources?: Config['resources'];
  flags: { parallel?: number; stack?: boolean; budgetUsd?: number; verify?: string[]; sandbox?: false };
}

/** Where `setup` or `verify` is unset it is to be detected; `[]` means none. */
export interface Settings {
  config: Config;
  repoDefaults: { setup?: string[]; verify?: string[]; copy: string[] };
  repos: Record<string, { path: string; base?: string; setup?: string[]; verify?: string[]; copy?: string[] }>;
  substituteAgents: SubstituteAgents;
  /** The source layers, lowest precedence first. */
  layers: Layer[];
  /** The values of a repository's own file that apply only if the user wrote or has trusted them. */
  privileged?: { source: Source; values: PrivilegedValue[] };
}

/** Does not apply the trust rule: for a repository's own file, call `loadTrustedSettings`. */
export function loadSettings(inputs: SettingsInputs): Settings {
  const { kinds, homeFile, projectFile, flags, objective, roleInheritance, layers: kindLayers = [] } = inputs;
  const projectLayers = projectFile ? readLayer(kinds, projectFile) : [];
  const project = projectFile?.isSecondary ? projectLayers.map(pickRepositoryKeys) : projectLayers;
  for (const layer of [...project, ...kindLayers]) {
    const sharedKey = (['max_agents', 'webhook', 'dashboard'] as const).find((key) => layer[key]);
    const message = `is shared by all runs, so it belongs in ${homeFile}`;
    if (sharedKey) throw createValidationError(layer.source, [{ path: [sharedKey], message }]);
  }
  const home = readHomeLayer(kinds, homeFile);
  const layers = [...home, ...project, ...kindLayers];
  const mergedLayer = mergeObjects(layers);
  const { roles, substituteAgents } = resolveRoles(layers, roleInheritance);
  const verify = parseFlag('--verify', commandListSchema.optional(), flags.verify?.length ? flags.verify : undefined);
  const { usd, tokens, time, job_hours } = mergeObjects(layers.map((layer) => layer.budget));
  const settings: Settings = {
    config: {
      parallel:
        parseFlag('--parallel', createCountSchema(1).optional(), flags.parallel) ??
        mergedLayer.parallel ??
        DEFAULT_SETTINGS.parallel,
      parallelChecks: mergedLayer.parallel_checks,
      stack: flags.stack ?? mergedLayer.stack,
      hosts: resolveClusterConfig(mergedLayer.hosts),
      protected: mergedLayer.protected ?? [],
      sandbox: (flags.sandbox ?? mergedLayer.sandbox) === false ? false : resolveSandboxPaths(layers),
      language: mergedLayer.language ?? detectLanguage(objective),
      commit: resolveCommitSettings(layers),
      budget: {
        usd: parseFlag('--budget', usdSchema.optional(), flags.budgetUsd) ?? usd,
        tokens,
        ms: time,
        jobHours: job_hours,
      },
      prices: resolvePrices(layers),
      limits: resolveLimits(layers),
      ...resolveForgeSpecs(layers, inputs.forges),
      pullRequest: resolvePullRequestSettings(layers),
      ...resolveChatSettings(mergedLayer),
      resources: resolveResources(layers, inputs.resources),
      roles,
      hasDebuggerModel: choosesDebuggerModel(layers) || undefined,
    },
    repoDefaults: { setup: mergedLayer.setup, verify: verify ?? mergedLayer.verify, copy: mergedLayer.copy ?? [] },
    repos: resolveRepoSettings(layers, verify),
    substituteAgents,
    layers,
  };
  if (project[0] && !projectFile?.required && !projectFile?.isSecondary) {
    const { source } = project[0];
    const userSources = [...home, ...kindLayers].map((layer) => layer.source);
    settings.privileged = { source, values: listValuesNeedingTrust(kinds, source, userSources) };
  }
  return settings;
}

/** None of these keys is privileged, so a secondary repository's file needs no trust. */
const pickRepositoryKeys = (layer: Layer): Layer =>
  Object.fromEntries(
    Object.entries(layer).filter(([key]) => ['source', 'setup', 'verify', 'copy', 'protected'].includes(key)),
  ) as Layer;

/** The maximum number of concurrent agents across all runs of a home. */
export function loadMaxAgents(kinds: KindConfigs, homeFile: string): number {
  return readHomeLayer(kinds, homeFile)[0]?.max_agents ?? DEFAULT_SETTINGS.max_agents;
}

/** The address on which the service listens for forge webhooks, if any. */
export function loadWebhook(kinds: KindConfigs, homeFile: string): { host: string; port: number } | undefined {
  const configured = readHomeLayer(kinds, homeFile)[0]?.webhook;
  return configured && { host: configured.host ?? DEFAULT_WEBHOOK_HOST, port: configured.port };
}

export function readLayer(kinds: KindConfigs, { path, text, required }: ConfigFile): Layer[] {
  if (text !== undefined) return [parseLayer(kinds, { name: path, text: normalizeLineEndings(text) }, undefined)];
  if (!required && !existsSync(path)) return [];
  return [parseLayer(kinds, readSource(path, 1), dirname(resolve(path)))];
}

/** Empty if the home has no configuration file. */
export const readHomeLayer = (kinds: KindConfigs, homeFile: string): Layer[] =>
  readLayer(kinds, { path: homeFile, required: false });

/** The section of the kind `name`, merged over `layers`. */
export const mergeSection = (layers: Layer[], name: string): object =>
  mergeObjects(layers.map((layer) => getSection(layer, name)));

const mergeObjects = <T extends object>(maps: (T | undefined)[]): Partial<T> =>
  maps.reduce<Partial<T>>((all, map) => patch(all, map ?? {}), {});

function resolveSandboxPaths(layers: Layer[]) {
  const { write = [], hide = [] } = mergeObjects(
    layers.map(({ sandbox }) => (typeof sandbox === 'object' ? sandbox : {})),
  );
  return { write, hide };
}

function resolvePrices(layers: Layer[]): Config['prices'] {
  const entries = layers.flatMap((layer) => Object.entries(layer.prices ?? {}));
  return Object.fromEntries(
    entries.map(([model, { input, output, cached = input, cache_write: cacheWrite }]) => [
      model,
      { input, output, cached, cacheWrite },
    ]),
  );
}

function resolveLimits(layers: Layer[]): Config['limits'] {
  const configured = mergeObjects(layers.map((layer) => layer.limits));
  return {
    failures: configured.failures ?? DEFAULT_LIMITS.failures,
    reworks: configured.reworks ?? DEFAULT_LIMITS.reworks,
    planReworks: configured.plan_reworks ?? DEFAULT_LIMITS.plan_reworks,
    rounds: configured.rounds ?? DEFAULT_LIMITS.rounds,
    stepMs: configured.step ?? durationSchema.parse(DEFAULT_LIMITS.step),
    silenceMs: configured.silence ?? durationSchema.parse(DEFAULT_LIMITS.silence),
    checkMs: configured.check ?? durationSchema.parse(DEFAULT_LIMITS.check),
  };
}

function resolveRepoSettings(layers: Layer[], verify: string[] | undefined): Settings['repos'] {
  const byName = new Map<string, Settings['repos'][string]>();
  for (const layer of layers) {
    for (const [name, repo] of Object.entries(layer.repos ?? {})) {
      const { path, ...rest } = { ...byName.get(name), ...repo, ...(verify && { verify }) };
      if (!path)
        throw createValidationError(layer.source, [
          { path: ['repos', name], message: 'needs a path or URL as "path"' },
        ]);
      byName.set(name, { path, ...rest });
    }
  }
  return Object.fromEntries(byName);
}
