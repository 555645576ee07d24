import { findForge } from '../../engine/forges.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import type { DesiredComment, DesiredMergeRequest } from '../../runtime/forge-view.ts';
import { type ForgeSyncState, listSyncedThreads } from '../../store/forge/sync-state.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { BotComments, createMarkedBody, hasMarker } from './bot-comments.ts';
import { getMarkerKey, listDesiredMergeRequests, renderRunDescription } from './desired-state.ts';
import { isPermanentForgeError } from './errors.ts';
import { escapeTitle } from './escape.ts';
import { listEventComments } from './event-comments.ts';
import type { Forge, Issue, Thread } from './forge.ts';
import { ensureMergeRequest, isMergeRequestSynced } from './merge-request.ts';
import { isSignable, resolveSignedHead } from './signed-head.ts';
import { renderStatusComment } from './status-comment.ts';
import { createForgeRedactor } from './token.ts';
import type { KindViews } from './views.ts';

/** The forge's clock may differ from ours. */
const MAX_CLOCK_SKEW_MS = 86_400_000;

/** Updates the forge to match a run. It caches the comments that it has read, so create a new one after any error. */
export class ForgeReconciler {
  readonly forge: Forge;
  readonly #commentsByThread = new Map<string, BotComments>();
  readonly #verifiedKeys = new Set<string>();

  constructor(forge: Forge) {
    this.forge = forge;
  }

  /** Records its progress in `syncState`, even if it then throws. */
  async reconcile(record: RunRecord, views: KindViews, syncState: ForgeSyncState): Promise<void> {
    const redact = createForgeRedactor(record.paths);
    const config = findForge(record.spec.config);
    if (!syncState.issue && (config?.issue || !config?.skipsIssue)) {
      const { number, url } = await this.#findOrCreateIssue(record, redact);
      syncState.issue = { number, url };
    }
    const { seq } = record.state;
    const desiredRequests = listDesiredMergeRequests(record, views, syncState.issue?.number).map((desired) => ({
      ...desired,
      title: redact(desired.title),
      description: redact(desired.description),
    }));
    const firstError = await this.#ensureMergeRequests(record, syncState, desiredRequests);

    // The run may have advanced meanwhile, and its end is published only after its merge requests are up to date.
    const mayEnd = !firstError && record.state.seq === seq;
    const status = renderStatusComment(record, views, syncState, mayEnd, firstError && getErrorMessage(firstError));
    const comments = listEventComments(record, views, mayEnd);
    // Without an issue, nothing is posted until the merge request exists.
    const [mainThread] = listSyncedThreads(syncState);
    if (mainThread) {
      await (await this.#loadBotComments(mainThread)).upsertComment(getMarkerKey(record, 'status'), redact(status));
      await this.#postMissingComments(record, mainThread, comments, redact);
    }
    for (const { key, comments = [] } of desiredRequests) {
      const number = syncState.mergeRequests[key]?.number;
      if (number) await this.#postMissingComments(record, { kind: 'merge_request', number }, comments, redact);
    }
    if (firstError) throw firstError;
    syncState.seq = seq;
  }

  async #findOrCreateIssue(record: RunRecord, redact: (text: string) => string): Promise<Issue> {
    const configuredIssue = findForge(record.spec.config)?.issue;
    if (configuredIssue) return this.forge.getIssue(configuredIssue);
    const key = getMarkerKey(record, 'issue');
    const ownIssues = await this.forge.listOwnIssuesSince(record.state.createdAt - MAX_CLOCK_SKEW_MS);
    return (
      ownIssues.find((issue) => hasMarker(issue.description, key)) ??
      this.forge.createIssue({
        title: escapeTitle(redact(record.spec.title)),
        description: createMarkedBody(this.forge, key, redact(renderRunDescription(record))),
      })
    );
  }

  /** Returns the first error. A permanent error for one branch blocks neither other branches nor comments. */
  async #ensureMergeRequests(
    record: RunRecord,
    { mergeRequests }: ForgeSyncState,
    desiredRequests: DesiredMergeRequest[],
  ): Promise<Error | undefined> {
    let firstError: Error | undefined;
    for (const request of desiredRequests) {
      const { key } = request;
      try {
        const needsCopy = isSignable(desiredRequests) && request.commit !== mergeRequests[key]?.commit;
        const commit = needsCopy ? await resolveSignedHead(this.forge, record, request) : request.commit;
        const desired = { ...request, commit };
        if (this.#verifiedKeys.has(key) && isMergeRequestSynced(desired, mergeRequests[key])) continue;
        mergeRequests[key] = await ensureMergeRequest(this.forge, record, desired, mergeRequests[key]);
        this.#verifiedKeys.add(key);
      } catch (error) {
        if (!isPermanentForgeError(error)) return error as Error;
        firstError ??= error as Error;
      }
    }
    return firstError;
  }

  async #postMissingComments(
    record: RunRecord,
    thread: Thread,
    comments: DesiredComment[],
    redact: (text: string) => string,
  ): Promise<void> {
    for (const { key, renderBody } of comments) {
      const botComments = await this.#loadBotComments(thread);
      if (!botComments.has(getMarkerKey(record, key)))
        await botComments.upsertComment(getMarkerKey(record, key), redact(renderBody()));
    }
  }

  async #loadBotComments(thread: Thread): Promise<BotComments> {
    const name = `${thread.kind} ${thread.number}`;
    const comments = this.#commentsByThread.get(name) ?? (await BotComments.read(this.forge, thread));
    this.#commentsByThread.set(name, comments);
    return comments;
  }
}
