import { existsSync } from 'node:fs';
import { cleanEnvironment } from '../../agents/environment.ts';
import { readHomeLayer } from '../../config/config.ts';
import { applyForgeConfig, findForge } from '../../engine/forges.ts';
import type { RunSpec } from '../../engine/spec.ts';
import { listDesiredMergeRequests } from '../../integrations/forge/desired-state.ts';
import { findFixSettings } from '../../integrations/forge/fixes/rounds.ts';
import { openRunForge } from '../../integrations/forge/open.ts';
import { isSignable, signRequestCommits } from '../../integrations/forge/signed-head.ts';
import { loadViews } from '../../integrations/forge/views.ts';
import { getKind, KINDS } from '../../kinds/index.ts';
import { InputError } from '../../lib/errors.ts';
import { writeJson } from '../../platform/fs/json-file.ts';
import { detectRunForge } from '../../runtime/launch/forge.ts';
import { saveCallerEnvironment } from '../../runtime/launch/shell.ts';
import { saveChatSecrets } from '../../store/chat.ts';
import { assertNotCleaned } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { openRun, RunInput } from '../queries/open-run.ts';
import { withRunLock } from '../service-control/run-lock.ts';
import { createForgeLookup, updateForgeSettings } from './forge.ts';
import { deliverControl } from './send-control.ts';
import { isTokenRefused, syncRun } from './sync-run.ts';

/** The service retries a transient error by itself, so one does not fail the command. */
const RETRY_PERIOD_MS = 20_000;

/** Opens or updates the run's pull request. A run with no forge gets that of its repository's remote. */
export async function openPullRequest(context: CallerContext, input: RunInput) {
  const record = openRun(context.home, parseInput(RunInput, input).id);
  await withRunLock(record.paths, () => requestPullRequest(context, record));
  record.reloadSpec();
  if (!record.state.policy.hasForge) await notifyLiveRun(context, record);
  const result = await syncRun(context, { id: record.spec.id }, RETRY_PERIOD_MS);
  record.refresh();
  if (!result.hasFailed && record.state.hold?.code === 'sync') await notifyLiveRun(context, record);
  return result;
}

/** A run that has ended, or is being aborted, refuses the control. The service syncs it without one. */
async function notifyLiveRun(context: CallerContext, record: RunRecord): Promise<void> {
  await deliverControl(context, record, { command: 'pr' }).catch((error) => {
    if (!(error instanceof InputError) || error.code !== 'invalid_state') throw error;
  });
}

async function requestPullRequest(context: CallerContext, record: RunRecord): Promise<void> {
  const { home, env } = context;
  assertNotCleaned(record);
  record.reloadSpec();
  const { paths, spec, state } = record;
  const settings = { config: spec.config, layers: readHomeLayer(KINDS, home.config) };
  const views = await loadViews(getKind(spec));
  const forge = findForge(spec.config) ?? {
    ...(await detectRunForge(createForgeLookup(env), { settings, repos: spec.repos })),
    skipsIssue: Boolean(state.ended) || !views.forge?.requiresIssue,
  };
  const revisedSpec = {
    ...spec,
    config: applyForgeConfig(spec.config, { ...forge, isRequested: true, requestedAt: Date.now() }),
  };
  const hasLandedWork = spec.repos.some(
    ({ name, baseCommit }) => (state.repos[name]?.published ?? baseCommit) !== baseCommit,
  );
  if (state.ended && !hasLandedWork && !findForge(spec.config))
    throw new InputError(`${spec.id} has landed nothing, so it has no pull request.`, 'invalid_state');
  await updateForgeSettings(record, revisedSpec, env, await isTokenRefused(paths, forge, env));
  await saveChatSecrets(paths, revisedSpec.config, env, state.seq, false);
  await signCommits(context, record, revisedSpec);
  // A run that ended without a forge has deleted its environment, which its fix rounds need.
  const hasFixRounds = findFixSettings({ spec: revisedSpec, model: record.model })?.autoFix;
  if (state.ended === 'completed' && hasFixRounds && !existsSync(paths.shellEnv))
    await saveCallerEnvironment(paths, env);
  await writeJson(paths.spec, revisedSpec);
}

async function signCommits({ env, onProgress }: CallerContext, record: RunRecord, spec: RunSpec): Promise<void> {
  const forge = await openRunForge({ spec, paths: record.paths });
  const requests = listDesiredMergeRequests(record, await loadViews(getKind(spec)), undefined);
  if (!forge || !isSignable(requests)) return;
  for (const request of requests) await signRequestCommits(forge, record, request, cleanEnvironment(env), onProgress);
}
