import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../../lib/errors.ts';
import { runGit, stripCredentials } from './git.ts';
import { publishLfsFiles } from './lfs.ts';
import { containsCommit, getSignedRef } from './refs.ts';
import { FETCH_ARGS, fetchCommit, listRefs, resolveCommonDir, resolveSourceRef } from './remote.ts';
import type { Clone } from './types.ts';

/** Git holds a ref's lock for milliseconds. */
const STALE_LOCK_MS = 3000;

/** Keeps a large fetch as one pack, instead of one fsynced loose file per object. */
const KEEP_PACKS_CONFIG = { 'fetch.unpackLimit': '30' };

export const PUSH_ARGS = ['push', '--no-follow-tags', '--recurse-submodules=no'];

/** Fast-forwards the run's branch in the source to `commit`. On failure, returns an error message with the fix. */
export async function publishResultBranch(clone: Clone, commit: string): Promise<string | undefined> {
  const { branch, source } = clone.repo;
  const ref = `refs/heads/${branch}`;
  try {
    await fastForward(clone, ref, commit).catch(async (error) => {
      if (!(await clearStaleLock(clone, ref))) throw error;
      await fastForward(clone, ref, commit);
    });
    return undefined;
  } catch (error) {
    const subject = `The branch ${branch} in ${stripCredentials(source)}`;
    const relation = await compareRef(clone, ref, commit).catch(() => undefined);
    if (relation === 'contains') return undefined;
    if (relation === 'diverged') {
      return `${subject} has commits that the run did not make. Keep them under another name: git branch -m ${branch} NAME`;
    }
    if (/checked out/.test(getErrorMessage(error))) return `${subject} is checked out. Switch to another branch there.`;
    return `${subject} cannot be updated (${getErrorMessage(error)}). Check that the repository can be reached and written to.`;
  }
}

/** Updates `ref` in the source. Git rejects a non-fast-forward update, and an update of a checked-out branch. */
export const fastForward = (clone: Clone, ref: string, commit: string): Promise<void> =>
  fastForwardAll(clone, [{ ref, commit }]);

/** Not atomic: after a failure, some of `heads` may have been updated. */
export async function fastForwardAll(clone: Clone, heads: { ref: string; commit: string }[]): Promise<void> {
  const { source, isUrl } = clone.repo;
  // With no refspec, git would choose what to send.
  if (heads.length === 0) return;
  const refspecs = heads.map(({ ref, commit }) => `${commit}:${ref}`);
  await publishLfsFiles(clone, ...heads.map(({ commit }) => commit));
  if (isUrl) await runGit(clone.dir, [...PUSH_ARGS, '--', source, ...refspecs], clone);
  // A push would run the hooks of the user's repository.
  else
    await runGit(source, [...FETCH_ARGS, '--update-shallow', '--', clone.dir, ...refspecs], {
      ...clone,
      config: KEEP_PACKS_CONFIG,
    });
}

/** The `heads` whose ref in the source is not at their commit. Makes one request for all of them. */
export async function listUnpublishedHeads<Head extends { ref: string; commit: string }>(
  { repo, env }: Clone,
  heads: Head[],
): Promise<Head[]> {
  if (heads.length === 0) return [];
  const sourceRefs = await listRefs(repo.source, ['refs/heads/*'], env);
  return heads.filter(({ ref, commit }) => sourceRefs.get(ref) !== commit);
}

/** The ancestry relation of `ref` in the source to `commit`. It also contains `commit` through a signed copy. */
export async function compareRef(clone: Clone, ref: string, commit: string) {
  const head = await resolveSourceRef(clone, ref);
  if (!head) return 'missing';
  if (head === commit) return 'contains';
  if (await containsCommit(clone, commit, head)) return 'behind';
  await fetchCommit(clone, head);
  for (const candidate of [commit, getSignedRef(commit)])
    if (await containsCommit(clone, head, candidate)) return 'contains';
  return 'diverged';
}

/** Removes the lock that a killed publish left on the run's own branch. */
async function clearStaleLock({ repo, env }: Clone, ref: string): Promise<boolean> {
  return !repo.isUrl && removeStaleLock(join(await resolveCommonDir(repo.source, env), `${ref}.lock`));
}

/** Removes a ref's `lock` file unless it is released or renewed in `STALE_LOCK_MS`. Returns whether it existed. */
export async function removeStaleLock(lock: string): Promise<boolean> {
  const getLockTime = () => statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
  const initialTime = getLockTime();
  if (initialTime === undefined) return false;
  await sleep(Math.min(STALE_LOCK_MS, Math.max(0, initialTime + STALE_LOCK_MS - Date.now())));
  if (getLockTime() === initialTime) rmSync(lock, { force: true });
  return true;
}
