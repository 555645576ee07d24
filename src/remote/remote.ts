import { getErrorMessage, RemoteError } from '../lib/errors.ts';
import { runGit } from '../platform/git/git.ts';
import { unlockRefs } from '../platform/git/refs.ts';
import { FETCH_ARGS, listRefs, STALL_TIMEOUT_CONFIG } from '../platform/git/remote.ts';
import type { Clone } from '../platform/git/types.ts';
import type { RunSnapshotRef } from './snapshot-ref.ts';

type Route = Pick<RunSnapshotRef, 'remote' | 'visitor'>;

/** The user's settings for pushing branches do not apply. */
const PUSH_ARGS = ['push', '--quiet', '--force', '--no-verify', '--no-follow-tags', '--recurse-submodules=no'];

/** These refs are not branches, so they start no pipelines and are not cloned. */
const getRunRef = ({ visitor }: Route, name: string): string => `refs/codearmy/hosts/${visitor}/${name}`;

/** Updates the run's `refs` on the remote. An empty `commit` deletes the ref. */
export async function pushRunRefs(clone: Clone, route: Route, refs: [name: string, commit: string][]): Promise<void> {
  const refspecs = refs.map(([name, commit]) => `${commit}:${getRunRef(route, name)}`);
  await runRemoteGit(clone, route, [...PUSH_ARGS, '--', route.remote, ...refspecs]);
}

/** Fetches the run's ref `name` into `localRef`. */
export async function fetchRunRef(clone: Clone, route: Route, name: string, localRef: string): Promise<void> {
  unlockRefs(clone, [localRef]);
  await runRemoteGit(clone, route, [
    ...FETCH_ARGS,
    '--quiet',
    '--',
    route.remote,
    `+${getRunRef(route, name)}:${localRef}`,
  ]);
}

export async function listRemoteRefNames({ env }: Clone, route: Route): Promise<string[]> {
  const refs = await listRefs(route.remote, [getRunRef(route, '*')], env);
  return [...refs.keys()].map((ref) => ref.slice(getRunRef(route, '').length));
}

async function runRemoteGit({ dir, env }: Clone, { remote }: Route, args: string[]): Promise<void> {
  await runGit(dir, args, { env, config: STALL_TIMEOUT_CONFIG }).catch((error) => {
    throw new RemoteError(`Cannot ${args[0]} with ${remote}: ${getErrorMessage(error)}`);
  });
}
