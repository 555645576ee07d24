import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { getErrorMessage } from '../../lib/errors.ts';
import { fetchBase } from './clone.ts';
import { tryGit } from './git.ts';
import { fastForward } from './publish.ts';
import { findMergeBase } from './refs.ts';
import { listRefs } from './remote.ts';
import type { Clone } from './types.ts';

/** Pushes `commit` without force. If `branch` on `remote` has diverged, fetches it and returns its head. */
export async function pushBranch(
  clone: Clone,
  remote: string,
  branch: string,
  commit: string,
): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  const target = {
    ...clone,
    repo: { ...clone.repo, source: await resolveRemoteUrl(clone, remote), isUrl: true, baseRef: ref },
  };
  try {
    await fastForward(target, ref, commit);
    return undefined;
  } catch (error) {
    const head = await fetchBase(target, commit).catch(() => undefined);
    if (!head) throw error;
    if (!(await findMergeBase(clone, commit, head))) throw new Error('that branch shares no history with the result');
    return head;
  }
}

/** Returns an error message if `branch` is an invalid name or `remote` is unreachable. Does not push. */
export async function validatePushTarget(clone: Clone, remote: string, branch: string): Promise<string | undefined> {
  if ((await tryGit('/', ['check-ref-format', `refs/heads/${branch}`], clone)).code !== 0)
    return `push.branch: ${branch} cannot name a branch.`;
  return listRefs(await resolveRemoteUrl(clone, remote), ['HEAD'], clone.env).then(
    () => undefined,
    (error) =>
      `Cannot reach ${remote}, which the batch would push to (${getErrorMessage(error)}). Name a remote or a URL.`,
  );
}

/** The push URL of `remote` in the user's repository. An unknown name is treated as a URL or path. */
async function resolveRemoteUrl({ repo, env }: Clone, remote: string): Promise<string> {
  if (repo.isUrl) return remote === 'origin' ? repo.source : remote;
  const { stdout } = await tryGit(repo.source, ['remote', 'get-url', '--push', '--', remote], { env });
  const address = stdout.trim() || remote;
  return existsSync(resolve(repo.source, address)) ? resolve(repo.source, address) : address;
}
