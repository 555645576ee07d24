import { rootCause, sleep } from '@temporalio/workflow';
import { getAbortTimeoutMs } from '../engine/decide/abort.ts';
import type { NewEvent } from '../engine/events.ts';
import { formatStepLabel } from '../engine/explain.ts';
import { getStepKindNames, type RunModel } from '../engine/model.ts';
import type { WorkflowInput } from '../engine/protocol.ts';
import type { RunState } from '../engine/state.ts';
import type { StepActivityName } from '../engine/step-kinds.ts';
import type { Step } from '../engine/steps.ts';
import { createActivityProxy, verifyResultKey } from './activities.ts';
import type { EventQueue } from './event-queue.ts';
import { runRemoteStep, stopRemoteStep } from './remote-step.ts';
import { formatStepSummary } from './summaries.ts';

const MAX_ERROR_LENGTH = 2000;

/** Keeps one activity running for each step in `state.inFlight`, and adds its result to the event queue. */
export class ActivityScheduler {
  readonly #model: RunModel;
  readonly #input: WorkflowInput;
  readonly #queue: EventQueue;
  readonly #scheduledSteps = new Map<string, { isStopRequested: boolean }>();
  readonly #keysWithTimeout = new Set<string>();

  constructor(model: RunModel, input: WorkflowInput, queue: EventQueue) {
    this.#model = model;
    this.#input = input;
    this.#queue = queue;
  }

  /** Starts and stops steps to match `state`, whose events must already be on disk. */
  reconcileActivities(state: RunState): void {
    for (const { step, hasError, stopping } of Object.values(state.inFlight)) {
      if (hasError) continue;
      const scheduled = this.#scheduledSteps.get(step.key);
      if (stopping && !scheduled?.isStopRequested) this.#stopStep(state, step).catch(() => {});
      if (!scheduled) void this.#runStep(state, step);
      // The SDK records a stack trace for each promise, so none is created for a step without a timeout.
      const timeoutMs = getAbortTimeoutMs(state, step);
      if (timeoutMs !== undefined) this.#enforceAbortTimeout(state, step, timeoutMs).catch(() => {});
      this.#scheduledSteps.set(step.key, { isStopRequested: stopping ?? false });
    }
  }

  /** Call when the activity of `key` has ended. If the step stays in flight, it is scheduled again. */
  releaseStep(key: string): void {
    this.#scheduledSteps.delete(key);
  }

  async #runStep(state: RunState, step: Step): Promise<void> {
    try {
      const events = await (step.host
        ? runRemoteStep(this.#model, this.#input, state, step)
        : this.#runLocalStep(state, step));
      for (const event of events) this.#queue.push(event);
    } catch (error) {
      const message = `${formatStepLabel(this.#model, step)}: ${rootCause(error)?.slice(0, MAX_ERROR_LENGTH)}`;
      this.#queue.push({ type: 'step_stuck', key: step.key, error: message });
    }
  }

  async #runLocalStep(state: RunState, step: Step): Promise<NewEvent[]> {
    const { key } = step;
    const activityName = getStepKindNames(this.#model, step.kind).activity as StepActivityName;
    const summary = formatStepSummary(this.#model, state, step);
    const result = await createActivityProxy(summary)[activityName](this.#input.run, key);
    return [{ type: 'step_finished', key, outcome: verifyResultKey(key, result).outcome }];
  }

  /** Kills `step` if it is still running when the timeout of an abort expires. */
  async #enforceAbortTimeout(state: RunState, step: Step, timeoutMs: number): Promise<void> {
    const { key } = step;
    if (this.#keysWithTimeout.has(key)) return;
    this.#keysWithTimeout.add(key);
    const label = formatStepLabel(this.#model, step);
    await sleep(timeoutMs, { summary: `abort timeout of ${label}` });
    this.#keysWithTimeout.delete(key);
    if (!this.#scheduledSteps.has(key) || getAbortTimeoutMs(state, step) === undefined) return;
    await createActivityProxy(`kill ${label}`, { scheduleToCloseTimeout: timeoutMs })
      .killStep(this.#input.run, key)
      .catch(() => {});
    this.#queue.push({
      type: 'step_stuck',
      key,
      error: `${label}: not finished ${timeoutMs / 1000} s after the abort`,
    });
  }

  #stopStep(state: RunState, step: Step): Promise<void> {
    const { run } = this.#input;
    if (step.host) return stopRemoteStep(this.#model, run, state, step);
    return createActivityProxy(`stop ${formatStepLabel(this.#model, step)}`).stopStep(run, step.key);
  }
}
