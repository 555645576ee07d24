// OpenAI's Chat Completions API, which OpenCode uses for OpenAI-compatible providers.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';

const Text = z.union([
  z.string(),
  z
    .array(z.object({ type: z.literal('text'), text: z.string() }))
    .transform((parts) => parts.map(({ text }) => text).join('\n')),
]);

const ToolCall = z.object({
  id: z.string(),
  type: z.literal('function'),
  function: z.object({ name: z.string(), arguments: z.string() }),
});

const Message = z.discriminatedUnion('role', [
  z.object({ role: z.enum(['system', 'developer', 'user']), content: Text }),
  z.object({ role: z.literal('assistant'), content: Text.nullish(), tool_calls: z.array(ToolCall).optional() }),
  z.object({ role: z.literal('tool'), tool_call_id: z.string(), content: Text }),
]);

function areToolCallsAnswered(messages): boolean {
  const callIds = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
  const answeredIds = messages.flatMap(({ tool_call_id }) => tool_call_id ?? []);
  return String(callIds.sort()) === String(answeredIds.sort());
}

const Request = z.object({
  model: z.string(),
  messages: z.array(Message).min(1).refine(areToolCallsAnswered, 'each tool call needs exactly one tool message'),
  tools: z.array(z.object({ type: z.literal('function'), function: z.object({ name: z.string() }) })).optional(),
  stream: z.boolean().optional(),
  stream_options: z.object({ include_usage: z.boolean().optional() }).optional(),
});

export const chatCompletionsApi = {
  path: /^\/v1\/chat\/completions$/,

  parseRequest(body) {
    const { messages } = Request.parse(body);
    const promptIndex = messages.findLastIndex(({ role }) => role === 'user');
    const results = messages.slice(promptIndex).filter(({ role }) => role === 'tool');
    return { cli: 'opencode', prompt: messages[promptIndex].content, results: results.map(({ content }) => content) };
  },

  buildError: (_status, error) => ({ error: { type: 'invalid_request_error', param: null, code: null, ...error } }),

  buildResponse(action, { model, body }, { input, cached, output }) {
    const [name, args] = action.run ? ['bash', { command: action.run }] : [action.tool, action.input];
    const call = { id: `call_${randomUUID()}`, type: 'function', function: { name, arguments: JSON.stringify(args) } };
    const message = name
      ? { role: 'assistant', content: null, tool_calls: [body.stream ? { index: 0, ...call } : call] }
      : { role: 'assistant', content: action.say ?? JSON.stringify(action.reply) };
    const finish_reason = name ? 'tool_calls' : 'stop';
    const usage = {
      prompt_tokens: input + cached,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens: output,
      total_tokens: input + cached + output,
    };
    const header = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(Date.now() / 1000), model };
    if (!body.stream) {
      return { json: { ...header, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage } };
    }
    const chunk = { ...header, object: 'chat.completion.chunk' };
    return {
      events: [
        { ...chunk, choices: [{ index: 0, delta: message, finish_reason: null }] },
        { ...chunk, choices: [{ index: 0, delta: {}, finish_reason }] },
        ...(body.stream_options?.include_usage ? [{ ...chunk, choices: [], usage }] : []),
        '[DONE]',
      ],
    };
  },
};
