import type { Env } from '../process/spawn.ts';
import type { GitSettings } from './environment.ts';
import { runGit, tryGit } from './git.ts';
import { copyAvailableObjects, fetchMissingFiles, findPromisorRemote } from './partial-clone.ts';
import { unlockRefs } from './refs.ts';
import type { Clone } from './types.ts';

/** A fetch that changes only the refs that it names. */
export const FETCH_ARGS = ['fetch', '--no-tags', '--no-prune', '--no-write-fetch-head', '--no-recurse-submodules'];

/** Makes a stalled HTTP transfer fail instead of hanging. */
export const STALL_TIMEOUT_CONFIG = { 'http.lowSpeedLimit': '1', 'http.lowSpeedTime': '120' };

/** Most remote operations begin by listing refs, so this bounds the wait for an unresponsive remote. */
const LIST_TIMEOUT_MS = 60_000;

/**
 * The refs of `location` (a path or URL) that end in one of `patterns`. A symbolic ref also appears as `<name>@`, with
 * its target.
 */
export async function listRefs(location: string, patterns: string[], env: Env): Promise<Map<string, string>> {
  const output = await runGit('/', ['ls-remote', '--symref', '--', location, ...patterns], {
    env,
    timeoutMs: LIST_TIMEOUT_MS,
  });
  const lines = [...output.matchAll(/^(ref: )?(\S+)\t(\S+)$/gm)];
  return new Map(lines.map(([, symbolic, value = '', name = '']) => [symbolic ? `${name}@` : name, value]));
}

/** Empty if `directory` is not in a repository. */
export async function listRemoteUrls(directory: string, env: Env): Promise<string[]> {
  const { stdout } = await tryGit(directory, ['config', '--local', '--get-regexp', '^remote\\..*\\.url$'], { env });
  return stdout.match(/(?<=\.url ).+/g) ?? [];
}

export async function resolveSourceRef({ repo, env }: Clone, ref: string): Promise<string | undefined> {
  return (await listRefs(repo.source, [ref], env)).get(ref);
}

const getFetchedRef = (commit: string): string => `refs/codearmy/fetched/${commit}`;

/** Fetches `commit` and its history into the clone, under a ref that prevents garbage collection. */
export async function fetchCommit(clone: Clone & GitSettings, commit: string, from = clone.repo.source): Promise<void> {
  unlockRefs(clone, [getFetchedRef(commit), 'shallow']);
  const promisor = from === clone.repo.source ? await findPromisorRemote(clone) : undefined;
  if (promisor) {
    await fetchMissingFiles(clone, promisor, commit);
    await copyAvailableObjects(clone, [commit]);
    await runGit(clone.dir, ['update-ref', getFetchedRef(commit), commit], clone);
    return;
  }
  await runGit(clone.dir, [...FETCH_ARGS, '--update-shallow', '--', from, `${commit}:${getFetchedRef(commit)}`], clone);
}

/** The git directory that all worktrees of the repository at `directory` share. */
export async function resolveCommonDir(directory: string, env: Env): Promise<string> {
  return (await runGit(directory, ['rev-parse', '--path-format=absolute', '--git-common-dir'], { env })).trimEnd();
}
