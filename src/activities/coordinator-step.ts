import type { Outcome, Step } from '../engine/steps.ts';
import { runFinalSyncStep } from '../integrations/forge/sync-step.ts';
import { runJobStep } from '../integrations/jobs/job-step.ts';
import { getKind } from '../kinds/index.ts';
import { createErrorHandler } from '../platform/process/logger.ts';
import { getSnapshotPublisher } from '../remote/snapshot-publisher.ts';
import type { AgentSemaphore } from '../runtime/steps/agent-semaphore.ts';
import { dispatchStep } from '../runtime/steps/dispatch.ts';
import type { RunRecord } from '../store/run-record.ts';

/** Runs `step` on the host that keeps `record`, which is the only one that reaches job runners and the forge. */
export async function runCoordinatorStep(
  record: RunRecord,
  step: Step,
  agentSemaphore: AgentSemaphore,
): Promise<Outcome> {
  const kindSteps = await getKind(record.spec).loadSteps();
  const handlers = { job: runJobStep, sync: runFinalSyncStep, ...kindSteps.handlers };
  const outcome = await dispatchStep(record, { ...kindSteps, handlers }, step, agentSemaphore);
  // A remote that is unreachable must not keep the run from ending.
  if (step.kind === 'clean_up' && record.spec.config.hosts)
    await getSnapshotPublisher(record)
      .deleteRemoteRefs()
      .catch(createErrorHandler('Cannot delete the remote refs', { run: record.paths.id }));
  return outcome;
}
