import type { NewEvent } from '../events.ts';
import type { RunState } from '../state.ts';
import type { Step } from '../steps.ts';

const STEP_TIMEOUT_MS = 20_000;
/** For a step that has processes to stop and edits to commit, or a job to cancel. */
const LONG_STEP_TIMEOUT_MS = 45_000;

/** How long an abort waits for `step` before abandoning it. Undefined if the run is not being aborted. */
export function getAbortTimeoutMs(state: RunState, step: Step): number | undefined {
  if (!state.aborting && !state.abortingUpdate) return undefined;
  return step.slot !== undefined || step.job ? LONG_STEP_TIMEOUT_MS : STEP_TIMEOUT_MS;
}

/**
 * An aborted update returns to `completed` through the normal transitions. If the next `event` would instead wait for
 * input, wait for a timer or start new work, returns a control that aborts the whole run.
 */
export function escalateUpdateAbort(state: RunState, event: NewEvent | undefined): NewEvent | undefined {
  if (!state.abortingUpdate) return undefined;
  const step = event?.type === 'step_started' ? event.step : undefined;
  const isNewWork = step && (step.agent || step.kind === 'merge' || step.kind === 'follow');
  const isWaiting = event ? event.type === 'parked' : Object.keys(state.inFlight).length === 0;
  if (!state.hold && !isNewWork && !isWaiting) return undefined;
  const { note: message } = state.abortingUpdate;
  return {
    type: 'control',
    control: { id: `abort-${state.seq}`, command: 'abort', message, by: 'codearmy', via: 'service' },
  };
}

/** Whether an aborted run can return to the result that it completed with. */
export const isCompletedResultIntact = ({ restorePoint, isUpdating, repos }: RunState): boolean =>
  restorePoint !== undefined ||
  (isUpdating === true && Object.values(repos).every(({ tip, completedTip }) => tip === completedTip));
