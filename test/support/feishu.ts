import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
// biome-ignore lint/correctness/noUnresolvedImports: a CommonJS module, whose types declare no default export
import protobuf from 'protobufjs';
import { onTestFinished, vi } from 'vitest';
import { WebSocketServer } from 'ws';

/** The frames of the long connection. Method 0 is control, and 1 is data. */
const Frame = protobuf
  .parse(`syntax = "proto2";
    message Header { required string key = 1; required string value = 2; }
    message Frame {
      required uint64 SeqID = 1; required uint64 LogID = 2; required int32 service = 3; required int32 method = 4;
      repeated Header headers = 5; optional bytes payload = 8;
    }`)
  .root.lookupType('Frame');

const CLIENT_CONFIG = { PingInterval: 120, ReconnectCount: -1, ReconnectInterval: 0.2, ReconnectNonce: 0 };

/** Serves one custom bot and one app on loopback until the test ends. */
export async function startFakeFeishu() {
  const feishu = new FakeFeishu();
  const server = createServer(async (request, response) => {
    const [status, body] = feishu.handleRequest(request, await buffer(request));

    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  feishu.url = `http://127.0.0.1:${server.address().port}`;
  feishu.sockets = new WebSocketServer({ server, verifyClient: ({ req }) => req.url.includes(feishu.ticket) });
  onTestFinished(() => {
    feishu.dropConnections();
    server.close().closeAllConnections();
  });
  return feishu;
}

class FakeFeishu {
  appId = `cli_${randomUUID().replaceAll('-', '').slice(0, 16)}`;
  appSecret = `app-${randomUUID()}`;
  hookPath = `/open-apis/bot/v2/hook/${randomUUID()}`;
  hookSecret = `hook-${randomUUID()}`;
  token = `t-${randomUUID()}`;
  ticket = randomUUID();
  chat = 'oc_lab';
  /** The posted messages as `{room, text}`, their mentions, and the error code of each rejected request. */
  messages = [];
  mentions = [];
  errorCodes = [];
  /** `throttle` rejects messages. `drop` posts one message, and then responds with 502. */
  fault = undefined;
  /** `new` until the long connection is saved in the console, and `saved` until a version is published. */
  appState = 'published';
  /** Refuses each message that matches `pattern`. The default is the data loss prevention review. */
  refusal = { pattern: /\w@\w+\.\w|\b1\d{10}\b/, code: 230028 };
  #uuids = new Set();

  saveLongConnectionMode() {
    if (this.sockets.clients.size === 0) throw new Error('The app has no long connection');
    this.appState = 'saved';
  }

  publishApp() {
    if (this.appState === 'saved') this.appState = 'published';
  }

  get hookEnv() {
    return { FEISHU_WEBHOOK_URL: this.url + this.hookPath, FEISHU_WEBHOOK_SECRET: this.hookSecret };
  }

  get appEnv() {
    return { FEISHU_BASE_URL: this.url, FEISHU_APP_SECRET: this.appSecret };
  }

  findTexts = (substring: string) => this.messages.map(({ text }) => text).filter((text) => text.includes(substring));
  waitForText = (substring: string) => vi.waitUntil(() => this.findTexts(substring)[0], { timeout: 60_000 });

  dropConnections() {
    for (const socket of this.sockets.clients) socket.terminate();
  }

  /** A message to the bot in its group, as the event that `push` delivers. */
  createMessageEvent(sender: string, text: string, fields = {}, senderType = 'user') {
    return {
      schema: '2.0',
      header: { event_type: 'im.message.receive_v1', app_id: this.appId },
      event: {
        sender: { sender_id: { open_id: sender }, sender_type: senderType },
        message: {
          message_id: `om_${randomUUID()}`,
          create_time: `${Date.now()}`,
          chat_id: this.chat,
          chat_type: 'group',
          message_type: 'text',
          content: JSON.stringify({ text: `@_user_1 ${text}` }),
          mentions: [{ key: '@_user_1', id: { open_id: 'ou_bot' }, name: 'Bot' }],
          ...fields,
        },
      },
    };
  }

  /** Resolves with the status code of the acknowledgement. An unacknowledged event is retried up to four times. */
  async push(event) {
    if (this.appState !== 'published') throw new Error('An app receives no events until it is published');
    for (let attempt = 0; attempt < 5; attempt++) {
      const code = await Promise.race([this.#pushOnce(event), sleep(3000 * 2 ** attempt, undefined, { ref: false })]);
      if (code) return code;
    }
    throw new Error('The event was never acknowledged');
  }

  /** Each push has a new event id. */
  async #pushOnce({ header, ...envelope }) {
    const socket = await vi.waitUntil(
      () => [...this.sockets.clients].find((client) => client.readyState === client.OPEN),
      {
        timeout: 60_000,
      },
    );
    const id = randomUUID();
    const headers = Object.entries({ type: 'event', message_id: id, sum: '1', seq: '0', trace_id: id });
    const payload = Buffer.from(JSON.stringify({ ...envelope, header: { ...header, event_id: id } }));
    const frame = { SeqID: 0, LogID: 0, service: 1, method: 1, payload };
    socket.send(Frame.encode({ ...frame, headers: headers.map(([key, value]) => ({ key, value })) }).finish());
    return new Promise((resolve) =>
      socket.on('message', (data) => {
        const reply = Frame.decode(data);
        if (reply.headers.some(({ value }) => value === id)) resolve(JSON.parse(reply.payload).code);
      }),
    );
  }

  handleRequest({ method, url, headers }, raw) {
    if (method !== 'POST' || !headers['content-type']?.startsWith('application/json')) return [404, {}];
    const body = JSON.parse(raw);
    if (url === this.hookPath) return this.#handleWebhook(body, raw.length);
    if (url === '/open-apis/im/v1/messages?receive_id_type=chat_id')
      return this.#handleSendMessage(body, headers.authorization);
    if (url === '/open-apis/auth/v3/tenant_access_token/internal') {
      if (body.app_id !== this.appId || body.app_secret !== this.appSecret)
        return this.#rejectRequest(200, 10014, 'app secret invalid');
      return [200, { code: 0, tenant_access_token: this.token, expire: 7200 }];
    }
    if (url !== '/callback/ws/endpoint') return [404, {}];
    if (body.AppID !== this.appId || body.AppSecret !== this.appSecret)
      return [200, { code: 514, msg: 'auth failed', data: {} }];
    const URL = `${this.url.replace('http', 'ws')}/ws?ticket=${this.ticket}&device_id=1&service_id=1`;
    return [200, { code: 0, data: { URL, ClientConfig: CLIENT_CONFIG } }];
  }

  /** A custom bot's failures come with HTTP 200. */
  #handleWebhook({ timestamp, sign, msg_type: type, content }, byteCount) {
    const expected = createHmac('sha256', `${timestamp}\n${this.hookSecret}`).update('').digest('base64');
    if (byteCount > 20_000 || type !== 'text' || typeof content?.text !== 'string')
      return this.#rejectRequest(200, 9499, 'Bad Request');
    if (typeof timestamp !== 'string' || sign !== expected || Math.abs(Date.now() / 1000 - timestamp) > 3600)
      return this.#rejectRequest(200, 19021, 'sign match fail');
    return this.fault === 'throttle'
      ? this.#rejectRequest(200, 11232, 'frequency limited')
      : this.#postMessage(this.chat, content.text);
  }

  #handleSendMessage({ receive_id: room, msg_type: type, content, uuid }, authorization) {
    if (authorization !== `Bearer ${this.token}`) return this.#rejectRequest(400, 99991663, 'invalid access token');
    if (type !== 'text' || typeof content !== 'string' || uuid?.length > 50)
      return this.#rejectRequest(400, 230001, 'invalid');
    if (Buffer.byteLength(content) > 150_000) return this.#rejectRequest(400, 230025, 'too large');
    if (this.fault === 'throttle') return this.#rejectRequest(400, 230020, 'frequency limit');
    if (this.refusal.pattern.test(content)) return this.#rejectRequest(400, this.refusal.code, 'refused');
    if (uuid && this.#uuids.has(uuid)) return [200, { code: 0 }];
    this.#uuids.add(uuid);
    return this.#postMessage(room, JSON.parse(content).text);
  }

  #postMessage(room, text) {
    this.messages.push({ room, text });
    this.mentions.push(...(text.match(/<at [^>]*>/g) ?? []));
    if (this.fault !== 'drop') return [200, { code: 0, msg: 'success' }];
    this.fault = undefined;
    return [502, 'Bad Gateway'];
  }

  #rejectRequest(status, code, msg) {
    this.errorCodes.push(code);
    return [status, { code, msg }];
  }
}
