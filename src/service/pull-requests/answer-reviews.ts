import type { listFollowups } from '../../app/queries/get-followups.ts';
import { getMarkerKey } from '../../integrations/forge/desired-state.ts';
import { FIX_MESSAGES } from '../../integrations/forge/fixes/messages.ts';
import { findPushedCommit } from '../../integrations/forge/fixes/remote-commits.ts';
import { renderReply, replyToDiscussion } from '../../integrations/forge/fixes/replies.ts';
import { createWriteAccessCheck, hasUnhandledRequest } from '../../integrations/forge/fixes/reviews.ts';
import type { Discussion, Forge } from '../../integrations/forge/forge.ts';
import { createForgeRedactor } from '../../integrations/forge/token.ts';
import type { RunRecord } from '../../store/run-record.ts';

/** The ids of the review comments that a follow-up has received. */
export const listHandledCommentIds = ({ history }: RunRecord): Set<string> =>
  new Set(history.controls.flatMap(({ control }) => control.feedback?.review?.commentIds ?? []));

async function hasNewInstruction(forge: Forge, { comments }: Discussion, handledIds: Set<string>): Promise<boolean> {
  const canWrite = createWriteAccessCheck();
  for (const comment of comments)
    if (hasUnhandledRequest([comment], handledIds) && (await canWrite(forge, comment.author.id))) return true;
  return false;
}

/** Replies once to each discussion of each of `followups`, which have finished. `head` is the pull request's. */
export async function answerReviews(
  forge: Forge,
  record: RunRecord,
  { number, head, discussions }: { number: number; head: string; discussions: Discussion[] },
  followups: ReturnType<typeof listFollowups>,
): Promise<void> {
  const messages = FIX_MESSAGES[record.spec.config.language];
  const redact = createForgeRedactor(record.paths);
  const handledIds = listHandledCommentIds(record);
  for (const { requestId, task, repo, status, commit, summary, comments } of followups) {
    const review = record.history.controls.find(({ control }) => control.id === requestId)?.control.feedback?.review;
    if (!review) continue;
    const pushedCommit = commit && (await findPushedCommit(forge, record, repo, { head, commit }));
    if (pushedCommit === undefined) continue;
    for (const discussion of discussions.filter(({ id }) => review.discussionIds.includes(id))) {
      const comment = comments.find(({ thread }) => thread === discussion.id);
      const { markdown, shouldResolve } = renderReply(messages, {
        isDone: status === 'done',
        commit: pushedCommit,
        status: comment?.status ?? null,
        explanation: redact(comment?.reply ?? summary ?? ''),
      });
      // Resolving the thread would hide an instruction that was added during the follow-up.
      const isResolvable = shouldResolve && !discussion.isResolved;
      const key = getMarkerKey(record, `review-${task}${discussion.isThread ? '' : `-${discussion.id}`}`);
      await replyToDiscussion(forge, number, discussion, key, {
        markdown,
        shouldResolve: isResolvable && !(await hasNewInstruction(forge, discussion, handledIds)),
      });
    }
  }
}
