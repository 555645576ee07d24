import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { InputError } from '../../src/lib/errors.ts';
import { decodeMessage } from '../../src/remote/ipc-messages.ts';
import { startSession } from '../../src/remote/membership/operation-sessions.ts';

const OPERATION = { name: 'any', input: {} };

test('a session returns progress, binary values and the error code in order, across several reads', async () => {
  const bytes = Buffer.alloc(400_000, 0xe9);
  async function* runOperation(_, onProgress) {
    onProgress('started');
    yield { bytes };
    throw new InputError('rejected', 'invalid_state');
  }
  const readOutput = startSession(runOperation, OPERATION, () => {});
  const outputs = [await readOutput()];
  while (!outputs.at(-1).isDone) outputs.push(await readOutput());

  expect(outputs.length).toBeGreaterThan(2);
  const lines = outputs
    .map(({ text }) => text)
    .join('')
    .trimEnd()
    .split('\n');
  const [progress, { value }, error] = lines.map(decodeMessage);
  expect(progress).toEqual({ type: 'progress', text: 'started' });
  expect(bytes.equals(value.bytes)).toBe(true);
  expect(error).toEqual({ type: 'error', text: 'rejected', code: 'invalid_state' });
});

test('a session that is not read is aborted and closed', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [onAbort, onClose] = [vi.fn(), vi.fn()];
  async function* runOperation(_, _onProgress, signal) {
    signal.addEventListener('abort', onAbort);
    yield await once(signal, 'abort');
  }
  startSession(runOperation, OPERATION, onClose);
  vi.advanceTimersByTime(89_000);
  expect(onAbort).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1000);
  expect(onAbort).toHaveBeenCalledOnce();
  expect(onClose).toHaveBeenCalledOnce();
});
