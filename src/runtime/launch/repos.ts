import { join, resolve } from 'node:path';
import { isInstalled } from '../../agents/installation.ts';
import type { ConfigFile, RoleDefaults, Settings } from '../../config/config.ts';
import { detectCommands, detectPrimarySetup } from '../../config/detect/index.ts';
import type { RepoSpec } from '../../engine/spec.ts';
import { InputError } from '../../lib/errors.ts';
import { normalizeId, validateId } from '../../lib/ids.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { LaunchContext } from './prepared-run.ts';
import type { Source } from './sources.ts';
import { loadTrustedSettings } from './trust.ts';

const CONFIG_FILE = 'codearmy.yaml';

export interface RepoOptions {
  repo?: string[];
  base?: string;
  config?: string;
  verify?: string[];
  /** Supplies `setup` and `verify` where they are not configured, in place of detection, and adds to `copy`. */
  getFallbackSettings?(origin: Source): Promise<Settings['repoDefaults']>;
  parallel?: number;
  stack?: boolean;
  budget?: number;
  sandbox?: boolean;
}

interface ResolvedRepo extends Omit<RepoSpec, 'branch'> {
  origin: Source;
}

/** Resolves the settings and the repositories together, since each may reference the other. */
export async function resolveRepos(context: LaunchContext, options: RepoOptions, roleDefaults: RoleDefaults) {
  const { kinds, sources, resolvePath } = context;
  const flags = {
    parallel: options.parallel,
    stack: options.stack,
    budgetUsd: options.budget,
    verify: options.verify,
    sandbox: options.sandbox === false ? (false as const) : undefined,
  };
  const loadRepoSettings = (projectFile: ConfigFile) =>
    loadTrustedSettings(context, { kinds, projectFile, flags, ...roleDefaults });

  const { firstSource, repoConfigFile } = await openFirstRepository(context, options.repo?.[0], options.base);
  const settings = await loadRepoSettings(
    options.config ? { path: resolvePath(options.config), required: true } : repoConfigFile,
  );

  const namedRepos = Object.entries(settings.repos);
  const entries: [string | undefined, Settings['repos'][string]][] = options.repo
    ? options.repo.map(
        (path) =>
          namedRepos.find(([name, repo]) => name === path || repo.path === resolve(resolvePath(path))) ?? [
            undefined,
            { path },
          ],
      )
    : namedRepos.length > 0
      ? namedRepos
      : [[undefined, { path: '.' }]];

  const repos: ResolvedRepo[] = [];
  const protectedGlobs = new Set(settings.config.protected);
  for (const [name, entry] of entries) {
    const origin = await sources.open(entry.path, options.base ?? entry.base);
    // One repository's configuration file does not apply to another repository.
    const sharedDefaults =
      options.config || namedRepos.length > 0 || origin === firstSource ? settings.repoDefaults : undefined;
    // --config replaces the file of a single repository. With several repositories, each one's file is still read.
    const needsOwnConfig = options.config ? entries.length > 1 : origin !== firstSource;
    const repoSettings = needsOwnConfig
      ? await loadRepoSettings({ ...(await readRepoConfigFile(origin)), isSecondary: true })
      : undefined;
    const repoDefaults = repoSettings?.repoDefaults;
    for (const glob of repoSettings?.config.protected ?? []) protectedGlobs.add(glob);
    const fallback = await options.getFallbackSettings?.(origin);
    const findConfiguredCommands = (key: 'setup' | 'verify') =>
      entry[key] ?? sharedDefaults?.[key] ?? repoDefaults?.[key] ?? fallback?.[key];
    const verify = findConfiguredCommands('verify');
    const commands = await resolveCommands(origin, { setup: findConfiguredCommands('setup'), verify }, context.env);
    const copy = entry.copy ?? [
      ...new Set([sharedDefaults, repoDefaults, fallback].flatMap((layer) => layer?.copy ?? [])),
    ];
    const { dirty, listFiles, stagedClone, ...sourceFields } = origin;
    repos.push({
      ...sourceFields,
      name: name ?? findUniqueRepoName(origin.name, repos),
      origin,
      copy,
      ...commands,
    });
  }
  const duplicate = repos.find((repo, index) => repos.findIndex(({ source }) => source === repo.source) < index);
  if (duplicate) throw new InputError(`${duplicate.source} is given twice.`);
  return { settings: { ...settings, config: { ...settings.config, protected: [...protectedGlobs] } }, repos };
}

/** Detects whichever of `setup` and `verify` is unset. */
async function resolveCommands(origin: Source, { setup, verify }: { setup?: string[]; verify?: string[] }, env: Env) {
  if (setup && verify) return { setup, verify };
  const files = await origin.listFiles();
  const detected = await detectCommands(files, (program) => isInstalled(program, env), verify === undefined);
  const commands = { setup: setup ?? detected.setup, verify: verify ?? detected.verify };
  const detectedCommands = [...(setup ? [] : detected.setup), ...(verify ? [] : detected.verify)];
  const optional = detected.optional.filter((command) => detectedCommands.includes(command));
  return {
    ...commands,
    detectsSetup: (!setup && (await detectPrimarySetup(files)).length === 0) || undefined,
    optional: optional.length > 0 ? optional : undefined,
    omitted: !verify && detected.omitted.length > 0 ? detected.omitted : undefined,
    projectChecks: verify ? undefined : detected.projectChecks,
  };
}

/** Opens the repository at `location`, or else in the working directory, and finds the file that configures the run. */
export async function openFirstRepository(
  { sources, resolvePath }: Pick<LaunchContext, 'sources' | 'resolvePath'>,
  location: string | undefined,
  base: string | undefined,
) {
  // The working directory need not be a repository if its configuration names the repositories.
  const firstSource = await sources.open(location ?? '.', base).catch((error) => {
    if (location !== undefined || !(error instanceof InputError)) throw error;
    return undefined;
  });
  const repoConfigFile: ConfigFile = firstSource
    ? await readRepoConfigFile(firstSource, base)
    : { path: resolve(resolvePath(CONFIG_FILE)), required: false };
  return { firstSource, repoConfigFile };
}

async function readRepoConfigFile(source: Source, base?: string): Promise<ConfigFile> {
  if (!source.isUrl) return { path: join(source.source, CONFIG_FILE), required: false };
  const files = await source.listFiles();
  return {
    path: `${source.source}: ${CONFIG_FILE}`,
    text: files.names.includes(CONFIG_FILE) ? await files.read(CONFIG_FILE) : '',
    url: source.source,
    base,
    required: false,
  };
}

function findUniqueRepoName(directoryName: string, repos: ResolvedRepo[]): string {
  const baseName = validateId(directoryName) ? 'repo' : directoryName;
  let name = baseName;
  for (let suffix = 2; repos.some((repo) => normalizeId(repo.name) === normalizeId(name)); suffix++)
    name = `${baseName}-${suffix}`;
  return name;
}
