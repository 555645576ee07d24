import type { Language } from '../../engine/explain-messages.ts';
import { type Chat, MessageRefusedError } from './chat.ts';

const REFUSAL_NOTICES = {
  en: (code: number, command: string) => `The chat refused a message (error ${code}). See: codearmy ${command}`,
  zh: (code: number, command: string) => `一条消息被聊天服务拒绝（错误码 ${code}）。请查看：codearmy ${command}`,
};

/** `command` is the codearmy command that shows what the refused message said. */
export const formatRefusalNotice = (language: Language, code: number, command: string): string =>
  REFUSAL_NOTICES[language](code, command);

export interface OutgoingMessage {
  text: string;
  key: string;
  room?: string;
  /** The notices that may replace `text`, in order of preference. `code` is the service's error code. */
  listNotices(code: number): string[];
}

/**
 * Sends a message or, if the service refuses it, the first notice that it accepts. If it refuses the notices too, the
 * message is dropped when its content is the cause. Otherwise this rejects, because a person can restore access.
 */
export async function sendOrReplace(chat: Chat, { text, key, room, listNotices }: OutgoingMessage): Promise<void> {
  const trySend = (content: string, contentKey: string) =>
    chat.send(content, contentKey, room).catch((error) => {
      if (error instanceof MessageRefusedError) return error;
      throw error;
    });
  const refusal = await trySend(text, key);
  if (!refusal) return;
  let lastRefusal = refusal;
  for (const [index, notice] of listNotices(refusal.code).entries()) {
    const noticeRefusal = await trySend(notice, `${key} notice ${index}`);
    if (!noticeRefusal) return;
    lastRefusal = noticeRefusal;
  }
  if (!lastRefusal.isContentError) throw lastRefusal;
}
