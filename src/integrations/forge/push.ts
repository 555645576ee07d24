import { getRepo, isAdopting } from '../../engine/selectors.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { buildGitEnv } from '../../platform/git/environment.ts';
import { runGit } from '../../platform/git/git.ts';
import { publishLfsFiles } from '../../platform/git/lfs.ts';
import { compareRef } from '../../platform/git/publish.ts';
import { containsCommit, findMergeBase } from '../../platform/git/refs.ts';
import { fetchCommit, STALL_TIMEOUT_CONFIG } from '../../platform/git/remote.ts';
import type { Clone } from '../../platform/git/types.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { DesiredMergeRequest } from '../../runtime/forge-view.ts';
import { loadChatSecrets } from '../../store/chat.ts';
import { getRunClone } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets } from '../../store/secrets.ts';
import { createPermanentError, ForgeError } from './errors.ts';
import { findFixSettings, getAdoptionId } from './fixes/rounds.ts';
import type { Forge } from './forge.ts';
import { formatMissingTargetError, resolveTargetBranch } from './project.ts';

export type Branch = Pick<DesiredMergeRequest, 'repo' | 'branch' | 'commit' | 'isRewritten'>;

const GIT_CONFIG = {
  // Authenticate only with the token, and only at the configured URL.
  'credential.helper': '',
  'http.followRedirects': 'false',
  ...STALL_TIMEOUT_CONFIG,
};
/** Errors that a retry cannot fix. 413 means that the push is too large, and 30x that the project has moved. */
const PERMANENT_PUSH_ERROR =
  /\[remote rejected]|error: (30\d|40[0134]|413|422)|Authentication failed|could not read Username|not allowed|not found|certificate/;

/** Sets `branch` to `commit` on the forge. Never discards a commit that another user pushed. */
export async function pushToForge(forge: Forge, record: RunRecord, { repo, branch, commit, isRewritten }: Branch) {
  const head = await forge.findBranchHead(branch);
  if (head === commit) return;
  const clone = await createForgeClone(forge, record, repo);
  const ref = `refs/heads/${branch}`;
  await wrapPushErrors(branch, async () => {
    if (!head) await assertSameProject(forge, record, clone, commit);
    // A rewritten branch is never fetched, so `head` is in the clone only if the run created it.
    const isOwnHead = !head || (await containsCommit(clone, isRewritten ? head : commit, head));
    if (!isOwnHead && !isRewritten && (await compareRef(clone, ref, commit)) === 'contains') return;
    if (head && !isOwnHead && isAdoptionExpected(record, repo, head))
      throw new ForgeError(
        `${branch} has commits that the run did not make. It adopts them while the request is open.`,
      );
    if (!isOwnHead)
      throw createPermanentError(`${branch} has commits that the run did not make. Rename that branch, or delete it.`);
    await publishLfsFiles(clone, commit);
    await pushRef(clone, commit, ref, head);
  });
}

/** Whether the result will get `head`, or may have it in a tip that is not published yet. */
function isAdoptionExpected(record: RunRecord, repo: string, head: string): boolean {
  if (!findFixSettings(record)) return false;
  const { state } = record;
  const { tip, published } = getRepo(state, repo);
  return !state.controls.includes(getAdoptionId(repo, head)) || isAdopting(state, repo) || tip !== published;
}

/** Deletes `branch` only if it still points to `commit`. */
export async function deleteBranch(forge: Forge, record: RunRecord, { repo, branch, commit }: Branch): Promise<void> {
  if ((await forge.findBranchHead(branch)) !== commit) return;
  const clone = await createForgeClone(forge, record, repo);
  await wrapPushErrors(branch, () => pushRef(clone, '', `refs/heads/${branch}`, commit));
}

async function pushRef(clone: Clone, commit: string, ref: string, expected = ''): Promise<void> {
  const options = ['--no-follow-tags', '--recurse-submodules=no', `--force-with-lease=${ref}:${expected}`];
  await runGit(clone.dir, ['push', ...options, '--', clone.repo.source, `${commit}:${ref}`], clone);
}

/** The run's clone, with the forge as its source. The token is passed in git's environment, never as an argument. */
export async function createForgeClone(forge: Forge, record: RunRecord, name: string): Promise<Clone> {
  const { url, config } = await forge.getGitAccess();
  const shellEnv = loadSecrets(record.paths).shellEnv ?? {
    ...(process.env as Env),
    ...loadChatSecrets(record.paths).env,
  };
  const env = buildGitEnv({ env: shellEnv, variables: { GIT_ASKPASS: '' }, config: { ...GIT_CONFIG, ...config } });
  const clone = getRunClone(record, name, env);
  return { ...clone, repo: { ...clone.repo, source: url, isUrl: true } };
}

/** Throws unless `commit` shares history with the target branch, so that a wrong `project` receives no commits. */
async function assertSameProject(forge: Forge, { spec }: RunRecord, clone: Clone, commit: string): Promise<void> {
  const target = await resolveTargetBranch(forge, spec);
  const head = await forge.findBranchHead(target);
  if (!head) throw createPermanentError(formatMissingTargetError(forge, target));
  if (await containsCommit(clone, commit, head)) return;
  await fetchCommit(clone, head);
  if (await findMergeBase(clone, commit, head)) return;
  throw createPermanentError(`${clone.repo.name} shares no history with ${clone.repo.source}, so nothing was pushed.`);
}

const wrapPushErrors = (branch: string, operation: () => Promise<void>): Promise<void> =>
  operation().catch((error) => {
    if (error instanceof ForgeError) throw error;
    const message = getErrorMessage(error);
    throw new ForgeError(`${branch} cannot be pushed (${message}).`, {
      isPermanent: PERMANENT_PUSH_ERROR.test(message),
    });
  });
