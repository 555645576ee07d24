import { joinBlocks } from '../../../lib/markdown.ts';
import { getLogger } from '../../../platform/process/logger.ts';
import { createMarkedBody, hasMarker, replyOnce } from '../bot-comments.ts';
import { isPermanentForgeError } from '../errors.ts';
import { formatForgeCodeBlock } from '../escape.ts';
import type { Discussion, Forge } from '../forge.ts';
import type { FixMessages } from './messages.ts';

/** What a finished follow-up did about one discussion. */
interface DiscussionOutcome {
  isDone: boolean;
  /** The follow-up's commit, which the pull request contains. Null if it changed no file. */
  commit: string | null;
  /** The executor's claim. Null if it made none for this discussion. */
  status: 'fixed' | 'declined' | null;
  explanation: string | null;
}

export interface Reply {
  markdown: string;
  shouldResolve: boolean;
}

export function renderReply(messages: FixMessages, outcome: DiscussionOutcome): Reply {
  const { isDone, commit, status, explanation } = outcome;
  if (!isDone) return { markdown: messages.unfinished, shouldResolve: false };
  const isFixed = commit !== null && status === 'fixed';
  const changeHeading = commit && status !== 'declined' && (isFixed ? messages.fixed : messages.changed)(commit);
  return {
    markdown: joinBlocks(changeHeading || messages.unchanged, formatForgeCodeBlock(explanation)),
    shouldResolve: isFixed,
  };
}

/** Posts `reply` unless `discussion` has one for `key`. It is posted last, so a thread is not resolved a second time. */
export async function replyToDiscussion(
  forge: Forge,
  number: number,
  discussion: Discussion,
  key: string,
  { markdown, shouldResolve }: Reply,
): Promise<void> {
  const logRefusal = (error: unknown) => {
    if (!isPermanentForgeError(error)) throw error;
    getLogger().error({ discussion: discussion.id, error }, 'Cannot answer a review');
  };
  if (!discussion.isThread) return replyOnce(forge, { kind: 'merge_request', number }, key, markdown).catch(logRefusal);
  const { id, username } = await forge.getCurrentUser();
  // GraphQL gives an app no id, and omits the suffix of its login.
  const isOwn = ({ author }: Discussion['comments'][number]) =>
    author.id === id || (author.id === 0 && author.username === username.replace(/\[bot]$/, ''));
  if (discussion.comments.some((comment) => isOwn(comment) && hasMarker(comment.body, key))) return;
  if (shouldResolve && !discussion.isResolved) await forge.resolveDiscussion(number, discussion.id).catch(logRefusal);
  await forge.addDiscussionReply(number, discussion.id, createMarkedBody(forge, key, markdown)).catch(logRefusal);
}
