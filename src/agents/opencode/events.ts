import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import { countTokens } from '../../engine/usage.ts';
import type { AgentCall, AgentExitReason, AgentOutput, AgentResult, TranscriptEntry } from '../agent.ts';
import { classifyApiError } from '../api-error.ts';
import { sumCosts, sumTokens } from '../charges.ts';
import { type CliInfo, createOptionsRefusal, inferExitReason } from '../cli-errors.ts';
import { parseEvent, readErrorLog, readEvents, readOutputTail } from '../output.ts';
import { mayBeProviderError } from '../provider-errors.ts';
import { formatDeniedTool, formatFailedServer, resolveSetup } from '../setup.ts';
import { isOnlyReply, parseTextReply } from '../text-reply.ts';
import { findModel } from './settings.ts';
import { createCharge, RequestUsage, readSubagentCharges } from './usage.ts';

export const CLI: CliInfo = { name: 'OpenCode', installCommand: 'npm install -g opencode-ai' };
export const LOGIN_HINT = "Run `opencode auth login`, or set the key of the model's provider.";

const DENIAL = /specified a rule which prevents|rejected permission/;
/** The classes of the errors that one conversation causes. */
const CONVERSATION_ERROR_NAMES = ['ContextOverflowError', 'MessageOutputLengthError', 'ContentFilterError'];

const idSchema = z.string().regex(/^\w+$/);
const header = { sessionID: idSchema, timestamp: z.number() };

const ErrorEvent = z.object({
  ...header,
  type: z.literal('error'),
  error: z.object({
    name: z.string().default(''),
    data: z
      .object({
        message: z.string().optional(),
        statusCode: z.number().optional(),
        responseBody: z.string().optional(),
        responseHeaders: z.record(z.string(), z.string()).optional(),
      })
      .catch({}),
  }),
});
type ErrorEvent = z.infer<typeof ErrorEvent>;

const ToolState = z.object({
  input: z.record(z.string(), z.unknown()).catch({}),
  output: z.string().optional(),
  error: z.string().optional(),
  metadata: z.object({ exit: z.number().nullish() }).optional().catch(undefined),
});

const Event = z.discriminatedUnion('type', [
  z.object({ ...header, type: z.literal('step_start'), part: z.object({ messageID: idSchema }) }),
  z.object({ ...header, type: z.literal('step_finish'), part: RequestUsage.extend({ reason: z.string() }) }),
  z.object({ ...header, type: z.literal('text'), part: z.object({ text: z.string() }) }),
  z.object({ ...header, type: z.literal('tool_use'), part: z.object({ tool: z.string(), state: ToolState }) }),
  ErrorEvent,
]);

/** In OpenCode's events, a step is one request and the tool calls that it makes. */
interface StreamState {
  session?: string;
  firstMessageId?: string;
  lastEventTime: number;
  /** The text of the latest step. */
  text: string;
  /** Why the latest step ended. Unset while it runs. */
  finishReason?: string;
  /** The latest error, unless a step has started since. */
  error?: ErrorEvent;
  hasRunSubagent?: boolean;
  requests: z.infer<typeof RequestUsage>[];
  toolErrors: string[];
}

export async function readResult(call: AgentCall, output: AgentOutput): Promise<AgentResult> {
  const state = await scanEvents(output.stdoutFile);
  const { session, firstMessageId, error } = state;
  const model = await findModel(call.spec, call.env);
  // A tool call is printed when it ends, so an unfinished step may have been running a subagent.
  const mayHaveRunSubagent = state.hasRunSubagent || (!state.finishReason && !error && resolveSetup(call).subagents);
  const subagentCharges =
    mayHaveRunSubagent && session && firstMessageId ? await readSubagentCharges(call.env, session, firstMessageId) : [];
  const charges = [
    ...state.requests.map((request) => createCharge(request, model?.replace(/^[^/]*\//, ''))),
    ...(subagentCharges ?? []),
  ].filter(({ usd, tokens }) => usd || countTokens(tokens) > 0);
  const log = await readErrorLog(output);
  const exitReason = classifyExit(state, call, output, log);
  return {
    exitReason,
    session,
    model,
    usd: sumCosts(charges),
    tokens: sumTokens(charges),
    charges: charges.length > 0 ? charges : undefined,
    isProviderError:
      mayBeProviderError(exitReason) &&
      (error ? !CONVERSATION_ERROR_NAMES.includes(error.error.name) : !firstMessageId),
    warnings: subagentCharges
      ? undefined
      : ["The usage of OpenCode's subagents could not be read, and is not counted."],
    toolErrors: [...listFailedServers(log), ...state.toolErrors],
  };
}

export function readTranscriptEntry(line: string): TranscriptEntry | undefined {
  const event = parseEvent(line, Event);
  if (event?.type === 'error') return { text: event.error.data.message ?? event.error.name };
  if (event?.type === 'text') return isOnlyReply(event.part.text) ? undefined : { text: event.part.text };
  if (event?.type !== 'tool_use') return undefined;
  const { tool, state } = event.part;
  const { command, filePath, pattern, url, query, name, description, error } = state.input;
  const subject = filePath ?? pattern ?? url ?? query ?? name ?? description ?? error ?? '';
  return { text: tool === 'bash' ? `$ ${command}` : `${tool} ${subject}`.trim(), isToolCall: true };
}

export function readToolResult(line: string): string | undefined {
  const event = parseEvent(line, Event);
  if (event?.type !== 'tool_use') return undefined;
  const { output, error, metadata } = event.part.state;
  return [(output ?? error)?.trimEnd(), metadata?.exit && `Exit code ${metadata.exit}`].filter(Boolean).join('\n');
}

async function scanEvents(file: string): Promise<StreamState> {
  const state: StreamState = { lastEventTime: 0, text: '', requests: [], toolErrors: [] };
  for await (const event of readEvents(file, Event)) {
    state.session = event.sessionID;
    state.lastEventTime = event.timestamp;
    if (event.type === 'step_start') {
      state.firstMessageId ??= event.part.messageID;
      state.text = '';
      state.finishReason = undefined;
      state.error = undefined;
    } else if (event.type === 'step_finish') {
      state.finishReason = event.part.reason;
      state.requests.push(event.part);
    } else if (event.type === 'text') state.text = `${state.text}\n${event.part.text}`.trim();
    // A specific error may be followed by a generic one.
    else if (event.type === 'error') state.error ??= event;
    else {
      state.hasRunSubagent ||= event.part.tool === 'task';
      if (DENIAL.test(event.part.state.error ?? '')) state.toolErrors.push(formatDeniedTool(event.part.tool));
    }
  }
  return state;
}

function classifyExit(state: StreamState, call: AgentCall, output: AgentOutput, log: string): AgentExitReason {
  const { error, finishReason, text } = state;
  if (error) return classifyErrorEvent(error, log);
  // There is no final event. The exit code is 1 after any error, even one that compacting the context resolved.
  const reply = finishReason && finishReason !== 'tool-calls' ? parseTextReply(text) : undefined;
  if (reply !== undefined || (finishReason === 'stop' && text && output.exit === 0))
    return { kind: 'replied', reply, text };
  if (output.exit === 0 && state.session)
    return { kind: 'failed', message: `OpenCode ended its turn without a reply (${finishReason ?? 'no reason'}).` };
  const startError = state.session ? undefined : classifyStartError(call, output, log);
  if (startError) return startError;
  // OpenCode prints no event while it waits to retry a request, however long the provider asks it to wait.
  const logged = findLoggedError(log);
  return logged && logged.time >= state.lastEventTime
    ? classifyApiError({ message: `OpenCode: ${logged.message}` }, LOGIN_HINT)
    : inferExitReason(CLI, output);
}

function classifyErrorEvent({ error: { name, data }, timestamp }: ErrorEvent, log: string): AgentExitReason {
  const cause = /Check server logs/.test(data.message ?? '') ? findLoggedError(log)?.message : undefined;
  const message = `OpenCode: ${cause ?? data.message ?? name}`;
  if (CONVERSATION_ERROR_NAMES.includes(name)) return { kind: 'failed', message };
  const delaySeconds = Number(data.responseHeaders?.['retry-after']);
  const until = delaySeconds > 0 ? timestamp + delaySeconds * 1000 : undefined;
  return classifyApiError(
    { message, detail: `${name} ${data.responseBody ?? ''}`, status: data.statusCode, until },
    LOGIN_HINT,
  );
}

function classifyStartError(call: AgentCall, output: AgentOutput, log: string): AgentExitReason | undefined {
  const stderr = stripVTControlCharacters(readOutputTail(output.stderrFile));
  if (call.session && stderr.includes('Session not found')) return { kind: 'session_lost' };
  // All calls share one database.
  if (/database is locked/.test(stderr)) return { kind: 'limited', message: 'OpenCode: its database is locked.' };
  // For an unknown option, it prints only its usage.
  if (log.startsWith('opencode run [message..]')) return createOptionsRefusal(CLI, '');
  const hasInvalidConfig = /Configuration is invalid|Config file at .* is not valid/.test(stderr);
  return hasInvalidConfig ? createOptionsRefusal(CLI, stderr) : undefined;
}

/** The last error in OpenCode's log, whose lines are `key=value` pairs with JSON strings. */
function findLoggedError(log: string): { time: number; message: string } | undefined {
  const lines = log.matchAll(/^timestamp=(\S+) level=ERROR .*? (?:error\.)?error=("(?:[^"\\]|\\.)*")/gm);
  const [, time = '', json] = [...lines].at(-1) ?? [];
  const message = json && parseEvent(`{"message":${json}}`, z.object({ message: z.string() }))?.message;
  return message ? { time: Date.parse(time), message: message.replace(/^AI_\w+: /, '') } : undefined;
}

const listFailedServers = (log: string): string[] =>
  [...log.matchAll(/message="server unavailable" key=(?:"([^"]*)"|(\S+))/g)].map(([, quotedName, name = '']) =>
    formatFailedServer(quotedName ?? name),
  );
