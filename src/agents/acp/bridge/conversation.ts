import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type {
  ClientContext,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionNotification,
} from '@agentclientprotocol/sdk';
import * as z from 'zod';
import { buildCorrectionPrompt, parseTextReply } from '../../text-reply.ts';
import type { BridgeRequest, Stage } from '../messages.ts';
import { configureSession, initializeAgent, openSession } from './session.ts';
import { describeToolCall, printEvent, printTokens, Transcript } from './transcript.ts';

const MAX_CORRECTION_COUNT = 2;
/** Some programs end their turn at each denied tool. */
const MAX_CONTINUATION_COUNT = 5;
const CONTINUATION_PROMPT =
  'Your role may only read and search, so that tool call was denied. Continue without running commands or editing ' +
  'files, and end with your structured reply.';

const READING_TOOL_KINDS = ['read', 'search', 'fetch', 'think'];

/** One call: opens a session, and prompts until the reply is valid or the attempts are exhausted. */
export class Conversation {
  stage: Stage = 'start';
  readonly transcript = new Transcript();
  readonly #request: BridgeRequest;
  #sessionId: string | undefined;
  #isCancelled = false;
  #wasToolDenied = false;

  constructor(request: BridgeRequest) {
    this.#request = request;
  }

  async run(agent: ClientContext, prompt: string): Promise<void> {
    const capabilities = await initializeAgent(agent);
    this.stage = this.#request.session === undefined ? 'open' : 'resume';
    const session = await openSession(agent, capabilities, this.#request);
    this.stage = 'model';
    const model = await configureSession(agent, session, this.#request);
    // Lets the SDK dispatch the rest of a replayed history, which is ignored until the stage is `prompt`.
    await yieldToEventLoop();
    this.#sessionId = session.sessionId;
    printEvent({ type: 'session', id: session.sessionId, model });
    this.stage = 'prompt';
    if (!this.#request.isProbe) await this.#requestReply(agent, session.sessionId, prompt);
  }

  async cancel(agent: ClientContext): Promise<void> {
    this.#isCancelled = true;
    if (this.#sessionId) await agent.notify('session/cancel', { sessionId: this.#sessionId });
  }

  handleUpdate({ sessionId, update }: SessionNotification): void {
    if (sessionId === this.#sessionId) this.transcript.add(update);
  }

  answerPermissionRequest({ toolCall: update, options }: RequestPermissionRequest): RequestPermissionResponse {
    if (this.#isCancelled) return { outcome: { outcome: 'cancelled' } };
    this.transcript.printMessage();
    const toolCall = this.transcript.mergeToolCall(update);
    const kind = toolCall.kind ?? 'other';
    const isAllowed = this.#request.allowsEveryTool || READING_TOOL_KINDS.includes(kind);
    // A program may save an `always` answer in the user's settings.
    const option = options.find((candidate) => candidate.kind === (isAllowed ? 'allow_once' : 'reject_once'));
    if (!isAllowed || !option) {
      this.#wasToolDenied = true;
      printEvent({ type: 'tool_denied', kind, text: describeToolCall(toolCall) });
    }
    return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
  }

  async #requestReply(agent: ClientContext, sessionId: string, firstPrompt: string): Promise<void> {
    const schema = z.fromJSONSchema(JSON.parse(this.#request.schema));
    const invalidTexts: string[] = [];
    let continuationCount = 0;
    let prompt = firstPrompt;
    while (!this.#isCancelled) {
      const { stopReason, chunks } = await this.#runTurn(agent, sessionId, prompt);
      const text = chunks.join('');
      const mayContinue = this.#wasToolDenied && !this.#isCancelled && continuationCount < MAX_CONTINUATION_COUNT;
      if (stopReason !== 'end_turn' && !(stopReason === 'cancelled' && mayContinue))
        return printEvent({ type: 'stopped', reason: stopReason, text });
      const reply = parseTextReply(text);
      const correction = buildCorrectionPrompt(reply, schema);
      if (!correction) return printEvent({ type: 'reply', text, isRepeated: false });
      // Copilot ends a turn normally after its provider's error, which is the last chunk.
      const lastChunk = chunks.at(-1) ?? '';
      if (reply === undefined && lastChunk.startsWith('Error: '))
        return printEvent({ type: 'error', stage: 'prompt', text: lastChunk });
      if (reply === undefined && mayContinue) {
        continuationCount++;
        prompt = CONTINUATION_PROMPT;
      } else if (invalidTexts.push(text) > MAX_CORRECTION_COUNT) {
        return printEvent({ type: 'reply', text, isRepeated: new Set(invalidTexts).size === 1 });
      } else {
        prompt = correction;
      }
      this.transcript.printMessage(text);
    }
  }

  async #runTurn(agent: ClientContext, sessionId: string, text: string) {
    this.#wasToolDenied = false;
    const response = await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
    // Lets the SDK dispatch the updates that preceded the response.
    await yieldToEventLoop();
    printTokens('turn', 'usage' in response && response.usage);
    return { stopReason: response.stopReason, chunks: this.transcript.takeChunks() };
  }
}
