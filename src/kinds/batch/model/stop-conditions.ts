import type { RunState } from '../../../engine/state.ts';
import type { BatchSpec, RoundSelection, StopCause } from './spec.ts';
import { type BatchState, getBatchState } from './state.ts';

/** The `graveyard` limit stops a broken prompt or gate from failing a whole queue at full cost. */
export const CONSECUTIVE_FAILURE_LIMITS = { builds: 2, forbidden: 3, graveyard: 60 };

/** Returns the cause that prevents a new round. Queue length is checked separately, after the refill. */
export function findStopCause(
  { consecutiveFailureCounts }: BatchState,
  { target = Infinity }: BatchSpec,
  { count }: RoundSelection['census'],
  isSignalled: boolean,
): StopCause | undefined {
  if (consecutiveFailureCounts.builds >= CONSECUTIVE_FAILURE_LIMITS.builds) return 'builds';
  if (count >= target) return 'target';
  if (isSignalled) return 'signal';
  if (consecutiveFailureCounts.forbidden >= CONSECUTIVE_FAILURE_LIMITS.forbidden) return 'forbidden';
  return consecutiveFailureCounts.graveyard >= CONSECUTIVE_FAILURE_LIMITS.graveyard ? 'barren' : undefined;
}

export const isBelowMinQueue = ({ minQueue }: BatchSpec, { waiting }: RoundSelection['census']): boolean =>
  waiting < Math.max(1, minQueue);

export function stopBatch(state: RunState, why: StopCause, note: string): void {
  const batch = getBatchState(state);
  batch.stop = { why, note };
  if (why === 'forbidden' || why === 'barren') {
    state.paused = { note };
    return;
  }
  batch.next = 'end';
  // The run fails if the last build failed, whatever the stop cause.
  if (batch.buildFailure !== undefined) state.failure = note;
}
