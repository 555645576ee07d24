import { ApplicationFailure, continueAsNew, workflowInfo } from '@temporalio/workflow';
import { decideNextEvent } from '../engine/decide/decide.ts';
import type { RunModel } from '../engine/model.ts';
import { isUnsigned, SUPERSEDED, type WorkflowInput } from '../engine/protocol.ts';
import type { RunState } from '../engine/state.ts';
import { ActivityScheduler } from './activity-scheduler.ts';
import { EventLogWriter } from './event-log-writer.ts';
import { EventQueue } from './event-queue.ts';
import { createProgressReporter } from './progress.ts';
import { setQueryHandlers } from './query-handlers.ts';
import { setSignalHandlers } from './signal-handlers.ts';

/** Excludes the state that the workflow read at its start. */
const MAX_HISTORY_BYTES = 8e6;

/**
 * The body of each run's workflow. Returns the run's result, or continues as new.
 * All progress is in the run record, so a new workflow can replace this one at any time.
 */
export async function runWorkflow(model: RunModel, input: WorkflowInput): Promise<string> {
  if (isUnsigned(input)) throw ApplicationFailure.nonRetryable("The workflow input is not signed with this home's key");
  const queue = new EventQueue();
  for (const control of input.controls) queue.push({ type: 'control', control });
  setSignalHandlers(queue);

  const result = await runEventLoop(model, input, queue).catch((error) => {
    if ((error.cause ?? error).type !== SUPERSEDED) throw error;
  });
  // The next workflow adopts running steps and reads the results of finished ones, so it needs only the controls.
  const controls = queue.takeEvents().flatMap((event) => (event.type === 'control' ? event.control : []));
  return result ?? continueAsNew({ ...input, controls });
}

/**
 * Applies the queued events, decides the next ones, writes both, starts activities and waits.
 * Returns the run's result, or undefined when the history has reached its limit.
 */
async function runEventLoop(model: RunModel, input: WorkflowInput, queue: EventQueue): Promise<RunState['ended']> {
  const eventLog = await EventLogWriter.open(model, input.run);
  const { state } = eventLog;
  setQueryHandlers(state);
  const scheduler = new ActivityScheduler(model, input, queue);
  const reportProgress = createProgressReporter(model, input, state);
  const { historyLength: initialLength, historySize: initialSize } = workflowInfo();

  for (;;) {
    for (const event of queue.takeEvents()) {
      if ('key' in event) scheduler.releaseStep(event.key);
      if (event.type !== 'control' || !state.controls.includes(event.control.id)) eventLog.addEvent(event);
    }
    let decision = decideNextEvent(model, state, Date.now());
    for (; decision.event; decision = decideNextEvent(model, state, Date.now())) eventLog.addEvent(decision.event);
    await eventLog.flush();

    reportProgress();
    if (state.ended) return state.ended;
    const { historyLength, historySize } = workflowInfo();
    if (historyLength - initialLength > input.historyLimit || historySize - initialSize > MAX_HISTORY_BYTES) {
      return undefined;
    }

    scheduler.reconcileActivities(state);
    await queue.waitForEvent(decision.wakeAt);
  }
}
