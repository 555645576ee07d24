// An ACP program that follows the script in its first argument, and logs each request to `$REQUEST_LOG`.
import { appendFileSync } from 'node:fs';
import { Readable, Writable } from 'node:stream';
import { agent, ndJsonStream, PROTOCOL_VERSION, RequestError } from '@agentclientprotocol/sdk';

const { capabilities = {}, configOptions, history = [], openError, turns = [] } = JSON.parse(process.argv[2]);
const sessionId = 'session-1';
const PERMISSION_OPTIONS = ['allow_always', 'allow_once', 'reject_always', 'reject_once'].map((kind) => ({
  kind,
  name: kind,
  optionId: `id-${kind}`,
}));

const logRequest = (method, params) =>
  appendFileSync(process.env.REQUEST_LOG, `${JSON.stringify({ method, params })}\n`);
let cancel;
const cancelled = new Promise((resolve) => {
  cancel = resolve;
});

/** A string is a chunk of a message. */
async function sendUpdates(client, updates) {
  for (const entry of updates) {
    const chunk = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: entry } };
    await client.notify('session/update', { sessionId, update: typeof entry === 'string' ? chunk : entry });
  }
}

const HANDLERS = {
  initialize: () => ({ protocolVersion: PROTOCOL_VERSION, agentCapabilities: capabilities }),
  'session/new'() {
    if (openError) throw new RequestError(openError.code, openError.message);
    return { sessionId, configOptions };
  },
  'session/load': ({ client }) => sendUpdates(client, history).then(() => ({})),
  'session/set_config_option': () => ({ configOptions }),
  async 'session/prompt'({ client }) {
    const { permissions = [], updates = [], error, exitCode, waitsForCancel, ...response } = turns.shift();
    for (const kind of permissions) {
      const toolCall = { toolCallId: kind, kind, title: `${kind} a.txt` };
      const params = { sessionId, toolCall, options: PERMISSION_OPTIONS };
      logRequest('permission', (await client.request('session/request_permission', params)).outcome);
    }
    await sendUpdates(client, updates);
    if (exitCode) process.exit(exitCode);
    if (error) throw new RequestError(error.code, error.message, error.data);
    return waitsForCancel ? cancelled : { stopReason: 'end_turn', ...response };
  },
};

const program = agent({ name: 'scripted' }).onNotification('session/cancel', () => {
  logRequest('session/cancel');
  cancel({ stopReason: 'cancelled' });
});
for (const [method, handleRequest] of Object.entries(HANDLERS)) {
  program.onRequest(method, (context) => {
    logRequest(method, context.params);
    return handleRequest(context);
  });
}
program.connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
