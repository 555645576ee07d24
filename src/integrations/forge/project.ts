import { getForgeProjectRepo } from '../../config/forge.ts';
import { findForge } from '../../engine/forges.ts';
import type { RunSpec } from '../../engine/spec.ts';
import type { BranchAction, Forge } from './forge.ts';

/** The target branch of the run's merge requests. */
export async function resolveTargetBranch(forge: Forge, spec: RunSpec): Promise<string> {
  const base = getForgeProjectRepo(spec).baseRef?.replace(/^refs\/(heads|remotes\/[^/]+)\//, '');
  return findForge(spec.config)?.target ?? base ?? (await forge.getProject()).defaultBranch ?? 'main';
}

export const formatMissingTargetError = ({ provider }: Forge, target: string): string =>
  `The project has no branch ${target} to merge into. Push it, or set ${provider.id}.target.`;

/** Returns undefined if the token's user may perform `action`. */
export async function describeMissingPermission(
  forge: Forge,
  { action, branch }: BranchAction,
): Promise<string | undefined> {
  const { id, username } = await forge.getCurrentUser();
  if (await forge.isAllowed(id, { action, branch })) return undefined;
  return `${username} may not ${action === 'merge' ? 'merge into' : 'push to'} the protected branch ${branch}.`;
}
