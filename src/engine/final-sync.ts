import { createStep } from './decide/step.ts';
import type { RunResult, RunState } from './state.ts';
import type { Outcome, Step } from './steps.ts';

/** The last step of a run that has a forge. An aborted run skips it, and the service syncs afterwards. */
export const createFinalSyncStep = (state: RunState, ending: RunResult): Step | undefined =>
  state.policy.hasForge && ending !== 'aborted' && !state.finalSync?.isDone
    ? createStep(state, 'sync', { ending })
    : undefined;

/** Any other step, except a check of the branch, means that the run continues, and resets `state.finalSync`. */
export function updateFinalSync(state: RunState, { ending, checkOnly }: Step): void {
  if (ending) state.finalSync = { ending, seq: state.seq, error: state.finalSync?.error };
  else if (state.finalSync && !checkOnly) state.finalSync = undefined;
}

export function applyFinalSyncResult(state: RunState, step: Step, { result, note }: Outcome): void {
  if (!state.finalSync) return;
  state.finalSync.isDone = result === 'done';
  state.finalSync.error = result === 'failed' ? note : undefined;
  if (result === 'blocked' && !state.aborting) state.hold ??= { code: 'sync', note, step: step.key };
}
