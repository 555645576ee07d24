import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { getCommandMessages, handleTextCommand, waitForControlAck } from '../app/text-commands/handle-command.ts';
import { handleMessageOnce } from '../app/text-commands/processed-messages.ts';
import { parseCommand } from '../engine/commands/parse.ts';
import { computeBackoffMs } from '../engine/selectors.ts';
import { isPollingStopped } from '../engine/status.ts';
import type { Chat, ChatMessage } from '../integrations/chat/chat.ts';
import { openFeishu } from '../integrations/chat/feishu/open.ts';
import { formatRefusalNotice, type OutgoingMessage, sendOrReplace } from '../integrations/chat/send-or-replace.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import { getLogger } from '../platform/process/logger.ts';
import { loadChatSecrets } from '../store/chat.ts';
import type { RunRecord } from '../store/run-record.ts';

/** Feishu redelivers a message for hours, and an old `abort` may no longer be intended. */
const MAX_MESSAGE_AGE_MINUTES = 10;
const RECONNECT_DELAY_MS = 60_000;
const MAX_REPLY_ATTEMPTS = 6;

const getFeishuApp = ({ spec }: RunRecord) => spec.config.feishu?.app;

/** Returns a periodic task that maintains one connection for each Feishu app that sends commands to a run. */
export function createFeishuReconciler(home: HomePaths, listControllableRuns: () => RunRecord[]): () => Promise<void> {
  const connections = new Map<string, () => void>();
  const mutex = pLimit(1);
  const listListeningRuns = () => listControllableRuns().filter((record) => getFeishuApp(record)?.allow);

  async function connect(key: string, record: RunRecord): Promise<void> {
    const app = getFeishuApp(record);
    const chat = await openFeishu({ app }, loadChatSecrets(record.paths).env);
    const listAppRuns = () => listListeningRuns().filter((candidate) => getFeishuApp(candidate)?.id === app?.id);
    const close = chat.listen?.(
      (message) => mutex(() => handleMessage(home, chat, message, listAppRuns())),
      (error) => {
        getLogger().error({ error }, 'Cannot receive commands from Feishu');
        setTimeout(() => connections.get(key) === close && disconnectApp(key), RECONNECT_DELAY_MS);
      },
    );
    if (close) connections.set(key, close);
  }

  function disconnectApp(key: string): void {
    connections.get(key)?.();
    connections.delete(key);
  }

  return async () => {
    const getConnectionKey = (record: RunRecord) =>
      `${getFeishuApp(record)?.id} ${loadChatSecrets(record.paths).env.FEISHU_APP_SECRET}`;
    const activeRuns = listListeningRuns().filter((record) => !isPollingStopped(record));
    const desired = new Map(activeRuns.map((record) => [getConnectionKey(record), record]));
    for (const key of connections.keys()) if (!desired.has(key)) disconnectApp(key);
    for (const [key, record] of desired) if (!connections.has(key)) await connect(key, record);
  };
}

/** Feishu's timeout is three seconds, so this returns once the command is on disk, and replies asynchronously. */
async function handleMessage(home: HomePaths, chat: Chat, message: ChatMessage, runs: RunRecord[]): Promise<void> {
  const { sender, room } = message;
  const parsed = parseCommand(message.text);
  const roomRuns = runs.filter((record) => message.isDirect || getFeishuApp(record)?.chat === room);
  const [anyRun] = roomRuns;
  if (!parsed || !anyRun) return;

  const id = `feishu-${message.id}`;
  const { reply, isRepeat } = await handleMessageOnce(home, id, async () => {
    const [first, ...others] = roomRuns.filter((record) => getFeishuApp(record)?.allow?.includes(sender));
    if (!first) return { text: getCommandMessages(anyRun).notListed(sender) };
    const ageMinutes = Math.round((Date.now() - message.sentAt) / 60_000);
    if (ageMinutes > MAX_MESSAGE_AGE_MINUTES) return { text: getCommandMessages(first).stale(ageMinutes) };
    return handleTextCommand(parsed, [first, ...others], { id, by: sender, via: 'feishu' });
  });
  if (isRepeat) return;
  const listNotices = (code: number) => [formatRefusalNotice(anyRun.spec.config.language, code, 'list')];
  void waitForControlAck(reply, roomRuns, id).then((text) => sendReply(chat, { text, key: id, room, listNotices }));
}

async function sendReply(chat: Chat, reply: OutgoingMessage): Promise<void> {
  for (let attempt = 0; attempt < MAX_REPLY_ATTEMPTS; attempt++) {
    try {
      return await sendOrReplace(chat, reply);
    } catch (error) {
      getLogger().error({ error }, 'Cannot send a reply to Feishu');
      await sleep(computeBackoffMs(attempt, 1000, 30_000));
    }
  }
}
