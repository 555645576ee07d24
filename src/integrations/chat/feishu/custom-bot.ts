import { createHmac } from 'node:crypto';
import { createHttpClient, describeNetworkError } from '../../../platform/http.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import { CHAT_TIMEOUT_MS, type Chat } from '../chat.ts';
import { assertSuccess, escapeMarkup } from './wire.ts';

/** A group's custom bot. It is send-only, and does not deduplicate messages. */
export const createCustomBot = (url: string, secret: string | undefined, env: Env): Chat => ({
  async send(text) {
    const response = await createHttpClient(url, env)(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({
        ...(secret && createSignature(secret)),
        msg_type: 'text',
        content: { text: escapeMarkup(text) },
      }),
      signal: AbortSignal.timeout(CHAT_TIMEOUT_MS),
    }).catch((error) => {
      throw new Error(`Feishu cannot be reached (${describeNetworkError(error)}).`);
    });
    assertSuccess(await response.json().catch(() => undefined), response.status);
  },
});

/** The HMAC key consists of `timestamp` and `secret`, and the signed message is empty. */
function createSignature(secret: string) {
  const timestamp = String(Math.floor(Date.now() / 1000));
  return { timestamp, sign: createHmac('sha256', `${timestamp}\n${secret}`).digest('base64') };
}
