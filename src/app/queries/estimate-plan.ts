import { computeEstimate } from '../../engine/estimate.ts';
import type { Plan } from '../../engine/plan.ts';
import type { RunSpec } from '../../engine/spec.ts';
import { getRemainingPlan } from '../../kinds/campaign/config/remaining-plan.ts';
import type { Estimate } from '../../lib/estimate.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { readPastRuns } from '../../store/past-runs.ts';
import type { RunRecord } from '../../store/run-record.ts';

/** Estimates the calls, cost and time of `plan` from the earlier runs of `home`. Writes nothing. */
export function estimatePlan(home: HomePaths, spec: RunSpec, plan: Plan | undefined): Estimate {
  const tasks = plan?.phases.flatMap(({ id: phase, tasks }) =>
    tasks.map(({ id, repo, kind, depends_on }) => ({ id, phase, repo, kind, needs: depends_on })),
  );
  return computeEstimate(readPastRuns(home, spec), spec.config, tasks);
}

/** The estimate of the remaining work, while a plan waits for approval. */
export function estimatePendingPlan(record: RunRecord): Estimate | undefined {
  const { hold, planning } = record.state;
  const isPending = planning?.proposal && (hold?.code === 'approval' || hold?.code === 'plan_review');
  return isPending ? estimatePlan(record.paths.home, record.spec, getRemainingPlan(record)) : undefined;
}
