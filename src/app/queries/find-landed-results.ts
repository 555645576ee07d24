import * as z from 'zod';
import { getRepo } from '../../engine/selectors.ts';
import { runGit } from '../../platform/git/git.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { readLandings } from '../../store/landings.ts';
import type { RunRecord } from '../../store/run-record.ts';

const GIT_TIMEOUT_MS = 2000;

/** The result of a completed run in one repository. `baseRef` is null unless it can be read without the network. */
export const RepoResult = z.object({
  name: z.string(),
  source: z.string(),
  baseRef: z.string().nullable(),
  tip: z.string(),
});
type RepoResult = z.infer<typeof RepoResult>;

export const listRepoResults = ({ spec, state }: RunRecord): RepoResult[] =>
  spec.repos.map(({ name, source, isUrl, baseRef }) => ({
    name,
    source,
    baseRef: isUrl ? null : baseRef,
    tip: getRepo(state, name).tip,
  }));

/**
 * By run id, whether all its `results` are on their base branches, by `land` or by the user's own merge. Null if that
 * is unknown. Git is called for each base branch, not for each run.
 */
export async function findLandedResults(
  home: HomePaths,
  runs: { id: string; results: RepoResult[] }[],
  env: Env,
): Promise<Map<string, boolean | null>> {
  const groups = new Map<string, RepoResult[]>();
  for (const result of runs.flatMap((run) => run.results)) {
    const key = `${result.source}\0${result.baseRef}`;
    if (result.baseRef && !groups.get(key)?.push(result)) groups.set(key, [result]);
  }
  const merged = new Map((await Promise.all([...groups.values()].map((group) => checkAncestry(group, env)))).flat());
  const hasLanded = (id: string, result: RepoResult) => {
    if (merged.get(result)) return true;
    const landing = readLandings(getRunPaths(home, id))[result.name];
    if (landing?.tip !== result.tip) return merged.get(result);
    return landing.squashed || (merged.get(result) ?? true);
  };
  return new Map(
    runs.map(({ id, results }) => {
      const states = results.map((result) => hasLanded(id, result));
      return [id, states.includes(false) ? false : states.includes(undefined) ? null : true];
    }),
  );
}

/** Pairs each of `results`, which share a base branch, with whether it contains them. Empty if it cannot be read. */
async function checkAncestry(results: RepoResult[], env: Env): Promise<[RepoResult, boolean][]> {
  const [{ source = '', baseRef = '' } = {}] = results;
  const options = {
    env,
    variables: { GIT_NO_LAZY_FETCH: '1' },
    input: results.map(({ tip }) => `${tip}\n`).join(''),
    timeoutMs: GIT_TIMEOUT_MS,
  };
  try {
    const [objects, unmergedCommits] = await Promise.all([
      runGit(source, ['cat-file', '--batch-check'], options),
      runGit(source, ['rev-list', `^${baseRef}`, '--ignore-missing', '--stdin'], options),
    ]);
    const missingCommits = objects.match(/^\w+(?= missing$)/gm) ?? [];
    const unmerged = new Set([...missingCommits, ...unmergedCommits.split('\n')]);
    return results.map((result) => [result, !unmerged.has(result.tip)]);
  } catch {
    return [];
  }
}
