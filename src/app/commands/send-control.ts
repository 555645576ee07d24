import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { describeControl } from '../../engine/commands/effect.ts';
import type { ControlRequest } from '../../engine/model.ts';
import { computeRunStatus } from '../../engine/status.ts';
import { validateControl } from '../../engine/validate-control.ts';
import { getKind } from '../../kinds/index.ts';
import { MODELS } from '../../kinds/models.ts';
import { AppError, InputError } from '../../lib/errors.ts';
import { saveCallerEnvironment } from '../../runtime/launch/shell.ts';
import { hasEnded } from '../../store/find.ts';
import { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed, discardStaleControlFile, enqueueControl } from '../enqueue-control.ts';
import { openRun } from '../queries/open-run.ts';
import { waitUntil } from '../queries/stream-events.ts';
import { ensureService } from '../service-control/lifecycle.ts';
import { withRunLock } from '../service-control/run-lock.ts';
import { findRecordedResult, RequestId } from './request-id.ts';

const SEND_TIMEOUT_MS = 60_000;

/** The controls that need no preparation. Each of the others has a command of its own. */
export const SendControlInput = z.object({
  id: z.string(),
  command: z.enum(['pause', 'approve', 'answer', 'steer', 'retry', 'cancel', 'accept']),
  message: z.string().optional(),
  task: z.string().optional(),
  now: z.boolean().optional(),
  requestId: RequestId,
});

export type ControlResult = Awaited<ReturnType<typeof deliverControl>>;

export async function sendControl(
  context: CallerContext,
  input: z.input<typeof SendControlInput>,
): Promise<ControlResult> {
  const { id, requestId, ...request } = parseInput(SendControlInput, input);
  const { command, message, task } = request;
  if ((command === 'answer' || command === 'steer') && !message?.trim()) throw new InputError('The text is empty.');
  const record = openRun(context.home, id);
  const recordedResult = findRecordedResult(record, requestId, request);
  if (recordedResult) return recordedResult;
  if (command === 'accept' && task) {
    assertAllowed(record, request);
    await getKind(record.spec).assertAcceptable?.(record, task, cleanEnvironment(context.env));
  }
  return deliverControl(context, record, request, requestId);
}

/** Enqueues the control, which the service delivers even if this process exits. Returns the control's id. */
export async function submitControl(
  context: CallerContext,
  record: RunRecord,
  request: ControlRequest,
  id: string = randomUUID(),
): Promise<string> {
  const { env, user, via } = context;
  const { paths } = record;
  await withRunLock(paths, async () => {
    const wasEnded = hasEnded(paths);
    const current = wasEnded ? await prepareToReopen(context, record, request) : record;
    await enqueueControl(current, { ...request, id, by: user, via });
    // The run may have ended, and deleted its saved environment, just before the message was enqueued.
    if (!wasEnded && hasEnded(paths) && !validateControl(record.model, new RunRecord(paths, MODELS).state, request))
      await saveCallerEnvironment(paths, env);
  });
  await ensureService(context);
  return id;
}

/**
 * Saves the caller's environment, since an ended run has none. The caller holds the run's lock, which excludes `clean`.
 */
async function prepareToReopen(
  { env }: CallerContext,
  { paths }: RunRecord,
  request: ControlRequest,
): Promise<RunRecord> {
  // A second reader, so that a view that follows the caller's record misses no event.
  const current = new RunRecord(paths, MODELS);
  assertAllowed(current, request);
  await saveCallerEnvironment(paths, env);
  discardStaleControlFile(paths);
  return current;
}

/** Returns once the run has recorded the control. */
export async function deliverControl(context: CallerContext, record: RunRecord, request: ControlRequest, id?: string) {
  assertAllowed(record, request);
  const effect = describeControl(record.model, record.state, request);
  const controlId = await submitControl(context, record, request, id);
  const sentAt = performance.now();
  await waitUntil(context, record, () => {
    if (record.state.controls.includes(controlId)) return true;
    assertAllowed(record, request);
    if (performance.now() - sentAt > SEND_TIMEOUT_MS)
      throw new AppError('The run has not recorded this yet. It stays queued; see: codearmy doctor', 'timeout');
    return false;
  });
  return { id: record.spec.id, command: request.command, state: computeRunStatus(record.state), effect };
}
