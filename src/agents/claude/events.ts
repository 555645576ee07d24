import type * as z from 'zod';
import { countTokens } from '../../engine/usage.ts';
import type { AgentCall, AgentExitReason, AgentOutput, AgentResult, Charge, TranscriptEntry } from '../agent.ts';
import { sumCosts, sumTokens } from '../charges.ts';
import { type CliInfo, inferExitReason } from '../cli-errors.ts';
import { parseEvent, readEvents } from '../output.ts';
import { ACCOUNT_UNUSABLE, ADD_CREDIT_HINT, MODEL_UNAVAILABLE, mayBeProviderError } from '../provider-errors.ts';
import { parseReply } from '../schema.ts';
import { formatDeniedTool, formatFailedServer } from '../setup.ts';
import { Event, type Result, type SystemEvent, ToolResultEvent } from './event-schemas.ts';
import { readOutputTokenCounts } from './transcript.ts';

export const CLI: CliInfo = { name: 'Claude Code', installCommand: 'npm install -g @anthropic-ai/claude-code' };
export const LOGIN_HINT = 'Run `claude auth login`, or set ANTHROPIC_API_KEY.';

interface StreamState extends Omit<AgentResult, 'exitReason'> {
  /** Set only if no assistant message follows it. */
  result?: Result;
  /** The class of the latest API error, unless a request has succeeded since. */
  error?: string;
  resetsAt?: number;
}

export async function readResult(call: AgentCall, output: AgentOutput): Promise<AgentResult> {
  const state = await scanEvents(output.stdoutFile, call);
  const { session, model, usd, tokens, charges, toolErrors } = state;
  const exitReason = classifyExit(state, call, output.exit) ?? inferExitReason(CLI, output);
  const isApiError =
    state.error !== undefined && state.error !== 'invalid_request' && state.error !== 'max_output_tokens';
  const isProviderError = mayBeProviderError(exitReason) && (isApiError || countTokens(tokens) === 0);
  // Claude Code tries fallback models after any API error, which merits a warning only if one of them replied.
  const warnings = exitReason.kind === 'replied' ? state.warnings : undefined;
  return { exitReason, session, model, usd, tokens, charges, isProviderError, warnings, toolErrors };
}

export function readTranscriptEntry(line: string): TranscriptEntry | undefined {
  const event = parseEvent(line, Event);
  if (event?.type === 'system' && event.subtype === 'api_retry') return { text: `Retrying after ${event.error}` };
  const toolErrors = event?.type === 'system' ? listToolErrors(event) : [];
  if (toolErrors.length > 0) return { text: toolErrors.join('\n') };
  if (event?.type !== 'assistant') return undefined;
  const parts = event.message.content.map(({ text, name, input = {} }) => {
    if (name === 'StructuredOutput') return '';
    if (name === 'Bash') return `$ ${input.command}`;
    const subject = input.file_path ?? input.pattern ?? input.url ?? input.query ?? input.skill ?? input.description;
    return name ? `${name} ${subject ?? ''}` : text;
  });
  return { text: parts.join('\n').trim(), isToolCall: event.message.content.some(({ name }) => name) };
}

function listToolErrors(event: z.infer<typeof SystemEvent>): string[] {
  const { subtype, tool_name, message, mcp_servers, hook_name, outcome, stderr = '' } = event;
  if (subtype === 'hook_response' && outcome === 'error')
    return [`Hook ${hook_name} reported an error: ${stderr.trim()}`];
  if (subtype === 'permission_denied' && tool_name) return [formatDeniedTool(tool_name, message)];
  return mcp_servers
    .filter(({ status }) => status !== 'connected')
    .map(({ name, status }) => formatFailedServer(name, status === 'failed' ? undefined : `its status is ${status}`));
}

export const readToolResult = (line: string): string | undefined =>
  parseEvent(line, ToolResultEvent)
    ?.message.content.flatMap(({ content }) =>
      typeof content === 'string' ? content : content.flatMap(({ text }) => text ?? []),
    )
    .join('\n');

async function scanEvents(file: string, call: AgentCall): Promise<StreamState> {
  const state: StreamState = {};
  // By message id, since each part of a message repeats its usage.
  const unbilled = new Map<string | undefined, Charge>();
  const charges: Charge[] = [];
  const toolErrors: string[] = [];
  const deniedCallIds = new Set<string | undefined>();
  for await (const event of readEvents(file, Event)) {
    if (event.type === 'system') {
      state.session = event.session_id ?? state.session;
      if (event.subtype === 'init') state.model = event.model;
      toolErrors.push(...listToolErrors(event));
      if (event.subtype === 'permission_denied') deniedCallIds.add(event.tool_use_id);
      if (event.subtype === 'api_retry') state.error = event.error;
      if (event.subtype === 'model_fallback' && event.content) state.warnings = [event.content];
    } else if (event.type === 'rate_limit_event') {
      const { status, resetsAt } = event.rate_limit_info;
      state.resetsAt = status === 'rejected' && resetsAt ? resetsAt * 1000 : undefined;
    } else if (event.type === 'assistant') {
      const { id, model, usage } = event.message;
      state.error = event.error;
      state.result = undefined;
      if (!event.error && !event.parent_tool_use_id) state.model = model;
      if (countTokens(usage) > 0)
        unbilled.set(id, { model, tokens: usage, isSingleRequest: true, allowsEstimate: true });
    } else {
      state.result = event;
      charges.push(...listCharges(event, call.session !== undefined || charges.length > 0));
      unbilled.clear();
      // A call that a hook blocked has no event of its own.
      const denials = event.permission_denials.filter(({ tool_use_id }) => !deniedCallIds.has(tool_use_id));
      toolErrors.push(...denials.map(({ tool_name }) => formatDeniedTool(tool_name)));
    }
  }
  const outputCounts =
    unbilled.size > 0 && state.session ? await readOutputTokenCounts(call.env, state.session) : undefined;
  for (const [id, charge] of unbilled) {
    if (charge.tokens) charge.tokens.output = Math.max(charge.tokens.output, outputCounts?.get(id) ?? 0);
    charges.push(charge);
  }
  if (toolErrors.length > 0) state.toolErrors = toolErrors;
  return { ...state, charges, tokens: sumTokens(charges), usd: sumCosts(charges) };
}

/** `total_cost_usd` covers the whole conversation, so it serves only for the first result of one. */
function listCharges(result: Result, hasHistory: boolean): Charge[] {
  const models = Object.entries(result.model_usage_since_last_result ?? {});
  if (models.length === 0) {
    const total = result.total_cost_usd;
    return [{ tokens: result.usage, usd: result.model_usage_since_last_result ? 0 : hasHistory ? undefined : total }];
  }
  return models.map(([model, usage]) => ({
    model,
    // For another provider's model, Claude Code reports a cost that is based on the price of an Anthropic model.
    usd: usage.costBasis === 'unknown' ? undefined : usage.costUSD,
    tokens: {
      input: usage.inputTokens + usage.cacheCreationInputTokens,
      cached: usage.cacheReadInputTokens,
      output: usage.outputTokens,
      cacheWrite: usage.cacheCreationInputTokens,
      cacheWriteOneHour: usage.cacheCreationEphemeral1hInputTokens,
    },
  }));
}

function classifyExit(
  { result, error, resetsAt }: StreamState,
  call: AgentCall,
  exit: number | null,
): AgentExitReason | undefined {
  if (result?.is_error === false) {
    const reply = parseReply(JSON.stringify(result.structured_output ?? null));
    return exit ? undefined : { kind: 'replied', reply, text: result.result ?? '' };
  }
  const errorText = result ? result.result || result.errors.join('\n') : `stopped while retrying a request (${error})`;
  const message = `Claude Code: ${errorText}`;
  const status = result?.api_error_status;
  // The text of an API error is more specific than its status, which is often 400, 403 or 429 for any cause.
  const apiErrorText = error || status ? errorText : '';
  if (error === 'model_not_found' || (error !== 'server_error' && MODEL_UNAVAILABLE.test(apiErrorText))) {
    return { kind: 'model_rejected', message };
  }
  if (error === 'rate_limit' && resetsAt) return { kind: 'limited', message, until: resetsAt };
  if (error === 'billing_error' || status === 402 || ACCOUNT_UNUSABLE.test(apiErrorText)) {
    return { kind: 'refused', message: `${message}\n${ADD_CREDIT_HINT}` };
  }
  if (error === 'authentication_failed' || status === 401 || status === 403) {
    return { kind: 'refused', message: `${message}\n${LOGIN_HINT}` };
  }
  if (error === 'rate_limit') return { kind: 'limited', message };
  const wasRetrying = error && !result;
  if (error === 'server_error' || error === 'overloaded' || wasRetrying) return { kind: 'limited', message };
  const couldNotResume = call.session && result?.subtype === 'error_during_execution' && !result.usage?.output;
  if (couldNotResume && exit === 1) return { kind: 'session_lost' };
  return result && { kind: 'failed', message };
}
