import type { NewEvent } from '../events.ts';
import { createJobStep } from '../jobs/decide.ts';
import { areAllJobsUnreachable } from '../jobs/job.ts';
import type { RunModel } from '../model.ts';
import { listDeferredTasks } from '../reducers/provider-errors.ts';
import { findExceededBudget, findRunningStep } from '../selectors.ts';
import type { RunState } from '../state.ts';
import { escalateUpdateAbort, isCompletedResultIntact } from './abort.ts';
import { Clock } from './clock.ts';
import { createPublishStep } from './repo.ts';
import { getShutdownEvent } from './shutdown.ts';
import { toStartEvent } from './step.ts';

export interface Decision {
  /** The next event. Apply it and call `decideNextEvent` again. */
  event?: NewEvent;
  /** If there is no event: when to decide again, unless another event occurs first. */
  wakeAt?: number;
}

/** The single entry point for choosing a run's next event. */
export function decideNextEvent(model: RunModel, state: RunState, now: number): Decision {
  if (state.ended) return {};
  const decision = decideByModel(model, state, now);
  const escalation = escalateUpdateAbort(state, decision.event);
  return escalation ? { event: escalation } : decision;
}

function decideByModel(model: RunModel, state: RunState, now: number): Decision {
  const clock = new Clock(now);
  const isHalted = state.paused || state.hold || state.aborting;
  // `clean_up` kills the run's processes and removes its worktrees, so a task that arrives meanwhile has to wait.
  const isCleaningUp = findRunningStep(state, state)?.step.kind === 'clean_up';
  const modelEvent = isHalted || isCleaningUp ? undefined : model.getNextEvent(state, clock);
  if (modelEvent) return { event: modelEvent };

  // A run that awaits input keeps polling its jobs, but those polls do not count as activity.
  const isSuspended = Boolean(isHalted || findExceededBudget(state));
  const modelWakeAt = clock.wakeAt;
  const jobEvent = toStartEvent(createJobStep(state, clock, !isSuspended));
  if (jobEvent) return { event: jobEvent };

  const busyUntil = (isSuspended || areAllJobsUnreachable(state)) && !state.aborting ? modelWakeAt : clock.wakeAt;
  const isIdle = busyUntil === undefined && Object.values(state.inFlight).every((running) => running.hasError);
  const event =
    toStartEvent(createPublishStep(state, clock, isIdle)) ??
    (state.aborting ? getAbortEvent(model, state) : undefined) ??
    (isSuspended ? undefined : getDeferralEndEvent(model, state, now)) ??
    (isIdle && !state.isAwaitingInput ? { type: 'parked' as const } : undefined);
  return event ? { event } : { wakeAt: clock.wakeAt };
}

/** Deferred failures wait while `model` has another step to run, even one that an outage delays. */
function getDeferralEndEvent(model: RunModel, state: RunState, now: number): NewEvent | undefined {
  if (listDeferredTasks(state).length === 0 || Object.values(state.inFlight).some(({ step }) => !step.job))
    return undefined;
  return model.getNextEvent({ ...state, outages: {} }, new Clock(now)) ? undefined : { type: 'deferral_ended' };
}

function getAbortEvent(model: RunModel, state: RunState): NewEvent | undefined {
  const isIntact = isCompletedResultIntact(state);
  const event =
    (isIntact ? undefined : toStartEvent(model.getAbortStep?.(state))) ?? getShutdownEvent(state, 'aborted');
  return event?.type === 'ended' && isIntact ? { type: 'ended', result: 'completed' } : event;
}
