import { FORGES, type ForgeConfig, findForge } from '../../engine/forges.ts';
import { listDesiredMergeRequests } from '../../integrations/forge/desired-state.ts';
import { listEventComments } from '../../integrations/forge/event-comments.ts';
import { checkForgeReadiness } from '../../integrations/forge/readiness.ts';
import { renderStatusComment } from '../../integrations/forge/status-comment.ts';
import { createForgeRedactor, findCallerToken, readForgeToken } from '../../integrations/forge/token.ts';
import { loadViews } from '../../integrations/forge/views.ts';
import { getKind } from '../../kinds/index.ts';
import { AppError, InputError } from '../../lib/errors.ts';
import type { RunPaths } from '../../platform/home/paths.ts';
import { assertNotCleaned } from '../../store/clone.ts';
import { watchSyncAttempts } from '../../store/forge/pending.ts';
import { type ForgeSyncState, readSyncState } from '../../store/forge/sync-state.ts';
import { getForgeSyncStatus } from '../../store/forge/sync-status.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { openRun, RunInput } from '../queries/open-run.ts';
import { ensureService } from '../service-control/lifecycle.ts';
import { updateForgeSettings } from './forge.ts';

const SYNC_TIMEOUT_MS = 300_000;

/** Requests a full sync, and waits for the first attempt. After a transient error it waits for `retryPeriodMs` more. */
export async function syncRun({ home, env, onProgress }: CallerContext, input: RunInput, retryPeriodMs = 0) {
  const record = openRun(home, parseInput(RunInput, input).id);
  const { paths, spec } = record;
  const forge = findForge(spec.config);
  if (!forge)
    throw new InputError(
      `${spec.id} reports to no forge. To preview its comments, add --dry-run. To open a pull request, run: codearmy pr ${spec.id}`,
    );
  assertNotCleaned(record);
  await updateForgeSettings(record, spec, env, await isTokenRefused(paths, forge, env));
  await ensureService({ home, env, onProgress });
  let deadline = Date.now() + SYNC_TIMEOUT_MS;
  let syncState: ForgeSyncState | undefined;
  for await (syncState of watchSyncAttempts(record, () => Date.now() >= deadline)) {
    if (!syncState.problem || syncState.problem.isPermanent) break;
    deadline = Math.min(deadline, Date.now() + retryPeriodMs);
  }
  if (!syncState)
    throw new AppError(`The sync is still in progress. See its status with: codearmy status ${spec.id}`, 'timeout');
  return {
    hasFailed: Boolean(syncState.problem),
    forgeName: FORGES[forge.id].name,
    status: getForgeSyncStatus(record),
  };
}

/** The caller's token is neither sent nor saved unless the forge refuses the run's saved token. */
export async function isTokenRefused(paths: RunPaths, forge: ForgeConfig, env: NodeJS.ProcessEnv): Promise<boolean> {
  const savedToken = readForgeToken(paths, forge.url);
  return (
    ((await findCallerToken(forge, env)) ?? savedToken) !== savedToken &&
    (await checkForgeReadiness(forge, savedToken, env)).state === 'refused'
  );
}

/** Returns the comments that a sync would write. Sends nothing. */
export async function previewSync({ home }: CallerContext, input: RunInput) {
  const record = openRun(home, parseInput(RunInput, input).id);
  const syncState = readSyncState(record);
  const redact = createForgeRedactor(record.paths);
  const views = await loadViews(getKind(record.spec));
  const issue = syncState.issue?.number ?? findForge(record.spec.config)?.issue ?? views.forge?.findIssue?.(record);
  return [
    { on: 'issue', body: renderStatusComment(record, views, syncState, true) },
    ...listEventComments(record, views, true).map(({ renderBody }) => ({ on: 'issue', body: renderBody() })),
    ...listDesiredMergeRequests(record, views, issue).flatMap(({ branch, state, description, comments = [] }) => [
      { on: `merge request from ${branch} (${state})`, body: description },
      ...comments.map(({ renderBody }) => ({ on: `merge request from ${branch}`, body: renderBody() })),
    ]),
  ].map(({ on, body }) => ({ on, body: redact(body) }));
}
