import { join } from 'node:path';
import * as z from 'zod';
import {
  type CommandReply,
  getCommandMessages,
  handleTextCommand,
  type NonEmptyRuns,
  waitForControlAck,
} from '../../app/text-commands/handle-command.ts';
import { handleMessageOnce } from '../../app/text-commands/processed-messages.ts';
import { parseCommand } from '../../engine/commands/parse.ts';
import { isBotComment, replyOnce } from '../../integrations/forge/bot-comments.ts';
import { isPermanentForgeError } from '../../integrations/forge/errors.ts';
import { formatForgeCodeBlock } from '../../integrations/forge/escape.ts';
import type { Comment, Forge, Thread } from '../../integrations/forge/forge.ts';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { getLogger } from '../../platform/process/logger.ts';
import { authorizeCommand } from './authorize.ts';

/** An issue or merge request, and the runs that report to it. `siteHash` distinguishes different forges' ids. */
export interface WatchedThread {
  key: string;
  siteHash: string;
  thread: Thread;
  runs: NonEmptyRuns;
}

const Cursor = z.object({
  /** The id of the last processed comment. */
  last: z.number(),
  /** Polling has stopped. Comments written before a run is reopened are ignored. */
  isClosed: z.boolean().optional(),
  since: z.number().optional(),
});

const getCursorFile = (home: HomePaths, key: string): string => join(home.service, 'threads', `${key}.json`);
const readCursor = (home: HomePaths, key: string) => readJsonIfExists(getCursorFile(home, key), Cursor) ?? { last: 0 };

export const closeThread = (home: HomePaths, key: string): Promise<void> =>
  writeJson(getCursorFile(home, key), { ...readCursor(home, key), isClosed: true });

/** Handles a thread's new commands in order, then replies to them. Safe to retry after any failure. */
export async function processThread(home: HomePaths, forge: Forge, watched: WatchedThread): Promise<void> {
  const { key, siteHash, thread, runs } = watched;
  let cursor: z.infer<typeof Cursor> = readCursor(home, key);
  if (cursor.isClosed) {
    const openedAt = runs.map(({ history, state }) => history.controls.at(-1)?.at ?? state.createdAt);
    cursor = { last: cursor.last, since: Math.min(...openedAt) };
    await writeJson(getCursorFile(home, key), cursor);
  }
  const comments = await forge.listComments(thread, cursor.last);

  const replies = [];
  for (const comment of comments.filter(({ createdAt }) => createdAt >= (cursor.since ?? 0))) {
    const id = `${forge.provider.id}-${siteHash}-${comment.id}`;
    const reply = await handleComment(home, forge, comment, runs, id);
    if (reply?.text) replies.push({ comment, text: await waitForControlAck(reply, runs, id) });
  }
  for (const { comment, text } of replies) {
    // The username comes from the forge, and the mention notifies the author of the reply.
    const markdown = `@${comment.author.username.replace(/[^\w.-]/g, '')}\n\n${formatForgeCodeBlock(text)}`;
    await replyOnce(forge, thread, `reply-${comment.id}`, markdown, comment).catch((error) => {
      if (!isPermanentForgeError(error)) throw error;
      getLogger().error({ comment: comment.id, error }, 'Cannot reply to a comment');
    });
  }
  const last = comments.at(-1)?.id;
  if (last) await writeJson(getCursorFile(home, key), { ...cursor, last });
}

async function handleComment(home: HomePaths, forge: Forge, comment: Comment, runs: NonEmptyRuns, id: string) {
  const { author, body, createdAt } = comment;
  const parsed = !comment.isSystem && !isBotComment(body) && parseCommand(body);
  const [first, ...others] = runs.filter(({ state }) => state.createdAt <= createdAt);
  if (!parsed || !first) return undefined;
  const currentUser = await forge.getCurrentUser();
  if (author.id === currentUser.id && !currentUser.isPerson) return undefined;

  const authorizeAndHandle = async (): Promise<CommandReply> => {
    const permission = await forge.getPermission(author.id);
    // Replying to non-members would let anybody fill a public issue with the bot's comments.
    if (permission === 'none') return { text: '' };
    if (permission !== 'write') return { text: getCommandMessages(first).roleRequired(forge.provider.writeRole) };
    // Anyone with edit rights can change another author's comment. A reaction also changes `updatedAt`.
    if (comment.updatedAt !== createdAt) return { text: getCommandMessages(first).changed };
    if (comment.isInternal && 'command' in parsed && parsed.command !== 'status')
      return { text: getCommandMessages(first).internal };
    return handleTextCommand(
      parsed,
      [first, ...others],
      { id, by: author.username, via: forge.provider.id },
      (record, command) => authorizeCommand(forge, author.id, record, command),
    );
  };
  return (await handleMessageOnce(home, id, authorizeAndHandle)).reply;
}
