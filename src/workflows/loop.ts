import type { WorkflowInput } from '../engine/protocol.ts';
import { loopModel } from '../kinds/loop/model/index.ts';
import { runWorkflow } from './event-loop.ts';

/**
 * Repeats a task until it passes, stalls or reaches its round limit. The stages, by activity:
 *
 * 1. `checkBaseline` runs the setup and the checks on the base.
 * 2. Each round is `executeTask`, `runChecks` and `reviewTask`. A failed check or a rework verdict starts a new round.
 * 3. `mergeChanges` and `publishBranch` deliver a task that passed. The next task of a list starts at stage 2.
 * 4. `runFinalChecks` and `cleanUpWorktrees` end the run.
 */
export function loop(input: WorkflowInput): Promise<string> {
  return runWorkflow(loopModel, input);
}
