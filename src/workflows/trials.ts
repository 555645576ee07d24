import type { WorkflowInput } from '../engine/protocol.ts';
import { trialsModel } from '../kinds/trials/model/index.ts';
import { runWorkflow } from './event-loop.ts';

/**
 * Measures competing hypotheses in rounds, and merges at most one in each round. The stages, by activity:
 *
 * 1. `checkBaseline` runs the setup and the checks on the base, which is then measured. Each measurement is a job:
 *    `manageJob` submits and polls it, and `parseMeasurements` reads its output.
 * 2. `proposeHypotheses` and `filterHypotheses` create the round's trials.
 * 3. Trials run in parallel: `executeTask`, `runChecks`, a measurement, and `reviewTask` for each panel member.
 * 4. `mergeChanges` merges the confirmed winner, and `acceptMergeRequest` merges it on the forge once it is accepted.
 *    The next round starts at stage 2.
 * 5. `commitExperimentLog`, `runFinalChecks`, `publishBranch` and `cleanUpWorktrees` end the run.
 */
export function trials(input: WorkflowInput): Promise<string> {
  return runWorkflow(trialsModel, input);
}
