import { mergeRemoteBase } from '../../app/commands/adopt-commits.ts';
import { followUpRun } from '../../app/commands/request-task.ts';
import type { CallerContext } from '../../app/context.ts';
import { getForgeProjectRepo } from '../../config/forge.ts';
import { findExceededBudget } from '../../engine/selectors.ts';
import { replyOnce } from '../../integrations/forge/bot-comments.ts';
import { getMarkerKey } from '../../integrations/forge/desired-state.ts';
import { listNewFailures, readLogAttachments } from '../../integrations/forge/fixes/failed-jobs.ts';
import { FIX_MESSAGES, type FixMessages } from '../../integrations/forge/fixes/messages.ts';
import { fetchFromForge, type TargetComparison } from '../../integrations/forge/fixes/remote-commits.ts';
import { countRounds, getRoundId } from '../../integrations/forge/fixes/rounds.ts';
import type { Forge, MergeRequest } from '../../integrations/forge/forge.ts';
import { createForgeRedactor } from '../../integrations/forge/token.ts';
import { InputError } from '../../lib/errors.ts';
import { joinBlocks } from '../../lib/markdown.ts';
import { getLogger } from '../../platform/process/logger.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets } from '../../store/secrets.ts';

export interface Round {
  /** The id of its control. */
  id: string;
  cause: keyof FixMessages['causes'];
  start(context: CallerContext): Promise<unknown>;
}

/** An open pull request whose head is the result of a completed run. */
export interface CurrentRequest {
  forge: Forge;
  record: RunRecord;
  request: MergeRequest;
  head: string;
}

export function findConflictRound(
  { forge, record, head }: CurrentRequest,
  comparison: TargetComparison,
): Round | undefined {
  if (!comparison.hasConflict) return undefined;
  const { name: repo } = getForgeProjectRepo(record.spec);
  const requestId = getRoundId('conflict', head);
  async function start(context: CallerContext) {
    await fetchFromForge(forge, record, repo, comparison.targetHead);
    return mergeRemoteBase(context, { id: record.spec.id, repo, commit: comparison.targetHead, requestId });
  }
  return { id: requestId, cause: 'conflict', start };
}

export async function findFailureRound(
  { forge, record, request, head }: CurrentRequest,
  { targetHead, mergeBase = targetHead }: TargetComparison,
): Promise<Round | undefined> {
  const { name: repo, branch } = getForgeProjectRepo(record.spec);
  const baseCommits = [targetHead, mergeBase];
  const jobs = await listNewFailures(forge, { branch, head, target: request.targetBranch, baseCommits });
  if (jobs.length === 0) return undefined;
  const requestId = getRoundId('ci', head);
  // The jobs' names are untrusted too, so they appear only in the attachments.
  const message = joinBlocks(
    'Fix the failed CI jobs of the pull request',
    `CI failed for commit ${head}. The end of each failed job's log is attached. Fix the cause, and do not weaken ` +
      'a test or the CI. If this branch is not the cause, as with an outage, change nothing and say so.',
  );
  async function start(context: CallerContext) {
    const attachments = await readLogAttachments(jobs, createForgeRedactor(record.paths));
    return followUpRun(context, { id: record.spec.id, repo, requestId, message, attachments });
  }
  return { id: requestId, cause: 'ci', start };
}

export async function startRoundOrAsk(current: CurrentRequest, round: Round, maxFixRounds: number): Promise<void> {
  const { forge, record, request } = current;
  const { spec, state } = record;
  const reason = await tryStartRound(current, round, maxFixRounds);
  if (!reason) return;
  const messages = FIX_MESSAGES[spec.config.language];
  const markdown = joinBlocks(
    `${messages.needsPerson} ${messages.causes[round.cause]}`,
    messages.reasons[reason](spec.id),
    reason !== 'environment' && reason !== 'budget' && messages.followupHint,
  );
  const key = getMarkerKey(record, `ask-${round.cause}-${reason}-${state.seq}`);
  await replyOnce(forge, { kind: 'merge_request', number: request.number }, key, markdown);
}

/** Returns why `round` was not started. */
async function tryStartRound(
  { forge, record }: CurrentRequest,
  round: Round,
  maxFixRounds: number,
): Promise<keyof FixMessages['reasons'] | undefined> {
  if (record.state.controls.includes(round.id)) return 'ineffective';
  if (findExceededBudget(record.state)) return 'budget';
  if (countRounds(record) >= maxFixRounds) return 'rounds';
  const context = findCallerContext(forge, record);
  if (!context) return 'environment';
  try {
    await round.start(context);
    return undefined;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    getLogger().error({ run: record.spec.id, error }, 'The run refused a fix round');
    return 'refused';
  }
}

/** The caller has the environment that the run saved, never that of the service. */
export function findCallerContext({ provider }: Forge, { paths }: RunRecord): CallerContext | undefined {
  const env = loadSecrets(paths).shellEnv;
  return env && { home: paths.home, env, cwd: paths.record, user: 'codearmy', via: provider.id };
}
