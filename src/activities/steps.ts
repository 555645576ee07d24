import { ApplicationFailure } from '@temporalio/activity';
import { BASE_STEP_KINDS, type StepActivityName } from '../engine/step-kinds.ts';
import type { Outcome, Step } from '../engine/steps.ts';
import { MODELS } from '../kinds/models.ts';
import { SingleFlight } from '../lib/single-flight.ts';
import { getGitTag, killTaggedProcesses } from '../platform/process/kill.ts';
import { withHeartbeat } from '../platform/temporal/heartbeat.ts';
import type { AgentSemaphore } from '../runtime/steps/agent-semaphore.ts';
import { interruptStep } from '../runtime/steps/dispatch.ts';
import { createRedactor } from '../store/secrets.ts';
import { runCoordinatorStep } from './coordinator-step.ts';
import type { GetRunWriter, RunRecordWriter } from './run-writer.ts';

/** The activities that run and stop steps on this host. */
export function createStepActivities(getWriter: GetRunWriter, agentSemaphore: AgentSemaphore) {
  /** Concurrent attempts for one key share an operation, even if they come from different workflows. */
  const operations = new SingleFlight<Outcome>();

  /** Implements the activity of every step kind. The recorded step decides what runs, not the name. */
  async function runStep(runId: string, key: string): Promise<{ key: string; outcome: Outcome }> {
    const writer = getWriter(runId);
    const step = getInFlightStep(writer, key);
    const operation = operations.run(`${runId}/${key}`, () => runCoordinatorStep(writer, step, agentSemaphore));
    return { key, outcome: await withHeartbeat(operation, createRedactor(writer.paths)) };
  }

  const stepKindTables = [BASE_STEP_KINDS, ...MODELS.map(({ schemas }) => schemas.stepKinds ?? {})];
  const namedActivities = Object.fromEntries(
    stepKindTables.flatMap((table) => Object.values(table).map(({ activity }) => [activity, runStep])),
  );
  return {
    ...(namedActivities as Record<StepActivityName, typeof runStep>),

    /** Kills the processes of the step `key`. Its own activity then commits the edits and returns `stopped`. */
    stopStep: (runId: string, key: string): Promise<void> => interruptStep(getWriter(runId), key, agentSemaphore),

    /** Like `stopStep`, but also kills the git commands that would commit the edits. */
    async killStep(runId: string, key: string): Promise<void> {
      const writer = getWriter(runId);
      await Promise.all([
        interruptStep(writer, key, agentSemaphore),
        killTaggedProcesses(getGitTag(writer.paths, key)),
      ]);
    },
  };
}

/** Throws a non-retryable failure if the record has no step `key` in flight. */
export function getInFlightStep({ state }: RunRecordWriter, key: string): Step {
  const step = state.inFlight[key]?.step;
  if (!step) throw ApplicationFailure.nonRetryable(`Step ${key} is not in flight`);
  return step;
}
