import type { NewEvent } from '../events.ts';
import { createFinalSyncStep } from '../final-sync.ts';
import { createJobCancelStep } from '../jobs/decide.ts';
import { listJobs } from '../jobs/job.ts';
import { isDrained } from '../selectors.ts';
import type { RunResult, RunState } from '../state.ts';
import { createStep, toStartEvent } from './step.ts';

/**
 * Returns the next event of the shutdown sequence: cancel jobs, clean up, sync the forge, end with `result`.
 * No kind of run can complete while a task or an update of the base is pending.
 */
export function getShutdownEvent(state: RunState, result: RunResult): NewEvent | undefined {
  if (result === 'completed' && !isDrained(state)) return undefined;
  if (listJobs(state).length > 0) return toStartEvent(createJobCancelStep(state));
  const running = Object.values(state.inFlight);
  if (!state.cleanedUp) {
    return running.every(({ step }) => step.kind === 'publish')
      ? toStartEvent(createStep(state, 'clean_up'))
      : undefined;
  }
  // Only an abort ends a run before its branch is published. A failed run with no commits publishes none.
  const isPublishPending =
    result !== 'aborted' &&
    Object.values(state.repos).some(
      ({ published, base, tip, needsBranchCheck, adoptions, adoptedHead }) =>
        needsBranchCheck || adoptions || adoptedHead || tip !== (published ?? (result === 'failed' ? base : undefined)),
    );
  if (running.length > 0 || isPublishPending) return undefined;
  return toStartEvent(createFinalSyncStep(state, result)) ?? { type: 'ended', result };
}
