import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import { countTokens, type Tokens } from '../../engine/usage.ts';
import type { AgentCall, AgentExitReason, AgentOutput, AgentResult, Charge, TranscriptEntry } from '../agent.ts';
import { classifyApiError } from '../api-error.ts';
import { splitTokens, sumTokens } from '../charges.ts';
import { type CliInfo, createOptionsRefusal, inferExitReason } from '../cli-errors.ts';
import { parseEvent, readErrorLog, readEvents, readOutputTail } from '../output.ts';
import { mayBeProviderError } from '../provider-errors.ts';
import { formatDeniedTool, formatFailedServer, resolveSetup } from '../setup.ts';
import { isOnlyReply, parseTextReply } from '../text-reply.ts';
import { readRequestCharges } from './session.ts';

export const CLI: CliInfo = { name: 'Gemini CLI', installCommand: 'npm install -g @google/gemini-cli' };
export const LOGIN_HINT = 'Run `gemini` and sign in, or set GEMINI_API_KEY.';

const EXIT_CODES = { authentication: 41, input: 42, configuration: 52, untrusted: 55 };
/** After an API error, the exit code is the HTTP status modulo 256. */
const HTTP_STATUSES = [400, 401, 402, 403, 404, 408, 429, 499, 500, 502, 503, 504];
const SECONDS_BY_UNIT: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 0.001 };

const ModelStats = z
  .object({ total_tokens: z.number(), input_tokens: z.number(), cached: z.number() })
  .transform(({ total_tokens: total, input_tokens: input, cached }) => splitTokens({ total, input, cached }));

const ErrorDetail = z.object({ type: z.string().optional(), message: z.string() });

const Result = z.object({
  type: z.literal('result'),
  timestamp: z.string(),
  status: z.string(),
  error: ErrorDetail.optional(),
  stats: z
    .object({ models: z.record(z.string(), ModelStats) })
    .optional()
    .catch(undefined),
});

const Event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('init'), session_id: z.string().regex(/^\w[\w-]*$/) }),
  z.object({ type: z.literal('message'), timestamp: z.string().default(''), role: z.string(), content: z.string() }),
  z.object({
    type: z.literal('tool_use'),
    tool_id: z.string(),
    tool_name: z.string(),
    parameters: z.record(z.string(), z.unknown()).catch({}),
  }),
  z.object({
    type: z.literal('tool_result'),
    tool_id: z.string(),
    output: z.string().optional(),
    error: ErrorDetail.optional(),
  }),
  z.object({ type: z.literal('error'), message: z.string() }),
  Result,
]);

interface StreamState {
  session?: string;
  promptedAt?: string;
  /** The model's text since its last tool call. */
  text: string;
  /** Why the CLI ended the turn early, such as a detected loop or a blocked response. */
  stopMessage?: string;
  result?: z.infer<typeof Result>;
  toolErrors: string[];
}

export async function readResult(call: AgentCall, output: AgentOutput): Promise<AgentResult> {
  const state = await scanEvents(output.stdoutFile);
  const { session, promptedAt, result } = state;
  const requests =
    session && promptedAt ? await readRequestCharges(join(call.sessionsDirectory, session), promptedAt) : [];
  const charges = combineCharges(requests, result?.stats?.models ?? {});
  const log = await readErrorLog(output);
  const exitReason = classifyExit(state, call, output, log);
  const isApiError = result ? result.error?.message.startsWith('[API Error') : charges.length === 0;
  return {
    exitReason,
    session,
    model: requests.at(-1)?.model ?? charges[0]?.model,
    tokens: sumTokens(charges),
    charges: charges.length > 0 ? charges : undefined,
    isProviderError: mayBeProviderError(exitReason) && isApiError,
    toolErrors: [...listFailedServers(call, log), ...state.toolErrors],
  };
}

export function joinChunks(stdout: string): string {
  const lines: string[] = [];
  let content: string | undefined;
  for (const line of stdout.split('\n')) {
    const event = line.includes('"assistant"') ? parseEvent(line, Event) : undefined;
    const isChunk = event?.type === 'message' && event.role === 'assistant';
    if (isChunk && content !== undefined) lines.pop();
    content = isChunk ? (content ?? '') + event.content : undefined;
    lines.push(isChunk ? JSON.stringify({ ...event, content }) : line);
  }
  return lines.join('\n');
}

export function readTranscriptEntry(line: string): TranscriptEntry | undefined {
  const event = parseEvent(line, Event);
  switch (event?.type) {
    case 'message':
      return event.role === 'assistant' && !isOnlyReply(event.content) ? { text: event.content } : undefined;
    case 'tool_use': {
      const { command, file_path, pattern, dir_path, query, name, agent_name, title } = event.parameters;
      if (event.tool_name === 'run_shell_command') return { text: `$ ${command}`, isToolCall: true };
      const subject = file_path ?? pattern ?? dir_path ?? query ?? name ?? agent_name ?? title ?? '';
      return { text: `${event.tool_name} ${subject}`.trim(), isToolCall: true };
    }
    case 'error':
      return { text: event.message };
    case 'result':
      return event.error && { text: event.error.message };
    default:
      return undefined;
  }
}

export function readToolResult(line: string): string | undefined {
  const event = parseEvent(line, Event);
  return event?.type === 'tool_result' ? event.output || event.error?.message : undefined;
}

async function scanEvents(file: string): Promise<StreamState> {
  const state: StreamState = { text: '', toolErrors: [] };
  const toolNames = new Map<string, string>();
  for await (const event of readEvents(file, Event)) {
    if (event.type === 'init') state.session = event.session_id;
    else if (event.type === 'result') state.result = event;
    else if (event.type === 'error') state.stopMessage = event.message;
    else if (event.type === 'tool_result') {
      if (event.error?.type === 'policy_violation')
        state.toolErrors.push(formatDeniedTool(toolNames.get(event.tool_id) ?? event.tool_id));
    } else if (event.type === 'message' && event.role === 'user') state.promptedAt = event.timestamp;
    else {
      state.stopMessage = undefined;
      state.text = event.type === 'message' ? state.text + event.content : '';
      if (event.type === 'tool_use') toolNames.set(event.tool_id, event.tool_name);
    }
  }
  return state;
}

/**
 * The size of each of `requests` selects its price tier. `totalsByModel` also counts the requests that are not part of
 * the conversation, such as those that choose a model or compress the context.
 */
function combineCharges(requests: Charge[], totalsByModel: Record<string, Tokens>): Charge[] {
  const totals = Object.entries(totalsByModel);
  const canSubtract = totals.length === 0 || requests.every(({ model = '' }) => model in totalsByModel);
  const knownRequests = canSubtract ? requests : [];
  const remainders = totals.map(([model, total]) => {
    const known = sumTokens(knownRequests.filter((request) => request.model === model));
    const subtract = (key: 'input' | 'cached' | 'output') => Math.max(0, total[key] - (known?.[key] ?? 0));
    return { model, tokens: { input: subtract('input'), cached: subtract('cached'), output: subtract('output') } };
  });
  return [...knownRequests, ...remainders.filter(({ tokens }) => countTokens(tokens) > 0)];
}

function classifyExit(
  { result, text, stopMessage }: StreamState,
  call: AgentCall,
  output: AgentOutput,
  log: string,
): AgentExitReason {
  if (!result) return classifyStartError(call, output, log);
  if (result.error) {
    const message = `Gemini CLI: ${result.error.message}`;
    // The plan has no quota at all for this model, so no wait would help.
    const hasNoQuota = /limit: 0(?![\d.])/.test(message);
    if (hasNoQuota || /sendMessageStream\S* ModelNotFoundError:/.test(log)) return { kind: 'model_rejected', message };
    const status = HTTP_STATUSES.find((code) => code % 256 === output.exit);
    const until = parseResetTime(message, Date.parse(result.timestamp));
    return classifyApiError({ message, detail: result.error.type, status, until }, LOGIN_HINT);
  }
  // The status is also "success" after a detected loop, and after a request that would overflow the context window.
  const reply = parseTextReply(text);
  if (reply === undefined && (stopMessage || !text.trim() || result.status !== 'success')) {
    const cause = stopMessage ?? 'The turn ended without a message. The context window may be full.';
    return { kind: 'failed', message: `Gemini CLI: ${cause}` };
  }
  return { kind: 'replied', reply, text };
}

function classifyStartError(call: AgentCall, output: AgentOutput, log: string): AgentExitReason {
  const stderr = stripVTControlCharacters(readOutputTail(output.stderrFile));
  if (call.session && output.exit === EXIT_CODES.input && stderr.includes('Error resuming session'))
    return { kind: 'session_lost' };
  if (output.exit === EXIT_CODES.authentication) {
    // A login is refreshed at start-up, which fails during a network outage too.
    const exitReason = classifyApiError({ message: `Gemini CLI: ${stderr}` }, LOGIN_HINT);
    return exitReason.kind === 'limited'
      ? exitReason
      : { kind: 'refused', message: `Gemini CLI: ${stderr}\n${LOGIN_HINT}` };
  }
  // The usage text follows the error, and fills the tail of stderr.
  const optionError = /^(Unknown arguments?|Invalid values?):.*/m.exec(log)?.[0];
  if (optionError || output.exit === EXIT_CODES.configuration || output.exit === EXIT_CODES.untrusted)
    return createOptionsRefusal(CLI, optionError ?? stderr);
  return inferExitReason(CLI, output);
}

/** Parses a delay such as "Please retry in 12.5s" or "Your quota will reset after 3h20m5s". */
function parseResetTime(message: string, printedAt: number): number | undefined {
  const delay = /(?:retry (?:in|after)|reset after) ((?:[\d.]+(?:h|ms|m|s))+)/i.exec(message)?.[1];
  if (!delay) return undefined;
  const parts = [...delay.matchAll(/([\d.]+)([a-z]+)/g)];
  const seconds = parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (SECONDS_BY_UNIT[unit] ?? 0), 0);
  return Math.ceil(printedAt + seconds * 1000) || undefined;
}

/** Gemini CLI does not say which server failed. */
function listFailedServers(call: AgentCall, log: string): string[] {
  const { mcp } = resolveSetup(call);
  const hasFailed = mcp.length > 0 && log.includes('MCP issues detected');
  return hasFailed ? [formatFailedServer(mcp.join(' or '))] : [];
}
