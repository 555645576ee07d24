import type { StepHandler } from '../../runtime/steps/context.ts';
import { watchSyncAttempts } from '../../store/forge/pending.ts';

/**
 * Waits until the service has published the run's result on the forge. An outage is reported once and then awaited
 * here, so that it adds no more events to the record. Any control stops the step, so that the engine decides again.
 */
export const runFinalSyncStep: StepHandler = async (context) => {
  const { record } = context;
  const { seq = 0, error: reportedError } = record.state.finalSync ?? {};
  const shouldStop = () => context.isStopped || (record.history.controls.at(-1)?.seq ?? 0) > seq;
  for await (const { seq: syncedSeq, problem } of watchSyncAttempts(record, shouldStop)) {
    if (!problem && syncedSeq >= seq) return { outcome: { result: 'done' } };
    if (problem?.isPermanent) return { outcome: { result: 'blocked', note: problem.note } };
    if (problem && !reportedError) return { outcome: { result: 'failed', note: problem.note } };
  }
  return { outcome: { result: 'stopped' } };
};
