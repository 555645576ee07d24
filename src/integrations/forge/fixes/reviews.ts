import { parseCommand } from '../../../engine/commands/parse.ts';
import type { Feedback, LineComment } from '../../../engine/feedback.ts';
import { truncateMiddle } from '../../../lib/excerpt.ts';
import { joinBlocks } from '../../../lib/markdown.ts';
import { isBotComment } from '../bot-comments.ts';
import type { Discussion, DiscussionComment, Forge } from '../forge.ts';

/** These keep a follow-up under the size limit of a control. The remaining discussions go into the next one. */
const MAX_DISCUSSION_COUNT = 100;
const MAX_DISCUSSION_LENGTH = 20_000;
const MAX_TOTAL_LENGTH = 70_000;
const DENIAL_TTL_MS = 600_000;

interface ReviewRequest {
  reviewers: string[];
  message: string;
  comments: LineComment[];
  attachments: Feedback['attachments'];
  review: NonNullable<Feedback['review']>;
}

/** Returns a test for write access. Only denials are cached, because an ignored comment is seen by every poll. */
export function createWriteAccessCheck(): (forge: Forge, userId: number) => Promise<boolean> {
  const deniedAt = new Map<number, number>();
  return async (forge, userId) => {
    if (userId === 0 || Date.now() - (deniedAt.get(userId) ?? 0) < DENIAL_TTL_MS) return false;
    const canWrite = (await forge.getPermission(userId)) === 'write';
    if (!canWrite) deniedAt.set(userId, Date.now());
    return canWrite;
  };
}

/** Commands are handled by the comment poller. */
const isRequest = ({ body, isActionable }: DiscussionComment): boolean =>
  isActionable && body.trim() !== '' && !isBotComment(body) && !parseCommand(body);

export const hasUnhandledRequest = (comments: DiscussionComment[], handledIds: Set<string>): boolean =>
  comments.some((comment) => isRequest(comment) && !handledIds.has(comment.id));

/**
 * One follow-up for the unresolved discussions in which a user with write access has said something that is not in
 * `handledIds`. The other comments of those discussions are attached as data.
 */
export async function buildReviewRequest(
  discussions: Discussion[],
  handledIds: Set<string>,
  canWrite: (userId: number) => Promise<boolean>,
): Promise<ReviewRequest | undefined> {
  const accessByUser = new Map<number, boolean>();
  const entries = [];
  let totalLength = 0;
  for (const discussion of discussions) {
    if (discussion.isResolved || !hasUnhandledRequest(discussion.comments, handledIds)) continue;
    const requests = discussion.comments.filter(isRequest);
    for (const { author } of requests)
      if (!accessByUser.has(author.id)) accessByUser.set(author.id, await canWrite(author.id));
    const instructions = requests.filter(({ author }) => accessByUser.get(author.id));
    if (!hasUnhandledRequest(instructions, handledIds)) continue;
    const text = truncateMiddle(formatComments(instructions), MAX_DISCUSSION_LENGTH);
    totalLength += text.length;
    if (entries.length === MAX_DISCUSSION_COUNT || totalLength > MAX_TOTAL_LENGTH) break;
    entries.push({ discussion, instructions, text });
  }
  if (entries.length === 0) return undefined;

  const newInstructions = entries.flatMap(({ instructions }) => instructions).filter(({ id }) => !handledIds.has(id));
  const otherComments = entries.flatMap(({ discussion: { comments, location }, instructions }) => {
    const others = comments.filter((comment) => comment.isActionable && !instructions.includes(comment));
    return others.length > 0 ? `On ${location?.path ?? 'the pull request'}:\n${formatComments(others)}` : [];
  });
  const reviewers = [...new Set(newInstructions.map(({ author }) => author.username))];
  return {
    reviewers,
    message: joinBlocks(
      'Address the review of the pull request',
      ...entries.map(({ discussion, text }) => !discussion.location && text),
    ),
    comments: entries.flatMap(({ discussion: { id, location }, text }) =>
      location ? { ...location, body: text, thread: id } : [],
    ),
    attachments:
      otherComments.length > 0 ? [{ name: 'Other comments in these threads', text: joinBlocks(...otherComments) }] : [],
    review: {
      discussionIds: entries.map(({ discussion }) => discussion.id),
      commentIds: newInstructions.map(({ id }) => id),
    },
  };
}

const formatComments = (comments: DiscussionComment[]): string =>
  joinBlocks(...comments.map(({ author, body }) => `${author.username}: ${body.trim()}`));
