import { stat } from 'node:fs/promises';
import * as z from 'zod';
import { countTokens, type Tokens } from '../../engine/usage.ts';
import type { AgentCall, AgentExitReason, AgentOutput, AgentResult, TranscriptEntry } from '../agent.ts';
import { sumTokens } from '../charges.ts';
import { type CliInfo, inferExitReason } from '../cli-errors.ts';
import { parseEvent, readEvents, readOutputTail } from '../output.ts';
import { ACCOUNT_UNUSABLE, ADD_CREDIT_HINT, MODEL_UNAVAILABLE, mayBeProviderError } from '../provider-errors.ts';
import { parseReply } from '../schema.ts';
import { formatDeniedTool, formatFailedServer } from '../setup.ts';
import { BYPASS_TRUST_FLAG } from './hooks.ts';
import { findTurn, listSubagentCharges, Usage } from './rollout.ts';

export const CLI: CliInfo = { name: 'Codex', installCommand: 'npm install -g @openai/codex' };
export const LOGIN_HINT = 'Run `codex login`, or set CODEX_API_KEY (it does not use OPENAI_API_KEY).';

// Codex's errors have no code, so they are matched by message.
const HINTS_BY_PATTERN: [RegExp, string][] = [
  [/status:? 40[13]|unauthorized \(401\)|(log|sign) in again/i, LOGIN_HINT],
  [/quota exceeded|status:? 402|upgrade to plus/i, ADD_CREDIT_HINT],
  [/Missing environment variable/, "Export it, or set it in the role's `env`."],
  [/reasoning\.effort/, "Correct the role's `effort`."],
];
const OUTAGE_PATTERNS = [
  /rate limit|status:? (408|429|5\d\d)|high demand|at capacity|overloaded|service unavailable|bad gateway/i,
  /connection failed|error sending request|stream disconnected|timed out/i,
  // With a ChatGPT login, this request precedes the first one to the model, and hides the cause of its failure.
  /routing discovery (failed|cancelled)/i,
];
const STATUS_429_WITHOUT_BODY = /exceeded retry limit, last status: 429/;
/** A refresh token is valid once, so of several processes that refresh one login at once, all but the first fail. */
const LOGIN_CONFLICT = /refresh token (was|has) already (been )?used|refresh_token_reused/i;

const FAILED_SERVER = /required MCP servers failed to initialize: (.+?): (.+)/;
/** A command that Codex refuses to run has no event, only a line on stderr. */
const DENIED_COMMAND = /codex_core::tools::router: error=(.*\b(?:reject|blocked).*)/g;

const MINUTE_MS = 60_000;

const Item = z.discriminatedUnion('type', [
  z.object({ type: z.literal('agent_message'), text: z.string() }),
  z.object({ type: z.literal('error'), message: z.string() }),
  z.object({ type: z.literal('command_execution'), command: z.string() }),
  z.object({ type: z.literal('file_change'), changes: z.array(z.object({ path: z.string() })) }),
  z.object({ type: z.literal('collab_tool_call'), tool: z.string() }),
  z.object({
    type: z.literal('mcp_tool_call'),
    server: z.string(),
    tool: z.string(),
    error: z.object({ message: z.string() }).nullish(),
  }),
]);

const Event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('thread.started'), thread_id: z.string().regex(/^\w[\w-]*$/) }),
  z.object({ type: z.literal('turn.started') }),
  z.object({ type: z.literal(['item.started', 'item.completed']), item: Item }),
  z.object({ type: z.literal('error'), message: z.string() }),
  z.object({ type: z.literal('turn.completed'), usage: Usage.optional().catch(undefined) }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
]);

interface StreamState {
  session?: string;
  hasStarted?: boolean;
  hasCompleted?: boolean;
  /** The cumulative usage of the session. */
  total?: Tokens;
  text: string;
  /** The latest error, unless another event has followed it. */
  error?: string;
  hasModelOutput?: boolean;
  warnings: string[];
  toolErrors: string[];
}

export async function readResult(call: AgentCall, output: AgentOutput): Promise<AgentResult> {
  const state = await scanEvents(output.stdoutFile);
  const { session } = state;
  const turn = session && state.hasStarted ? await findTurn(call, session) : undefined;
  const exitReason = await classifyExit(state, output, turn?.resetsAt);
  const total = call.session ? undefined : state.total;
  const requestTotal = sumTokens(turn?.charges ?? []);
  const hasAllRequests = requestTotal && countTokens(requestTotal) >= countTokens(total);
  const subagentCharges = session && turn ? await listSubagentCharges(call.env, session, turn) : [];
  const charges = [...(hasAllRequests && turn ? turn.charges : [{ tokens: total }]), ...subagentCharges];
  const toolErrors = [...state.toolErrors, ...listStderrToolErrors(readOutputTail(output.stderrFile))];
  const hasFailedEarly = state.error !== undefined || !state.hasModelOutput;
  return {
    exitReason,
    session,
    model: turn?.model ?? call.spec.model,
    tokens: sumTokens(charges),
    charges,
    toolErrors: toolErrors.length > 0 ? toolErrors : undefined,
    isProviderError: mayBeProviderError(exitReason) && hasFailedEarly,
    // During an outage, Codex emits warnings about its own retries.
    warnings: exitReason.kind === 'limited' ? undefined : state.warnings,
  };
}

function listStderrToolErrors(stderr: string): string[] {
  const [, server, cause] = FAILED_SERVER.exec(stderr) ?? [];
  const denials = [...stderr.matchAll(DENIED_COMMAND)].map(([, message]) => formatDeniedTool('call', message));
  return server ? [formatFailedServer(server, cause)] : denials;
}

/** Undefined unless `item` is an MCP call that Codex did not make. */
function describeDenial(item: z.infer<typeof Item>): string | undefined {
  if (item.type !== 'mcp_tool_call' || !/approval|rejected|blocked/.test(item.error?.message ?? '')) return undefined;
  return formatDeniedTool(`${item.server}.${item.tool}`, item.error?.message);
}

export function readTranscriptEntry(line: string): TranscriptEntry | undefined {
  const event = parseEvent(line, Event);
  if (event?.type === 'error') return { text: event.message };
  if (!event || !('item' in event)) return undefined;
  const { item } = event;
  // A warning, which the run reports once.
  if (item.type === 'error') return undefined;
  if (item.type === 'command_execution') {
    const command = item.command.replace(/^\S+ -l?c (['"]?)(.*)\1$/s, '$2');
    return event.type === 'item.started' ? { text: `$ ${command}`, isToolCall: true } : undefined;
  }
  if (item.type === 'collab_tool_call' || item.type === 'mcp_tool_call') {
    const name = 'server' in item ? `${item.server}.${item.tool}` : item.tool;
    if (event.type === 'item.started') return { text: name, isToolCall: true };
    const denial = describeDenial(item);
    return denial ? { text: denial } : undefined;
  }
  if (event.type === 'item.started') return undefined;
  if (item.type === 'file_change')
    return { text: `Edit ${item.changes.map(({ path }) => path).join(', ')}`, isToolCall: true };
  return parseReplyText(item.text) === undefined ? { text: item.text } : undefined;
}

const ToolResultEvent = z.object({
  type: z.literal('item.completed'),
  item: z.object({ aggregated_output: z.string(), exit_code: z.number().nullish() }),
});

export function readToolResult(line: string): string | undefined {
  const item = parseEvent(line, ToolResultEvent)?.item;
  const parts = [item?.aggregated_output.trimEnd(), item?.exit_code && `Exit code ${item.exit_code}`];
  return parts.filter(Boolean).join('\n') || undefined;
}

async function scanEvents(file: string): Promise<StreamState> {
  const state: StreamState = { text: '', warnings: [], toolErrors: [] };
  for await (const event of readEvents(file, Event)) {
    if ('item' in event && event.item.type === 'error') {
      // The flag is codearmy's own, so its warning is not for the user.
      const isExpected = event.item.message.includes(BYPASS_TRUST_FLAG);
      if (event.type === 'item.completed' && !isExpected) state.warnings.push(event.item.message);
      continue;
    }
    const denial = 'item' in event && describeDenial(event.item);
    if (denial) state.toolErrors.push(denial);
    state.error = undefined;
    state.hasModelOutput ||= 'item' in event;
    if (event.type === 'thread.started') state.session = event.thread_id;
    else if (event.type === 'turn.started') state.hasStarted = true;
    else if (event.type === 'turn.completed') {
      state.hasCompleted = true;
      state.total = event.usage;
    } else if (event.type === 'turn.failed') state.error = event.error.message;
    else if (event.type === 'error') state.error = event.message;
    // With an output schema, intermediate messages are JSON too, so only a message after the last action is the reply.
    else if (event.item.type === 'agent_message') state.text = event.item.text;
    else if (event.type === 'item.started') state.text = '';
  }
  return state;
}

async function classifyExit(
  { hasCompleted, text, error }: StreamState,
  output: AgentOutput,
  resetsAt?: number,
): Promise<AgentExitReason> {
  if (hasCompleted && !output.exit) return { kind: 'replied', reply: parseReplyText(text), text };
  if (error === undefined) {
    const stderr = readOutputTail(output.stderrFile);
    const [, server, cause] = FAILED_SERVER.exec(stderr) ?? [];
    const fix = "Repair it, or remove it from the role's `mcp`.";
    if (server) return { kind: 'refused', message: `${formatFailedServer(server, cause)}\n${fix}` };
    const isLost = /no rollout found|thread\/resume failed/.test(stderr);
    return isLost ? { kind: 'session_lost' } : inferExitReason(CLI, output);
  }
  const message = `Codex: ${error}`;
  if (LOGIN_CONFLICT.test(error)) return { kind: 'login_conflict', message: `${message}\n${LOGIN_HINT}` };
  const hasResetTime = resetsAt !== undefined || /try again at/i.test(error);
  if (ACCOUNT_UNUSABLE.test(error) && !hasResetTime)
    return { kind: 'refused', message: `${message}\n${ADD_CREDIT_HINT}` };
  if (/usage limit/i.test(error)) {
    return {
      kind: 'limited',
      message,
      until: resetsAt ?? parseResetTime(error, (await stat(output.stdoutFile)).mtime),
    };
  }
  if (MODEL_UNAVAILABLE.test(error)) return { kind: 'model_rejected', message };
  const fix = HINTS_BY_PATTERN.find(([pattern]) => pattern.test(error))?.[1];
  if (fix) return { kind: 'refused', message: `${message}\n${fix}` };
  if (STATUS_429_WITHOUT_BODY.test(error)) {
    const hint = 'Codex omits the response body, so this is either a rate limit or a spending limit of the account.';
    return { kind: 'limited', message: `${message}. ${hint}`, mayBePermanent: true };
  }
  if (OUTAGE_PATTERNS.some((pattern) => pattern.test(error))) return { kind: 'limited', message };
  return /refresh token/i.test(error)
    ? { kind: 'refused', message: `${message}\n${LOGIN_HINT}` }
    : { kind: 'failed', message };
}

/** Providers that do not enforce the schema often get the JSON back in a code fence. */
function parseReplyText(text: string): unknown {
  try {
    return parseReply(text.trim().replace(/^```(?:json)?\n(.*)\n```$/s, '$1'));
  } catch {
    return undefined;
  }
}

/** Parses "try again at 2:51 PM" or "at Jan 4th, 2027 8:27 PM": local time, truncated to the minute. */
function parseResetTime(message: string, printedAt: Date): number | undefined {
  const [, day, time] = /try again at (\w+ \d+\w\w, \d{4} )?(\d+:\d\d [AP]M)/i.exec(message) ?? [];
  const date = day?.replace(/(?<=\d)[a-z]{2},/, ',') ?? printedAt.toDateString();
  return time ? Date.parse(`${date} ${time}`) + MINUTE_MS : undefined;
}
