import { watch } from 'node:fs';
import * as z from 'zod';
import type { RunEvent } from '../../engine/events.ts';
import { listNeeds } from '../../engine/needs.ts';
import type { RunState } from '../../engine/state.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { isRecordMissing } from '../../store/find.ts';
import { enqueueInboxMessage } from '../../store/inbox.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { findUnresponsiveProcess } from '../service-control/health.ts';
import { readServiceInfo } from '../service-control/info.ts';
import { ensureService, wasStoppedByUser } from '../service-control/lifecycle.ts';
import { openRun } from './open-run.ts';

const TICK_MS = 250;
const PROBE_INTERVAL_MS = 2000;

interface Observer {
  event?(event: RunEvent): void;
  tick?(): void;
}

export const StreamEventsInput = z.object({
  /** By default, the run that was active last. */
  id: z.string().optional(),
  /** With `question`, the stream also ends when a person is needed while other tasks are still running. */
  until: z.enum(['stop', 'question']).optional(),
  /** The `step`, or else the `task`, of each need that the caller has seen, and that is not to end the stream again. */
  seenSteps: z.array(z.string()).optional(),
});
type WaitOptions = Omit<z.infer<typeof StreamEventsInput>, 'id'>;
export type WaitResult = 'ended' | 'stopped' | 'question';

/** Why a stream with `options` ends at `state`, or undefined if it continues. */
export function findWaitResult(state: RunState, { until, seenSteps }: WaitOptions): WaitResult | undefined {
  if (state.ended) return 'ended';
  const hasQuestion =
    until === 'question' &&
    listNeeds(state).some(({ step, task }) => (step ?? task) && !seenSteps?.includes(step ?? task ?? ''));
  if (hasQuestion) return 'question';
  return state.isAwaitingInput ? 'stopped' : undefined;
}

export interface EventStream {
  /** Holds the run's state as of the last event that was read. */
  record: RunRecord;
  /** Passes each new event to `observer`, until the run ends or needs a person. */
  read(observer: Observer): Promise<void>;
}

export async function streamEvents(
  context: CallerContext,
  input: z.input<typeof StreamEventsInput>,
): Promise<EventStream> {
  const { home, onProgress } = context;
  const { id, ...options } = parseInput(StreamEventsInput, input);
  const record = openRun(home, id);
  if (!record.state.ended) {
    await ensureService(context);
    // The service may not know the run: its start command was killed early, or its record was repaired or restored.
    await enqueueInboxMessage(home, { run: record.spec.id }).catch((error) => onProgress?.(getErrorMessage(error)));
  }
  return createEventStream(context, record, options);
}

export function createEventStream(context: CallerContext, record: RunRecord, options: WaitOptions = {}): EventStream {
  const isDone = () => {
    context.signal?.throwIfAborted();
    return findWaitResult(record.state, options) !== undefined;
  };
  return { record, read: (observer) => waitUntil(context, record, isDone, observer) };
}

/** Reads the record as it grows, until `isDone`. If the service dies or hangs meanwhile, it is replaced. */
export async function waitUntil(
  context: CallerContext,
  record: RunRecord,
  isDone: () => boolean,
  observer: Observer = {},
): Promise<void> {
  const { home, events } = record.paths;
  let notifyReader = () => {};
  const watcher = watch(events, () => notifyReader()).on('error', () => {});
  const ticker = setInterval(() => notifyReader(), TICK_MS);
  let tickedAt = Date.now();
  let isDown = false;
  let probedAt = performance.now();
  const hasProbeFailed = async () => {
    if (performance.now() - probedAt < PROBE_INTERVAL_MS) return false;
    probedAt = performance.now();
    return (await findUnresponsiveProcess(home, 1)) !== undefined && !wasStoppedByUser(home);
  };
  try {
    for (record.refresh(observer.event); !isDone(); record.refresh(observer.event)) {
      await new Promise<void>((resolve) => {
        notifyReader = resolve;
      });
      if (Date.now() - tickedAt < TICK_MS / 2) continue;
      tickedAt = Date.now();
      observer.tick?.();

      // A recent event proves that the service is alive.
      if (Math.abs(Date.now() - record.state.updatedAt) < TICK_MS) continue;
      const wasDown = isDown;
      isDown = !(await readServiceInfo(home));
      if (isDown ? !wasStoppedByUser(home) : await hasProbeFailed()) await ensureService({ home, env: context.env });
      else if (isDown && !wasDown)
        context.onProgress?.('The service was stopped. The run continues after: codearmy up');
    }
  } catch (error) {
    throw isRecordMissing(record.paths) ? new Error(`${record.paths.record} was deleted, which ends the run.`) : error;
  } finally {
    watcher.close();
    clearInterval(ticker);
  }
}
