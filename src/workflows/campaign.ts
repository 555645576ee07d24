import type { WorkflowInput } from '../engine/protocol.ts';
import { campaignModel } from '../kinds/campaign/model/index.ts';
import { runWorkflow } from './event-loop.ts';

/**
 * Turns an objective into a reviewed, verified branch. The stages, by activity:
 *
 * 1. `checkBaseline` runs the setup and the checks on the base.
 * 2. `planCampaign` and `reviewPlan` repeat until the plan is approved. `loadPlan` then reads its tasks.
 * 3. In each phase, tasks run in parallel: `executeTask`, `runChecks`, `reviewTask`, `mergeChanges`. A failed check
 *    leads to `debugTask`. A rework verdict or a rejected merge leads back to `executeTask`.
 * 4. After each phase, `fetchBase` looks for new commits on the base. Between phases, `reviewMilestone` runs.
 * 5. `runFinalChecks` and `reviewResult` verify the result. Gaps found here or at a milestone lead back to stage 2.
 * 6. `publishBranch` and `cleanUpWorktrees` end the run.
 */
export function campaign(input: WorkflowInput): Promise<string> {
  return runWorkflow(campaignModel, input);
}
