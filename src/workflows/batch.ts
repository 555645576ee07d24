import type { WorkflowInput } from '../engine/protocol.ts';
import { batchModel } from '../kinds/batch/model/index.ts';
import { runWorkflow } from './event-loop.ts';

/**
 * Processes queues of items in rounds. The stages, by activity:
 *
 * 1. `checkBaseline` runs the setup and the checks on the base.
 * 2. `selectItems` reads the queues and starts a round, unless a stop condition holds.
 * 3. Items run in parallel: `executeTask` for each stage, `runChecks` for the gate, `reviewTask` for each panel
 *    member, then `mergeChanges`. A failed gate or a request for changes leads back to `executeTask`.
 * 4. `fetchBase`, `finalizeRound` and, if configured, `pushResult` end the round. The next one starts at stage 2.
 * 5. `publishBranch` and `cleanUpWorktrees` end the run.
 */
export function batch(input: WorkflowInput): Promise<string> {
  return runWorkflow(batchModel, input);
}
