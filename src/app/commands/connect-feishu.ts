import * as z from 'zod';
import type { ChatMessage } from '../../integrations/chat/chat.ts';
import { openFeishu } from '../../integrations/chat/feishu/open.ts';
import { AppError, getErrorMessage } from '../../lib/errors.ts';
import { assertChatReady, pickChatVariables } from '../../store/chat.ts';
import { type CallerContext, parseInput } from '../context.ts';

export const ConnectFeishuInput = z.object({
  appId: z.string().regex(/^cli_[0-9a-f]{16}$/i, 'must be "cli_" and 16 hexadecimal digits'),
  lark: z.boolean().default(false),
});

const CONNECTED_MESSAGE = `Connected. Leave this running, and in the app's console:
  1. Select the long connection for events, and save.
  2. Add the event im.message.receive_v1.
  3. Create a version, and publish it.
Then add the bot to your group, and mention it there.`;

/**
 * Holds the app's long connection, which Feishu's console requires before it saves that mode. Returns the `feishu`
 * settings for the group and the sender of the first group message.
 */
export async function connectFeishu(caller: CallerContext, input: z.input<typeof ConnectFeishuInput>) {
  const { appId, lark } = parseInput(ConnectFeishuInput, input);
  const env = pickChatVariables(caller.env);
  const feishu = { app: { id: appId, chat: '', domain: lark ? ('lark' as const) : ('feishu' as const) } };
  assertChatReady({ feishu }, env);
  const chat = await openFeishu(feishu, env);
  let close: (() => void) | undefined;
  try {
    await chat.check?.();
    const { room, sender } = await new Promise<ChatMessage>((resolve, reject) => {
      caller.signal?.addEventListener('abort', () => reject(caller.signal?.reason));
      // The timer lets the client acknowledge the event first, so that Feishu does not redeliver it.
      const onMessage = async (message: ChatMessage) => void (message.isDirect || setTimeout(resolve, 100, message));
      close = chat.listen?.(onMessage, reject, () => caller.onProgress?.(CONNECTED_MESSAGE));
    });
    return { app_id: appId, chat_id: room, allow: [sender], domain: lark ? feishu.app.domain : undefined };
  } catch (error) {
    throw new AppError(getErrorMessage(error), 'precondition_failed');
  } finally {
    close?.();
  }
}
