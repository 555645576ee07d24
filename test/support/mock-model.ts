import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { chatCompletionsApi } from './model-apis/chat-completions.ts';
import { geminiApi } from './model-apis/gemini.ts';

/** One request of a CLI to its model. */
export interface ModelRequest {
  cli: 'claude' | 'codex' | 'gemini' | 'opencode';
  model: string;
  /** The latest prompt. */
  prompt: string;
  /** What the tools have returned since that prompt, oldest first. */
  results: string[];
  /** The whole request as JSON, with instructions and earlier prompts. */
  context: string;
  /** The API key that it came with. */
  key: string;
  body: Record<string, unknown>;
}

/** What the model does next. `reply` and `say` end the call. */
export type ModelAction =
  | { run: string }
  | { tool: string; input: object; namespace?: string }
  | { reply: object }
  | { say: string }
  | { status: number; error: object; headers?: Record<string, string> };

type Script = (modelRequest: ModelRequest) => ModelAction | Promise<ModelAction>;

/** The token usage reported for every response. */
export const USAGE = { input: 700, cached: 300, output: 50 };

/** A script that returns `actions` in order, one for each tool result. */
export const createSequenceScript =
  (...actions: ModelAction[]): Script =>
  ({ results }) =>
    actions[results.length] ?? { say: 'The script has no more actions.' };

/**
 * Serves the Anthropic Messages, OpenAI Responses, OpenAI Chat Completions and Gemini APIs on loopback. `script` may be
 * replaced at any time.
 */
export async function startMockModel(script: Script = createSequenceScript()) {
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://mock');
    const api = APIS.find(({ path }) => path.test(url.pathname));
    if (!api) return response.writeHead(404).end();
    try {
      const body = (await json(request)) as ModelRequest['body'];
      const { headers } = request;
      const key = String(headers['x-api-key'] ?? headers['x-goog-api-key'] ?? headers.authorization);
      const modelRequest = {
        ...api.parseRequest(body),
        model: api.path.exec(url.pathname).groups?.model ?? body.model,
        context: JSON.stringify(body),
        key: key.replace('Bearer ', ''),
        body,
      };
      model.turns.push(modelRequest);
      const action = await model.script(modelRequest);
      if ('status' in action) return sendJson(response, action, api.buildError(action.status, action.error));
      const { json: value, events } = api.buildResponse(action, modelRequest, USAGE, url);
      if (events) sendEvents(response, events);
      else sendJson(response, { status: 200 }, value);
    } catch (error) {
      const message = `The request is invalid, or the mock's script threw: ${error}`;
      sendJson(response, { status: 400 }, api.buildError(400, { message }));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const model = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    turns: [] as ModelRequest[],
    script,
    close() {
      server.close().closeAllConnections();
    },
  };
  return model;
}

function sendJson(response, { status, headers = {} }, value) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify(value));
}

/** An event that is a string is sent as it is, and any other as JSON. */
function sendEvents(response, events) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of events) {
    if (event.type) response.write(`event: ${event.type}\n`);
    response.write(`data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`);
  }
  response.end();
}

const buildError = (_status, error) => ({ type: 'error', error });

const extractText = (content): string =>
  typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('\n');

const messagesApi = {
  path: /^\/v1\/messages$/,
  buildError,

  parseRequest({ messages }) {
    const parts = messages
      .filter(({ role }) => role === 'user')
      .flatMap(({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content));
    const promptIndex = parts.findLastIndex(
      ({ type, text }) => type === 'text' && !text.startsWith('<system-reminder>'),
    );
    const results = parts.slice(promptIndex).filter(({ type }) => type === 'tool_result');
    return {
      cli: 'claude',
      prompt: parts[promptIndex].text,
      results: results.map(({ content }) => extractText(content)),
    };
  },

  buildResponse(action, { model }) {
    const [name, input] = action.run
      ? ['Bash', { command: action.run }]
      : [action.tool ?? 'StructuredOutput', action.input ?? action.reply];
    const [content_block, delta] = input
      ? [
          { type: 'tool_use', id: `toolu_${randomUUID()}`, name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(input) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text: action.say },
        ];
    const usage = { input_tokens: USAGE.input, cache_read_input_tokens: USAGE.cached, output_tokens: 1 };
    const message = { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', model, content: [], usage };
    const stop_reason = input ? 'tool_use' : 'end_turn';
    const events = [
      { type: 'message_start', message },
      { type: 'content_block_start', index: 0, content_block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: USAGE.output } },
      { type: 'message_stop' },
    ];
    return { events };
  },
};

const responsesApi = {
  path: /^\/v1\/responses$/,
  buildError,

  parseRequest({ input }) {
    const promptIndex = input.findLastIndex(({ role }) => role === 'user');
    const results = input.slice(promptIndex).filter(({ type }) => type === 'function_call_output');
    return {
      cli: 'codex',
      prompt: extractText(input[promptIndex].content),
      results: results.map(({ output }) => extractText(output)),
    };
  },

  buildResponse(action) {
    const [name, input] = action.run ? ['exec_command', { cmd: action.run }] : [action.tool, action.input];
    const { namespace } = action;
    const text = action.say ?? JSON.stringify(action.reply);
    const item = name
      ? { type: 'function_call', call_id: `call_${randomUUID()}`, name, namespace, arguments: JSON.stringify(input) }
      : { type: 'message', id: `msg_${randomUUID()}`, role: 'assistant', content: [{ type: 'output_text', text }] };
    const id = `resp_${randomUUID()}`;
    const usage = {
      input_tokens: USAGE.input + USAGE.cached,
      input_tokens_details: { cached_tokens: USAGE.cached },
      output_tokens: USAGE.output,
      total_tokens: USAGE.input + USAGE.cached + USAGE.output,
    };
    const events = [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage } },
    ];
    return { events };
  },
};

const APIS = [messagesApi, responsesApi, chatCompletionsApi, geminiApi];
