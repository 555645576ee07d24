import { cpSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import { cleanEnvironment } from '../../agents/environment.ts';
import { createPolicy } from '../../config/policy.ts';
import type { RunEvent } from '../../engine/events.ts';
import { findForge } from '../../engine/forges.ts';
import type { Policy } from '../../engine/policy.ts';
import { findCallerToken, saveForgeToken } from '../../integrations/forge/token.ts';
import { saveWebhookSecrets } from '../../integrations/forge/webhook-secrets.ts';
import { getKind } from '../../kinds/index.ts';
import { MODELS } from '../../kinds/models.ts';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { writeJson } from '../../platform/fs/json-file.ts';
import { createClone } from '../../platform/git/clone.ts';
import { createHome } from '../../platform/home/create.ts';
import { getRunPaths, type HomePaths, type RunPaths } from '../../platform/home/paths.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { claimRunId } from '../../runtime/launch/claim.ts';
import type { PreparedRun } from '../../runtime/launch/prepared-run.ts';
import { saveCallerEnvironment } from '../../runtime/launch/shell.ts';
import { saveChatSecrets } from '../../store/chat.ts';
import { requestSync } from '../../store/forge/pending.ts';
import { enqueueInboxMessage } from '../../store/inbox.ts';
import { RunRecord } from '../../store/run-record.ts';
import { saveRoleEnv } from '../../store/secrets.ts';
import type { CallerContext } from '../context.ts';
import { ensureService } from '../service-control/lifecycle.ts';

const USER_PLAN_ID = 'given-1';

export function prepareHome(home: HomePaths): void {
  try {
    createHome(home);
  } catch (error) {
    throw new InputError(
      `Cannot store runs in ${home.root} (${getErrorMessage(error)}). Set CODEARMY_HOME to another directory.`,
    );
  }
}

/** Creates the run and notifies the service. If any write fails, the run's files are removed. */
export async function createRun(
  { home, env, onProgress }: CallerContext,
  run: PreparedRun,
  unpricedAgents: Policy['unpricedAgents'],
): Promise<RunRecord> {
  const { spec, plan } = run;
  const paths = getRunPaths(home, spec.id);
  const forge = findForge(spec.config);
  await claimRunId(paths, async () => {
    const operations = [ensureService({ home, env, onProgress }), ...writeRunFiles(paths, run, env)];
    await Promise.allSettled(operations);
    await Promise.all(operations);
    if (forge) await saveForgeToken(paths, forge.url, await findCallerToken(forge, env));
    // The run exists from its first event on.
    const bases = Object.fromEntries(spec.repos.map(({ name, baseCommit }) => [name, baseCommit]));
    const createdEvent: RunEvent = {
      seq: 1,
      at: Date.now(),
      type: 'created',
      policy: { ...createPolicy(spec, getKind(spec).config), unpricedAgents },
      bases,
      plan: plan && USER_PLAN_ID,
    };
    await writeFileAtomic(paths.events, `${JSON.stringify(createdEvent)}\n`);
  });
  if (forge) requestSync(paths);
  // Opened before the service is notified, so that a follower receives every later event.
  const record = new RunRecord(paths, MODELS);
  await enqueueInboxMessage(home, { run: spec.id });
  return record;
}

function writeRunFiles(
  paths: RunPaths,
  { spec, plan, stagedClones }: PreparedRun,
  env: NodeJS.ProcessEnv,
): Promise<void>[] {
  const clones = spec.repos.map(async (repo) => {
    const [dir, stagedClone] = [paths.clone(repo.name), stagedClones.get(repo.name)];
    if (stagedClone) cpSync(stagedClone, dir, { recursive: true });
    else await createClone({ dir, repo, env: cleanEnvironment(env) });
  });
  return [
    ...clones,
    saveCallerEnvironment(paths, env),
    saveChatSecrets(paths, spec.config, env, 0),
    saveWebhookSecrets(paths.home, env),
    saveRoleEnv(paths, spec, env as Env, plan).then((strippedSpec) => writeJson(paths.spec, strippedSpec)),
    ...(plan ? [writeJson(paths.plan(USER_PLAN_ID), plan)] : []),
  ];
}
