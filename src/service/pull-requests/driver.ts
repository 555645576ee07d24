import { adoptCommits } from '../../app/commands/adopt-commits.ts';
import { followUpRun } from '../../app/commands/request-task.ts';
import { submitControl } from '../../app/commands/send-control.ts';
import { listFollowups } from '../../app/queries/get-followups.ts';
import { getForgeProjectRepo } from '../../config/forge.ts';
import { listRequestedTasks } from '../../engine/reducers/feedback.ts';
import { findExceededBudget, getRepo, isTaskFinished } from '../../engine/selectors.ts';
import {
  compareWithTarget,
  confirmBranchHead,
  fetchFromForge,
  type TargetComparison,
} from '../../integrations/forge/fixes/remote-commits.ts';
import { buildReviewRequest, createWriteAccessCheck } from '../../integrations/forge/fixes/reviews.ts';
import {
  findFixSettings,
  getAdoptionId,
  getRoundId,
  isAutomaticControlId,
} from '../../integrations/forge/fixes/rounds.ts';
import type { Discussion, Forge, MergeRequest } from '../../integrations/forge/forge.ts';
import { openRunForge } from '../../integrations/forge/open.ts';
import { readSyncState, type SyncedMergeRequest } from '../../store/forge/sync-state.ts';
import { getForgeSyncStatus } from '../../store/forge/sync-status.ts';
import { hasPendingControl, readInboxMessages } from '../../store/pending-controls.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { COMMENT_POLL_INTERVAL_MS } from '../poll-schedule.ts';
import { answerReviews, listHandledCommentIds } from './answer-reviews.ts';
import {
  type CurrentRequest,
  findCallerContext,
  findConflictRound,
  findFailureRound,
  type Round,
  startRoundOrAsk,
} from './fix-round.ts';

/** GitLab publishes a review comment by comment, so the set of comments must be unchanged for this long. */
const REVIEW_DEBOUNCE_MS = Math.min(COMMENT_POLL_INTERVAL_MS, 15_000);

/**
 * Sends the controls that keep one run's pull request mergeable. Its fields are only caches: what has been handled is
 * read from the run record and from the forge, so it can be killed at any point.
 */
export class PullRequestDriver {
  /** Whether the last poll found a pull request to maintain. */
  isActive = false;
  readonly #canWrite = createWriteAccessCheck();
  #comparison: TargetComparison | undefined;
  #pendingReview = { key: '', dueAt: 0 };

  /** Sends at most one control. Returns the delay until the next call, or undefined for the default. */
  async drive(record: RunRecord, synced: SyncedMergeRequest): Promise<number | undefined> {
    // `pr` rewrites the spec.
    record.reloadSpec();
    const { ended } = record.state;
    const settings = findFixSettings(record);
    const isMaintained = settings && (!ended || (ended === 'completed' && settings.autoFix));
    const forge = isMaintained ? await openRunForge(record) : undefined;
    const { name, branch } = getForgeProjectRepo(record.spec);
    const request = forge && (await findRequest(forge, record, synced.number));
    this.isActive = request?.state === 'open';
    if (!settings || !forge || !request) return Number.POSITIVE_INFINITY;
    if (hasPendingControl(record, readInboxMessages(record.paths))) return REVIEW_DEBOUNCE_MS;
    if (!this.isActive) {
      await abortAutomaticWork(forge, record, request);
      return Number.POSITIVE_INFINITY;
    }

    // Read after `synced`, so that the run's own push is not mistaken for a rewrite.
    const head = await forge.findBranchHead(branch);
    if (!head) return undefined;
    if (head !== synced.commit && head !== getRepo(record.state, name).published)
      await adoptHead(forge, record, head, synced);
    if (!isResultPushed(record, head)) return undefined;
    return this.#driveCompletedRun({ forge, record, request, head }, settings.maxFixRounds);
  }

  async #driveCompletedRun(current: CurrentRequest, maxFixRounds: number): Promise<number | undefined> {
    const { forge, record, request, head } = current;
    const [{ seq }, followups] = [record.state, listFollowups(record)];
    const discussions = await forge.listDiscussions(request.number);
    await answerReviews(forge, record, { number: request.number, head, discussions }, followups);

    const targetHead = await forge.findBranchHead(request.targetBranch);
    if (!targetHead) return undefined;
    if (this.#comparison?.head !== head || this.#comparison.targetHead !== targetHead) {
      const { name } = getForgeProjectRepo(record.spec);
      this.#comparison = await compareWithTarget(forge, record, name, { head, targetHead });
    }
    // A review goes first: its fix changes the head, and it may say how to resolve a conflict or a failure.
    const reviewRound = await this.#findReviewRound(current, discussions);
    if (reviewRound && Date.now() < this.#pendingReview.dueAt) return this.#pendingReview.dueAt - Date.now();
    const round =
      reviewRound ??
      findConflictRound(current, this.#comparison) ??
      (await findFailureRound(current, this.#comparison));
    // It may have been merged during the requests above.
    const isOpen = round && (await findRequest(forge, record, request.number))?.state === 'open';
    if (isOpen && record.state.seq === seq) await startRoundOrAsk(current, round, maxFixRounds);
    return undefined;
  }

  async #findReviewRound({ forge, record }: CurrentRequest, discussions: Discussion[]): Promise<Round | undefined> {
    const canWrite = (userId: number) => this.#canWrite(forge, userId);
    const followup = await buildReviewRequest(discussions, listHandledCommentIds(record), canWrite);
    if (!followup) return undefined;
    const { reviewers, ...input } = followup;
    const key = input.review.commentIds.join(' ');
    if (key !== this.#pendingReview.key) this.#pendingReview = { key, dueAt: Date.now() + REVIEW_DEBOUNCE_MS };
    const requestId = getRoundId('review', input.review.commentIds[0] ?? '');
    const target = { id: record.spec.id, repo: getForgeProjectRepo(record.spec).name, requestId };
    return {
      id: requestId,
      cause: 'review',
      start: (context) => followUpRun({ ...context, user: reviewers.join(', ') }, { ...input, ...target }),
    };
  }
}

async function findRequest(forge: Forge, { spec }: RunRecord, number: number): Promise<MergeRequest | undefined> {
  const requests = await forge.listMergeRequests(getForgeProjectRepo(spec).branch);
  return requests.find((request) => request.number === number);
}

/** Whether the run has completed, and `head` is what it has pushed for its result. */
function isResultPushed(record: RunRecord, head: string): boolean {
  const isSynced = record.state.ended === 'completed' && getForgeSyncStatus(record)?.events_behind === 0;
  return isSynced && readSyncState(record).mergeRequests.result?.commit === head;
}

async function adoptHead(forge: Forge, record: RunRecord, head: string, synced: SyncedMergeRequest): Promise<void> {
  const { name: repo } = getForgeProjectRepo(record.spec);
  const { state, spec } = record;
  const context = findCallerContext(forge, record);
  if (!context || state.aborting || state.abortingUpdate || state.controls.includes(getAdoptionId(repo, head))) return;
  if (state.ended && findExceededBudget(state)) return;
  if (!(await confirmBranchHead(forge, record, repo, head))) return;
  // The run may have pushed `head` since `synced` was read.
  if (readSyncState(record).mergeRequests.result?.commit !== synced.commit) return;
  await fetchFromForge(forge, record, repo, head);
  await adoptCommits(context, { id: spec.id, repo, commit: head, previousHead: synced.commit });
}

/** Returns a run that only this driver has reopened to its earlier result, since nobody needs the fix any more. */
async function abortAutomaticWork(forge: Forge, record: RunRecord, { number, state }: MergeRequest): Promise<void> {
  const { ended, restorePoint, aborting, abortingUpdate, controls } = record.state;
  const context = findCallerContext(forge, record);
  if (!context || ended || !restorePoint || aborting || abortingUpdate) return;
  const hasManualWork = listRequestedTasks(record.state).some(
    (task) =>
      (!isTaskFinished(task) || restorePoint.landedTaskIds.includes(task.id)) &&
      !(task.adoption?.isRemote || isAutomaticControlId(task.requestId ?? '')),
  );
  if (hasManualWork || !isAutomaticControlId(controls.at(-1) ?? '')) return;
  const message = `${forge.provider.formatReference({ kind: 'merge_request', number })} is ${state}.`;
  await submitControl(context, record, { command: 'abort', message }, `abort-${controls.at(-1)}`);
}
