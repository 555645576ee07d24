// A partial clone (`git clone --filter`) lacks objects, and `git clone` and `git fetch` cannot copy what it lacks.
import { join } from 'node:path';
import { readConfigEntries } from './config.ts';
import { runGit, runGitScript } from './git.ts';
import type { Clone } from './types.ts';

/** The request that git itself makes for missing objects. */
const FETCH_OBJECTS_ARGS = ['fetch', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--stdin'];

/** Takes the prefix of the new pack, a commit that the destination has, then the commits to copy. */
const COPY_SCRIPT = `
pack=$1 known=$2; shift 2
objects=$(
  git rev-list --objects --missing=allow-any "$@" "^$known"
  git rev-list --objects --missing=allow-any "$1^{tree}" "^$known^{tree}"
)
[ -z "$objects" ] || printf '%s\\n' "$objects" | git pack-objects --quiet --missing=allow-any "$pack"`;

/** The remote from which the source fetches missing objects. Undefined unless it is a local partial clone. */
export async function findPromisorRemote({ repo, env }: Clone): Promise<string | undefined> {
  if (repo.isUrl) return undefined;
  const args = ['--get-regexp', String.raw`^(remote\..+\.promisor|extensions\.partialclone)$`];
  const entry = (await readConfigEntries(repo.source, args, env)).find(([, value]) => value !== 'false');
  return entry && (/^remote\.(.+)\.promisor$/.exec(entry[0])?.[1] ?? entry[1]);
}

/** Makes the source fetch every file of `commit` from `remote`, with its own credentials, as a full checkout would. */
export async function fetchMissingFiles({ repo, env }: Clone, remote: string, commit: string): Promise<void> {
  // In a treeless clone, the first request returns the trees that name the missing blobs.
  for (const _objectType of ['tree', 'blob']) {
    const listArgs = ['rev-list', '--objects', '--quiet', '--no-walk', '--missing=print', commit];
    const missingIds = (await runGit(repo.source, listArgs, { env })).match(/(?<=^\?)\w+/gm);
    if (!missingIds) return;
    await runGit(repo.source, [...FETCH_OBJECTS_ARGS, '--filter=blob:none', '--', remote], {
      env,
      config: { 'fetch.negotiationAlgorithm': 'noop' },
      input: `${missingIds.join('\n')}\n`,
    });
  }
}

/** Copies `commits` into the clone, with those of their objects that the source has. */
export async function copyAvailableObjects({ dir, repo, env }: Clone, commits: string[]): Promise<void> {
  await runGitScript(repo.source, COPY_SCRIPT, [join(dir, 'objects', 'pack', 'pack'), repo.baseCommit, ...commits], {
    env,
  });
}
