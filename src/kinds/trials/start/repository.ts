import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { loadSettings } from '../../../config/config.ts';
import type { Layer } from '../../../config/config-file.ts';
import { FORGE_NAMES, findForge, mapForges } from '../../../engine/forges.ts';
import { InputError } from '../../../lib/errors.ts';
import { listRemoteUrls } from '../../../platform/git/remote.ts';
import type { LaunchContext } from '../../../runtime/launch/prepared-run.ts';
import type { TrialsFile } from '../config/file.ts';

interface Options {
  repo?: string;
  config?: string;
  local?: boolean;
}

export const NO_FORGE_ERROR = `Trials are shown on ${FORGE_NAMES}: an issue for the run, and a merge request for each trial.
Pass --pr to use the repository's remote, set "gitlab: { url, project }" or "github: { repository }" in the configuration, or pass --local.`;

const PROJECT_PATH = /^[\w+-][\w.+-]*(\/[\w+-][\w.+-]*)+$/;

/** Resolves the file's `repo`, and returns its settings layers, including its project on the forge. */
export async function resolveTrialsRepository(
  { home, kinds, env, resolvePath }: LaunchContext,
  { kindFields, layer, directory }: TrialsFile,
  options: Options,
) {
  const location =
    kindFields.repo && (/^[^/]+:/.test(kindFields.repo) ? kindFields.repo : resolve(directory, kindFields.repo));
  const project =
    location && kindFields.repo && PROJECT_PATH.test(kindFields.repo) && !existsSync(location)
      ? kindFields.repo
      : undefined;
  const layers: Layer[] = [layer];
  if (options.local) layers.push({ source: layer.source, ...mapForges(() => false as const) });
  else if (project) layers.push({ source: layer.source, forgeProject: project });

  const repo = options.repo ?? (project ? undefined : location);
  if (repo !== undefined || !project) return { layers, repo: repo === undefined ? undefined : [repo] };

  // Prefers a local checkout to a clone, because it has uncommitted configuration and ignored files.
  const remotes = await listRemoteUrls(resolve(resolvePath('.')), env);
  const isCurrentCheckout = remotes.some((url) =>
    url
      .replace(/(\.git)?\/*$/, '')
      .replace(/:(?!\/)/, '/')
      .endsWith(`/${project}`),
  );
  if (isCurrentCheckout) return { layers, repo: undefined };
  if (options.local)
    throw new InputError(`${project} is not a directory. With --local, name its checkout with --repo.`);
  const projectFile = options.config ? { path: resolvePath(options.config), required: true } : undefined;
  const { config } = loadSettings({
    kinds,
    homeFile: home.config,
    projectFile,
    flags: {},
    objective: kindFields.objective,
    layers,
  });
  const forge = findForge(config);
  if (!forge) throw new InputError(`${project} is not a directory, and no forge is configured.\n${NO_FORGE_ERROR}`);
  return { layers, repo: [`${forge.url}/${project}.git`] };
}
