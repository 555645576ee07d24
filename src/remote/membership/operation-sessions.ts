import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_PAYLOAD_CHARACTERS } from '../../engine/protocol.ts';
import { createErrorMessage, encodeMessage, type IpcMessage, type Operation } from '../ipc-messages.ts';

const POLL_INTERVAL_MS = 20;
/** How long a read waits for more output when it has some, and when it has none. Each read is a workflow. */
const BATCH_TIMEOUT_MS = 1000;
const IDLE_TIMEOUT_MS = 30_000;
/** A session that is not read for this long is aborted. */
const SESSION_TIMEOUT_MS = 90_000;

/** Yields the operation's result, or each item of a streamed result. */
export type RunOperation = (
  operation: Operation,
  onProgress: (text: string) => void,
  signal: AbortSignal,
) => AsyncIterable<unknown>;

/** `text` is part of the stream of encoded messages, and may end inside one. */
type ReadOutput = () => Promise<{ text: string; isDone: boolean }>;

/** Starts `operation` for another host, and buffers its messages. Calls `onClose` when the session has ended. */
export function startSession(runOperation: RunOperation, operation: Operation, onClose: () => void): ReadOutput {
  const controller = new AbortController();
  const { signal } = controller;
  let buffer = '';
  let hasFinished = false;
  const timer = setTimeout(closeSession, SESSION_TIMEOUT_MS);
  const isFull = () => buffer.length > MAX_PAYLOAD_CHARACTERS;

  function closeSession(): void {
    clearTimeout(timer);
    controller.abort();
    onClose();
  }

  function writeMessage(message: IpcMessage): void {
    buffer += encodeMessage(message);
    hasFinished ||= message.type === 'done' || message.type === 'error';
  }

  async function writeValues(): Promise<void> {
    for await (const value of runOperation(operation, (text) => writeMessage({ type: 'progress', text }), signal)) {
      writeMessage({ type: 'value', value });
      while (isFull()) await sleep(POLL_INTERVAL_MS, undefined, { signal });
    }
    writeMessage({ type: 'done' });
  }
  writeValues().catch((error) => writeMessage(createErrorMessage(error)));

  return async () => {
    timer.refresh();
    const startedAt = Date.now();
    while (!hasFinished && !isFull() && Date.now() - startedAt < (buffer ? BATCH_TIMEOUT_MS : IDLE_TIMEOUT_MS))
      await sleep(POLL_INTERVAL_MS);
    const text = buffer.slice(0, MAX_PAYLOAD_CHARACTERS);
    buffer = buffer.slice(text.length);
    const isDone = hasFinished && buffer === '';
    if (isDone) closeSession();
    return { text, isDone };
  };
}
