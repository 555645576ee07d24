import { setTimeout as sleep } from 'node:timers/promises';
import { getForgeProjectRepo } from '../../config/forge.ts';
import type { ForgeConfig } from '../../engine/forges.ts';
import type { RunSpec } from '../../engine/spec.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import type { ForgeView } from '../../runtime/forge-view.ts';
import { pickChatVariables } from '../../store/chat.ts';
import { createPermanentError, ForgeError, ignoreNotFound, isPermanentForgeError } from './errors.ts';
import type { Forge } from './forge.ts';
import { openForge } from './open.ts';
import { describeMissingPermission, formatMissingTargetError, resolveTargetBranch } from './project.ts';

/** Limits how long a slow forge delays the start of a run. */
const TIMEOUT_MS = 10_000;

interface Readiness {
  detail: string;
  /** `unknown` if the forge is unreachable. */
  state: 'ready' | 'unknown' | 'refused';
  /** A missing permission that does not prevent the start. */
  warning?: string;
}

/** The run to check for. Without one, the permissions that any run may need are checked. */
interface PlannedRun {
  spec: RunSpec;
  view?: ForgeView;
}

/** Makes only read requests. With `run`, it also checks that the target branch exists. */
export async function checkForgeReadiness(
  config: ForgeConfig,
  token: string | undefined,
  env: NodeJS.ProcessEnv,
  run?: PlannedRun,
): Promise<Readiness> {
  const timeout = sleep(TIMEOUT_MS, undefined, { ref: false }).then(() => {
    throw new ForgeError(`${config.url} does not answer.`);
  });
  try {
    return await Promise.race([verifyAccess(config, token, env, run), timeout]);
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    return { state: isPermanentForgeError(error) ? 'refused' : 'unknown', detail: getErrorMessage(error) };
  }
}

async function verifyAccess(
  config: ForgeConfig,
  token: string | undefined,
  env: NodeJS.ProcessEnv,
  run: PlannedRun | undefined,
): Promise<Readiness> {
  const forge = await openForge(config, token, pickChatVariables(env));
  const { id, username } = await forge.getCurrentUser().catch((error) => {
    throw error.status === 401
      ? createPermanentError(
          `${config.url} does not accept ${forge.provider.getTokenVariable(config.url)}. Has it expired?`,
        )
      : error;
  });
  const project = await forge.getProject().catch(ignoreNotFound);
  if (!project) throw createPermanentError(`${config.url} has no project ${config.project} that ${username} can see.`);
  if (project.isArchived) throw createPermanentError(`${project.path} is archived.`);
  const target = run && (await resolveTargetBranch(forge, run.spec));
  const [permission, issue, head] = await Promise.all([
    forge.getPermission(id),
    config.issue && forge.getIssue(config.issue).catch(ignoreNotFound),
    target && forge.findBranchHead(target),
  ]);
  if (permission !== 'write')
    throw createPermanentError(`${username} needs the ${forge.provider.writeRole} role or above in ${project.path}.`);
  if (config.issue && !issue) throw createPermanentError(`${project.path} has no issue ${config.issue}.`);
  if (target && !head) throw createPermanentError(formatMissingTargetError(forge, target));
  const createsIssue = !issue && !config.skipsIssue;
  if (createsIssue && !project.hasIssues) throw createPermanentError(`${project.path} has issues turned off.`);
  const warning = await checkBranchPermissions(forge, target ?? config.target ?? project.defaultBranch, run);
  const location = issue ? issue.url : `a new ${createsIssue ? 'issue' : 'merge request'} in ${project.url}`;
  return { state: 'ready', detail: `${location}, as ${username}`, warning };
}

/** Throws only if the run would fail with no person involved. Otherwise someone else can push or merge the result. */
async function checkBranchPermissions(forge: Forge, target: string | undefined, run: PlannedRun | undefined) {
  const required = run ? run.view?.findRequiredAction?.(run.spec) : { action: 'merge' as const, isAutomatic: false };
  const [mergeError, pushError] = await Promise.all([
    required && target && describeMissingPermission(forge, { action: required.action, branch: target }),
    run && describeMissingPermission(forge, { action: 'push', branch: getForgeProjectRepo(run.spec).branch }),
  ]);
  if (mergeError && required?.isAutomatic)
    throw createPermanentError(`${mergeError} Use a token that may, or turn off auto_merge.`);
  const mergeWarning = mergeError && `${mergeError} \`accept\` will fail, so merge a trial on the forge instead.`;
  return [pushError, mergeWarning].filter(Boolean).join(' ') || undefined;
}
