import { addTokens, type Tokens } from '../../engine/usage.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { AgentCall, AgentExitReason, AgentOutput, AgentResult, TranscriptEntry } from '../agent.ts';
import { splitTokens } from '../charges.ts';
import { classifyProcessExit } from '../cli-errors.ts';
import { parseEvent, readErrorLog, readEvents } from '../output.ts';
import { mayBeProviderError } from '../provider-errors.ts';
import { formatDeniedTool } from '../setup.ts';
import { parseTextReply } from '../text-reply.ts';
import { classifyError, classifyProviderError } from './errors.ts';
import { BridgeEvent, type TokenReport } from './messages.ts';
import { getProgram, getProgramName } from './programs/index.ts';

const MAX_STDERR_LENGTH = 4000;

type FinalEvent = Extract<BridgeEvent, { type: 'reply' | 'stopped' | 'error' }>;

export async function readResult(call: AgentCall, output: AgentOutput): Promise<AgentResult> {
  const { tokenScope } = getProgram(call.spec);
  const result: Omit<AgentResult, 'exitReason'> = { model: call.spec.model };
  const warnings: string[] = [];
  const toolErrors: string[] = [];
  let finalEvent: FinalEvent | undefined;
  let hasModelOutput = false;
  for await (const event of readEvents(output.stdoutFile, BridgeEvent)) {
    hasModelOutput ||= ['message', 'tool_call', 'reply', 'stopped'].includes(event.type);
    if (event.type === 'session') {
      result.session = event.id;
      result.model ??= event.model;
    } else if (event.type === 'cost') {
      result.usd = calculateCallCost(event.usd, call.sessionUsd);
    } else if (event.type === 'tokens') {
      if (tokenScope && (event.source === 'chunk') === (tokenScope === 'request'))
        result.tokens = addTokens(tokenScope === 'process' ? undefined : result.tokens, toTokens(event.report));
    } else if (event.type === 'warning') warnings.push(event.text);
    else if (event.type === 'tool_denied') toolErrors.push(formatDeniedTool(event.kind, event.text));
    else if (event.type === 'reply' || event.type === 'stopped' || event.type === 'error') finalEvent = event;
  }
  const exitReason = await classifyExit(call, output, finalEvent);
  const hasError = finalEvent ? finalEvent.type === 'error' : !hasModelOutput;
  return {
    ...result,
    exitReason,
    warnings,
    toolErrors,
    hasUnreportedUsage: hasModelOutput && result.usd === undefined && result.tokens === undefined,
    isProviderError: mayBeProviderError(exitReason) && hasError,
  };
}

export function readTranscriptEntry(line: string): TranscriptEntry | undefined {
  const event = parseEvent(line, BridgeEvent);
  switch (event?.type) {
    case 'tool_call':
      return { text: event.text, isToolCall: true };
    case 'tool_denied':
      return { text: formatDeniedTool(event.kind, event.text) };
    case 'reply':
      return parseTextReply(event.text) === undefined ? { text: event.text } : undefined;
    case 'message':
    case 'stopped':
    case 'error':
      return { text: event.text };
    default:
      return undefined;
  }
}

export function readToolResult(line: string): string | undefined {
  const event = parseEvent(line, BridgeEvent);
  return event?.type === 'tool_result' ? event.text : undefined;
}

/** A program reports a `totalUsd` of 0 for a model whose price it lacks, and may restart its total with its process. */
function calculateCallCost(totalUsd: number, sessionUsd = 0): number | undefined {
  if (totalUsd <= 0) return undefined;
  // `sessionUsd` is a sum of differences, so it may exceed an unchanged total by a rounding error.
  return totalUsd < sessionUsd - 1e-9 ? totalUsd : Math.max(0, totalUsd - sessionUsd);
}

const toTokens = (report: TokenReport): Tokens =>
  splitTokens({ total: report.totalTokens, input: report.inputTokens, cached: report.cachedReadTokens });

async function classifyExit(call: AgentCall, output: AgentOutput, event?: FinalEvent): Promise<AgentExitReason> {
  const { spec } = call;
  if (event?.type === 'reply') {
    const { text, isRepeated } = event;
    const reply = parseTextReply(text);
    // The same answer to different prompts comes from the program, not from its model.
    const error = isRepeated && reply === undefined ? classifyProviderError(spec, text) : undefined;
    return error && error.kind !== 'failed' ? error : { kind: 'replied', reply, text };
  }
  const name = getProgramName(spec);
  if (event?.type === 'stopped')
    return { kind: 'failed', message: `${name} ended its turn with ${event.reason}. ${event.text}`.trim() };
  // The cause may precede a long help text.
  const stderr = truncateMiddle((await readErrorLog(output)).trim(), MAX_STDERR_LENGTH);
  return event ? classifyError(call, event, stderr) : classifyProcessExit(name, output.exit, stderr);
}
