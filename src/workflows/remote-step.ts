import { ActivityFailure, TimeoutFailure } from '@temporalio/workflow';
import type { NewEvent } from '../engine/events.ts';
import { formatStepLabel } from '../engine/explain.ts';
import { findHost, markHostUnavailable } from '../engine/hosts/reducers.ts';
import type { RunModel } from '../engine/model.ts';
import { getRunInstanceId, type WorkflowInput } from '../engine/protocol.ts';
import type { RunState } from '../engine/state.ts';
import type { Outcome, Step } from '../engine/steps.ts';
import { createActivityProxy, verifyResultKey } from './activities.ts';
import { formatStepSummary } from './summaries.ts';

/** Sends `step` to `step.host`, runs it there and receives its result. Returns the events to record. */
export async function runRemoteStep(
  model: RunModel,
  input: WorkflowInput,
  state: RunState,
  step: Step,
): Promise<NewEvent[]> {
  const { run, isShared } = input;
  const { key } = step;
  const label = formatStepLabel(model, step);

  const sent = verifyResultKey(key, await createActivityProxy(`send ${label}`).sendStep(run, key));
  if (sent.outcome) return createResultEvents(state, step, sent.outcome);
  if (!sent.snapshotRef) return createHostFailureEvents(state, step, sent.error ?? '', { result: 'stopped' });
  // The agent may still be running there, and without the shared key the host would be recorded as lost.
  if (!isShared && !state.aborting)
    throw new Error('The service cannot reach that host. Restart it with TEMPORAL_ADDRESS and CODEARMY_SIGNING_KEY');

  const result = await createHostProxy(state, step, formatStepSummary(model, state, step))
    .runRemoteStep(sent.snapshotRef, key)
    .catch(ignoreTimeout);
  if (!result) {
    const usage = step.agent && { usd: null, tokens: 0 };
    const outcome: Outcome = { result: 'lost', note: `The host ${step.host} was lost.`, usage };
    return createHostFailureEvents(state, step, 'It stopped answering.', outcome);
  }
  const { transferCommit } = verifyResultKey(key, result);
  const received = await createActivityProxy(`receive ${label}`).receiveStep(run, key, transferCommit);
  return createResultEvents(state, step, verifyResultKey(key, received).outcome);
}

export const stopRemoteStep = (model: RunModel, runId: string, state: RunState, step: Step): Promise<void> =>
  createHostProxy(state, step, `stop ${formatStepLabel(model, step)}`).stopRemoteStep(
    getRunInstanceId(runId, state),
    step.key,
  );

/** A `refused` outcome, such as an expired login, disables only that host instead of holding the run. */
function createResultEvents(state: RunState, step: Step, outcome: Outcome): NewEvent[] {
  if (outcome.result !== 'refused') return [{ type: 'step_finished', key: step.key, outcome }];
  return createHostFailureEvents(state, step, outcome.note ?? '', { ...outcome, result: 'stopped' });
}

/** Marks `step.host` as unavailable for `reason`, and finishes `step` with `outcome`. */
function createHostFailureEvents(state: RunState, step: Step, reason: string, outcome: Outcome): NewEvent[] {
  const host = findHost(state, step.host);
  const finishedEvent: NewEvent = { type: 'step_finished', key: step.key, outcome };
  return host?.slots ? [{ type: 'host', host: markHostUnavailable(host, reason) }, finishedEvent] : [finishedEvent];
}

/** After a heartbeat timeout, Temporal retries on the same task queue. The host is lost if that retry never starts. */
function createHostProxy(state: RunState, { host }: Step, summary: string) {
  const { hostLostMs = 0 } = state.policy;
  return createActivityProxy(summary, {
    taskQueue: findHost(state, host)?.queue,
    heartbeatTimeout: Math.min(60_000, Math.ceil(hostLostMs / 2)),
    scheduleToStartTimeout: hostLostMs,
  });
}

/** Rethrows `error` unless it is a timeout. Only the schedule-to-start timeout is not retried. */
function ignoreTimeout(error: unknown): undefined {
  if (!(error instanceof ActivityFailure && error.cause instanceof TimeoutFailure)) throw error;
}
