import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { KindConfigs } from '../../config/kind-config.ts';
import { reviseRunSpec } from '../../config/revise.ts';
import type { RepoSpec, RunSpec } from '../../engine/spec.ts';
import { InputError } from '../../lib/errors.ts';
import { writeJson } from '../../platform/fs/json-file.ts';
import { inspectSource } from '../../platform/git/source.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { restoreRoleEnv, saveRoleEnv } from '../../store/secrets.ts';
import { SourceCache } from './sources.ts';

/** The top directory or URL at `location`. Throws unless it is the same repository: one that has the run's base commit. */
async function findSameRepository(sources: SourceCache, repo: RepoSpec, location: string): Promise<string> {
  const { source, isUrl } = await sources.open(location, undefined);
  if (source === repo.source) return source;
  if (isUrl !== repo.isUrl)
    throw new InputError(`${location} must be ${repo.isUrl ? 'a URL' : 'a directory'}, as ${repo.source} is.`);
  await sources.open(source, repo.baseCommit).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`${source} is not the run's repository: it lacks the base commit ${repo.baseCommit}.`);
  });
  return source;
}

/** Verifies each repository whose `source` differs between `previous` and `revised`, and resolves it to its top directory. */
export async function resolveMovedRepositories(previous: RunSpec, revised: RunSpec, env: Env): Promise<RunSpec> {
  const sources = new SourceCache(env);
  const spec = structuredClone(revised);
  try {
    for (const [index, repo] of spec.repos.entries()) {
      const previousRepo = previous.repos[index];
      if (!previousRepo || previousRepo.source === repo.source) continue;
      repo.source = await findSameRepository(sources, previousRepo, repo.source).catch((error) => {
        throw error instanceof InputError ? new InputError(`repos.${repo.name}.path: ${error.message}`) : error;
      });
    }
  } finally {
    sources.dispose();
  }
  const duplicate = spec.repos.find(
    (repo, index) => spec.repos.findIndex(({ source }) => source === repo.source) < index,
  );
  if (duplicate) throw new InputError(`repos.${duplicate.name}.path: ${duplicate.source} is given twice.`);
  relocatePrograms(spec, previous.repos[0].source);
  return spec;
}

/** A role's relative program was pinned to the first repository's checkout, which was at `oldSource`. */
function relocatePrograms({ config, repos: [{ source }] }: RunSpec, oldSource: string): void {
  for (const agent of Object.values(config.roles).flat()) {
    const [program, ...args] = agent.command ?? [];
    // The new checkout may lie inside the old directory.
    const isRelocated = source.startsWith(`${oldSource}/`) && program?.startsWith(`${source}/`);
    if (program?.startsWith(`${oldSource}/`) && !isRelocated)
      agent.command = [source + program.slice(oldSource.length), ...args];
  }
}

/**
 * Saves the new paths that `configFile` gives for a completed run's repositories, so that `land` and `update` find
 * them. Returns false if it moves none, and throws if it also changes another setting.
 */
export async function relocateCompletedRun(
  kinds: KindConfigs,
  { paths, spec }: RunRecord,
  configFile: string,
  env: Env,
): Promise<boolean> {
  const previous = restoreRoleEnv(paths, spec);
  const revised = reviseRunSpec(kinds, previous, configFile, paths.home.config);
  const serializeSettings = ({ config, repos }: RunSpec) =>
    JSON.parse(JSON.stringify([config, repos.map((repo) => ({ ...repo, source: undefined }))]));
  const hasMoved = revised.repos.some(({ source }, index) => source !== previous.repos[index]?.source);
  if (!hasMoved) return false;
  if (!isDeepStrictEqual(serializeSettings(revised), serializeSettings(previous)))
    throw new InputError("The run has completed, so --config may give only a moved repository's new path.");
  await writeJson(paths.spec, await saveRoleEnv(paths, await resolveMovedRepositories(previous, revised, env), env));
  return true;
}

/**
 * The repository of a run that is restarted with `location` as `--repo`. It differs from the one in `spec`
 * only if that was moved to `location`, since a separate copy lacks the completed work. The error for any other
 * repository suggests `newRunHint`, which says how to start a new run instead.
 */
export async function resolveContinuedRepository(
  sources: SourceCache,
  spec: RunSpec,
  location: string | undefined,
  newRunHint: string,
): Promise<string> {
  const [repo] = spec.repos;
  if (location === undefined || location === repo.source) return repo.source;
  if (!repo.isUrl && !existsSync(repo.source)) return findSameRepository(sources, repo, location);
  if ((await sources.open(location, undefined)).source === repo.source) return repo.source;
  throw new InputError(
    `This continues the ${spec.kind} ${spec.id}, which works on ${repo.source}. Give that as --repo, or ${newRunHint}.`,
  );
}

/** Throws unless `base` names the run's base commit, or its base branch, which may have advanced. */
export async function assertSameBase(spec: RunSpec, source: string, base: string, env: Env): Promise<void> {
  const [{ baseRef, baseCommit }] = spec.repos;
  const inspected = await inspectSource(source, base, env);
  if (inspected.baseCommit === baseCommit || (baseRef && inspected.baseRef === baseRef)) return;
  throw new InputError(`The ${spec.kind} ${spec.id} keeps its base, ${baseRef ?? baseCommit}. Leave out --base.`);
}
