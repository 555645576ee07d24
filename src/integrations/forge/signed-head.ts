// If the signer needs a person, the result branch has unsigned commits. A requested merge request gets signed copies
// of them, which only `pr` creates. Nothing unsigned is pushed meanwhile, because only a force push could replace it.
import { findForge } from '../../engine/forges.ts';
import { getRepo } from '../../engine/selectors.ts';
import { findSignedResult, isSigningDeferred, signResultForPush } from '../../platform/git/signing.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { DesiredMergeRequest } from '../../runtime/forge-view.ts';
import { getRunClone } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets } from '../../store/secrets.ts';
import { createPermanentError } from './errors.ts';
import type { Forge } from './forge.ts';

/** Trials push their own commits as they are, and the result must have the same ones. */
export const isSignable = (requests: DesiredMergeRequest[]): boolean => !requests.some((item) => item.isRewritten);

/** Signs the commits of `request` that the forge lacks. The signer may prompt on the caller's terminal. */
export async function signRequestCommits(
  forge: Forge,
  record: RunRecord,
  request: DesiredMergeRequest,
  env: Env,
  onProgress?: (message: string) => void,
): Promise<void> {
  const clone = getRunClone(record, request.repo, env);
  await signResultForPush(clone, request.commit, () => listPushedCommits(forge, record, request), onProgress);
}

/** The commit to push for `request`. Throws a permanent error if `pr` has yet to sign it. */
export async function resolveSignedHead(forge: Forge, record: RunRecord, request: DesiredMergeRequest) {
  const { spec, paths } = record;
  if (!findForge(spec.config)?.isRequested || !isSigningDeferred(paths.clone(request.repo))) return request.commit;
  const clone = getRunClone(record, request.repo, loadSecrets(paths).shellEnv ?? (process.env as Env));
  const head = await findSignedResult(clone, request.commit, await listPushedCommits(forge, record, request));
  if (head) return head;
  throw createPermanentError(`The commits need your signature. Sign and push them with: codearmy pr ${spec.id}`);
}

async function listPushedCommits(forge: Forge, { state }: RunRecord, { repo, branch }: DesiredMergeRequest) {
  const { base } = getRepo(state, repo);
  return [base, (await forge.findBranchHead(branch)) ?? base];
}
