import type { SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import * as z from 'zod';
import { type BridgeEvent, TokenReport } from '../messages.ts';

const PROGRESS_INTERVAL_MS = 1000;

const CommandInput = z.object({ command: z.string() });

let lastPrintTime = 0;

export function printEvent(event: BridgeEvent): void {
  lastPrintTime = Date.now();
  process.stdout.write(`${JSON.stringify(event)}\n`);
}

export function printTokens(source: 'turn' | 'chunk', value: unknown): void {
  const report = TokenReport.safeParse(value).data;
  if (report) printEvent({ type: 'tokens', source, report });
}

/** Joins the chunks and partial updates of a turn into whole events, so that no secret is split between two lines. */
export class Transcript {
  /** The chunks since the last tool call. */
  #chunks: string[] = [];
  #messageId: string | undefined;
  readonly #toolCalls = new Map<string, ToolCallUpdate & { isPrinted?: boolean }>();

  add(update: SessionUpdate): void {
    if (update.sessionUpdate === 'agent_message_chunk') {
      printTokens('chunk', update._meta?.usage);
      if (update.content.type === 'text' && update.content.text) this.#addChunk(update.content.text, update.messageId);
    } else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      this.#addToolUpdate(update);
    } else if (update.sessionUpdate === 'usage_update' && update.cost?.currency === 'USD') {
      printEvent({ type: 'cost', usd: update.cost.amount });
    }
    if (Date.now() - lastPrintTime > PROGRESS_INTERVAL_MS) printEvent({ type: 'progress' });
  }

  /** Merges `update` into its tool call, whose fields a permission request need not repeat. */
  mergeToolCall(update: ToolCallUpdate) {
    const fields = Object.entries(update).filter(([, value]) => value !== undefined && value !== null);
    const { toolCallId } = update;
    const toolCall = { toolCallId, ...this.#toolCalls.get(toolCallId), ...Object.fromEntries(fields) };
    this.#toolCalls.set(toolCallId, toolCall);
    return toolCall;
  }

  /** Ends the current message, and returns its chunks. */
  takeChunks(): string[] {
    return this.#chunks.splice(0);
  }

  printMessage(text = this.takeChunks().join('')): void {
    if (text.trim()) printEvent({ type: 'message', text });
  }

  #addChunk(text: string, messageId: string | null | undefined): void {
    if (messageId && messageId !== this.#messageId) this.printMessage();
    this.#messageId = messageId ?? this.#messageId;
    this.#chunks.push(text);
  }

  #addToolUpdate(update: ToolCallUpdate): void {
    // A late update of an earlier tool call must not split the final message.
    if (!this.#toolCalls.has(update.toolCallId)) this.printMessage();
    const toolCall = this.mergeToolCall(update);
    // A pending call may not have its input yet.
    const hasStarted = (toolCall.status ?? 'pending') !== 'pending' || findCommand(toolCall) !== undefined;
    if (hasStarted && !toolCall.isPrinted) {
      printEvent({ type: 'tool_call', text: describeToolCall(toolCall) });
      toolCall.isPrinted = true;
    }
    if (update.status !== 'completed' && update.status !== 'failed') return;
    const texts = (toolCall.content ?? []).flatMap((part) =>
      part.type === 'content' && part.content.type === 'text' ? part.content.text : [],
    );
    if (texts.length > 0) printEvent({ type: 'tool_result', text: texts.join('\n') });
    // Releases the call's input and output.
    this.#toolCalls.set(update.toolCallId, { toolCallId: update.toolCallId, isPrinted: true });
  }
}

export function describeToolCall(toolCall: ToolCallUpdate): string {
  const { kind, title, locations } = toolCall;
  if (kind === 'execute') return `$ ${findCommand(toolCall) ?? title}`;
  const name = title || kind || 'Tool';
  const paths = (locations ?? []).map(({ path }) => path).filter((path) => !name.includes(path));
  return [name, ...paths].join(' ');
}

const findCommand = ({ rawInput }: ToolCallUpdate) => CommandInput.safeParse(rawInput).data?.command;
