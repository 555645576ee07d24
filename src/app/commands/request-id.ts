// Idempotency keys: a caller's `requestId` becomes the id of its control.
import * as z from 'zod';
import { COMMAND_MESSAGES } from '../../engine/commands/messages.ts';
import type { ControlRequest } from '../../engine/model.ts';
import { computeRunStatus } from '../../engine/status.ts';
import { InputError } from '../../lib/errors.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { MASK } from '../../store/secrets.ts';

export const RequestId = z
  .string()
  .min(1)
  .max(200)
  .optional()
  .describe('An idempotency key, new for each request. A retry with it has no second effect');

/**
 * The result of the recorded control `requestId`, if there is one. Throws if that control differs from `request` and
 * `comments`, which would otherwise be reported as recorded and never take effect.
 */
export function findRecordedResult(
  { spec, state, history }: RunRecord,
  requestId: string | undefined,
  request: ControlRequest,
  comments: { body: string }[] = [],
) {
  const previous = requestId && history.controls.find(({ control }) => control.id === requestId)?.control;
  if (!previous) return undefined;
  const storedTexts = [previous.message ?? '', ...(previous.feedback?.comments ?? []).map(({ body }) => body)];
  const texts = [request.message ?? '', ...comments.map(({ body }) => body)];
  // A masked text cannot be compared, because the run deletes its secrets when it ends.
  const isEqual = (stored: string, index: number) => stored === texts[index] || stored.includes(MASK);
  const hasSameTarget = previous.command === request.command && previous.task === request.task;
  if (!hasSameTarget || storedTexts.length !== texts.length || !storedTexts.every(isEqual))
    throw new InputError(`The requestId ${requestId} belongs to a different request. Use a new one.`);
  const effect: string = COMMAND_MESSAGES.en.recorded;
  return { id: spec.id, command: request.command, state: computeRunStatus(state), effect };
}
