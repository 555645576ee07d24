import { hash } from 'node:crypto';
import { Client, defaultHttpInstance, EventDispatcher, WSClient } from '@larksuiteoapi/node-sdk';
import { getErrorMessage } from '../../../lib/errors.ts';
import { CHAT_TIMEOUT_MS, type Chat } from '../chat.ts';
import { parseMessageEvent } from './message.ts';
import { assertSuccess, escapeMarkup } from './wire.ts';

// The SDK has no default timeout, and it logs failed requests in full, including the app secret.
defaultHttpInstance.defaults.timeout = CHAT_TIMEOUT_MS;
// A redirect would send the secret to its target.
defaultHttpInstance.defaults.maxRedirects = 0;
const ignore = () => {};
const logger = { error: ignore, warn: ignore, info: ignore, debug: ignore, trace: ignore };

/** The bot of a self-built app. It receives events over an outbound WebSocket, so it needs no public address. */
export function createAppBot(account: { appId: string; appSecret: string; domain: string }, defaultRoom: string): Chat {
  const client = new Client({ ...account, logger });
  return {
    send: (text, key, room = defaultRoom) =>
      awaitSuccess(
        client.im.v1.message.create({
          params: { receive_id_type: 'chat_id' },
          data: {
            receive_id: room,
            msg_type: 'text',
            content: JSON.stringify({ text: escapeMarkup(text) }),
            uuid: hash('sha256', key).slice(0, 40),
          },
        }),
      ),

    check: () =>
      awaitSuccess(
        defaultHttpInstance.post(`${account.domain}/open-apis/auth/v3/tenant_access_token/internal`, {
          app_id: account.appId,
          app_secret: account.appSecret,
        }),
      ),

    listen(onMessage, onError, onReady) {
      const connection = new WSClient({
        ...account,
        logger,
        onError,
        onReady,
        handshakeTimeoutMs: CHAT_TIMEOUT_MS,
        // Without this, a connection that was lost during system sleep is never detected.
        wsConfig: { pingTimeout: 30 },
      });
      const eventDispatcher = new EventDispatcher({ logger }).register({
        'im.message.receive_v1': async (event) => {
          const message = parseMessageEvent(event);
          if (message) await onMessage(message);
        },
      });
      connection.start({ eventDispatcher }).catch(onError);
      return () => connection.close({ force: true });
    },
  };
}

/** The SDK's errors contain the request, so only their message is propagated. */
async function awaitSuccess(request: Promise<unknown>): Promise<void> {
  let status: number | undefined;
  const body = await request.catch((error) => {
    status = error.response?.status;
    if (error.response?.data?.code) return error.response.data;
    throw new Error(`The request to Feishu failed: ${getErrorMessage(error) || error.code}`);
  });
  assertSuccess(body, status);
}
