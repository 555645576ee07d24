import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { type CallerContext, parseInput } from '../context.ts';
import { type RunStatusJson, readStatusJson } from './get-run-status.ts';
import { openRun } from './open-run.ts';
import { findWaitResult, StreamEventsInput, streamEvents, type WaitResult } from './stream-events.ts';

export const WaitForRunInput = StreamEventsInput.extend({
  id: z.string(),
  until: z.enum(['stop', 'question']).default('question'),
  timeoutMs: z.number().min(0),
});

/** Waits until the run ends or stops, something needs a person, or `timeoutMs` has passed. The run is not affected. */
export async function waitForRun(
  context: CallerContext,
  input: z.input<typeof WaitForRunInput>,
): Promise<{ result: WaitResult | 'timeout'; status: RunStatusJson }> {
  const { timeoutMs, ...options } = parseInput(WaitForRunInput, input);
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal, ...(context.signal ? [context.signal] : [])]);
  // The timer is outside the stream, which can spend minutes on starting or replacing the service.
  await Promise.race([
    streamEvents({ ...context, signal }, options).then(({ read }) => read({})),
    sleep(timeoutMs, undefined, { signal }),
  ]).finally(() => controller.abort());
  const record = openRun(context.home, options.id);
  return { result: findWaitResult(record.state, options) ?? 'timeout', status: await readStatusJson(record) };
}
