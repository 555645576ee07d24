// Projects what tasks took in earlier runs onto the dependency graph of a plan.

import type { Estimate, Projection } from '../lib/estimate.ts';
import { listDependencyLevels } from '../lib/graph.ts';
import type { Config } from './spec.ts';
import type { TaskOutline } from './steps.ts';

/** `usd` is NaN if it includes a call of unknown cost. */
export interface Effort {
  calls: number;
  usd: number;
  ms: number;
}

export type TaskNode = Pick<TaskOutline, 'id' | 'phase' | 'repo' | 'kind' | 'needs'>;

/** `landing` is its reviews and merges, which a stacked dependent does not wait for, and `work` is the rest. */
export interface PastTask extends TaskNode {
  work: Effort;
  landing: Effort;
  reworkCount: number;
}

/** `gates` are the reviews of phases and of the result, and `checks` those of the base and of the result. */
export interface PastRun {
  tasks: PastTask[];
  planning: Effort;
  gates: Effort;
  checks: Effort;
}

type Settings = Pick<Config, 'parallel' | 'roles'>;

/** Fewer runs than this say too little about the spread, so it is also taken from the tasks within each. */
const MIN_RUNS_FOR_SPREAD = 3;

export function computeEstimate(pastRuns: PastRun[], settings: Settings, tasks: TaskNode[] | undefined): Estimate {
  const samples = pastRuns.flatMap((run) =>
    (pastRuns.length < MIN_RUNS_FOR_SPREAD ? [run.tasks, ...splitByEffort(run.tasks)] : [run.tasks]).map((sample) => ({
      run,
      sample,
    })),
  );
  const project = (isStacked: boolean) =>
    toProjection(samples.flatMap(({ run, sample }) => projectRun(run, sample, settings, tasks, isStacked)));
  const callsPerTask = settings.roles.reviewer?.length ? 2 : 1;
  return {
    runs: pastRuns.length,
    min_calls: tasks ? tasks.length * callsPerTask + countGates(settings, tasks) : null,
    default: project(false),
    stack: project(true),
  };
}

/** The lighter and the heavier half of `tasks`. */
function splitByEffort(tasks: PastTask[]): PastTask[][] {
  const getTotal = ({ work, landing }: PastTask) => sumEfforts([work, landing]);
  const sorted = tasks.toSorted((a, b) => getTotal(a).calls - getTotal(b).calls || getTotal(a).ms - getTotal(b).ms);
  const halfCount = Math.ceil(tasks.length / 2);
  return [sorted.slice(0, halfCount), sorted.slice(-halfCount)];
}

function countGates({ roles }: Settings, tasks: TaskNode[]): number {
  const phaseCount = new Set(tasks.map(({ phase }) => phase)).size;
  return (roles.architect?.length ? Math.max(0, phaseCount - 1) : 0) + (roles.acceptor?.length ? 1 : 0);
}

const sumEfforts = (efforts: Effort[]): Effort =>
  efforts.reduce((a, b) => ({ calls: a.calls + b.calls, usd: a.usd + b.usd, ms: a.ms + b.ms }), NO_EFFORT);

const scaleEffort = ({ calls, usd, ms }: Effort, factor: number): Effort =>
  factor === 0 ? NO_EFFORT : { calls: calls * factor, usd: usd * factor, ms: ms * factor };

const NO_EFFORT: Effort = { calls: 0, usd: 0, ms: 0 };

/** The effort if every task is the mean of `sample`. With stacking, also that if each upstream rework wastes a call. */
function projectRun(
  run: PastRun,
  sample: PastTask[],
  settings: Settings,
  plannedTasks: TaskNode[] | undefined,
  isStacked: boolean,
): Effort[] {
  const tasks = plannedTasks ?? run.tasks;
  const computeMean = (key: 'work' | 'landing') =>
    scaleEffort(sumEfforts(sample.map((task) => task[key])), 1 / sample.length);
  const [work, pastLanding] = [computeMean('work'), computeMean('landing')];
  const workCall = scaleEffort(work, 1 / work.calls);
  // The earlier run may have had no reviewer, or no gate. Such a call is assumed to be like an executor's.
  const reviewedLanding = pastLanding.calls > 0 ? pastLanding : sumEfforts([pastLanding, workCall]);
  const unreviewedLanding = pastLanding.calls > 0 ? NO_EFFORT : pastLanding;
  const landing = settings.roles.reviewer?.length ? reviewedLanding : unreviewedLanding;
  const gateCall = run.gates.calls > 0 ? scaleEffort(run.gates, 1 / run.gates.calls) : workCall;

  const { ms, stackedCount } = scheduleTasks(tasks, work.ms, landing.ms, settings.parallel, isStacked);
  const total = sumEfforts([
    { ...scaleEffort(sumEfforts([work, landing]), tasks.length), ms },
    scaleEffort(gateCall, countGates(settings, tasks)),
    plannedTasks ? NO_EFFORT : run.planning,
    run.checks,
  ]);
  const reworkRate = sample.filter(({ reworkCount }) => reworkCount > 0).length / sample.length;
  return [total, sumEfforts([total, { ...scaleEffort(workCall, stackedCount * reworkRate), ms: 0 }])];
}

/** Each phase takes its critical path, or as long as its tasks need in `parallel` slots, whichever is longer. */
function scheduleTasks(tasks: TaskNode[], workMs: number, landingMs: number, parallel: number, isStacked: boolean) {
  let [ms, stackedCount] = [0, 0];
  for (const phase of new Set(tasks.map((task) => task.phase))) {
    const phaseTasks = tasks.filter((task) => task.phase === phase);
    const scheduled = new Map<string, { task: TaskNode; checkedAt: number; landedAt: number }>();
    let phaseMs = Math.ceil(phaseTasks.length / parallel) * (workMs + landingMs);
    for (const task of listDependencyLevels(phaseTasks, ({ needs }) => needs).flat()) {
      let [startedAt, dependenciesLandedAt, isOnStack] = [0, 0, false];
      for (const { task: dependency, checkedAt, landedAt } of task.needs.flatMap((id) => scheduled.get(id) ?? [])) {
        const canStack =
          isStacked && dependency.repo === task.repo && dependency.kind === 'code' && task.kind === 'code';
        startedAt = Math.max(startedAt, canStack ? checkedAt : landedAt);
        dependenciesLandedAt = Math.max(dependenciesLandedAt, landedAt);
        isOnStack ||= canStack;
      }
      const checkedAt = startedAt + workMs;
      // A stacked task is reviewed only once its dependencies have landed.
      const landedAt = Math.max(checkedAt, dependenciesLandedAt) + landingMs;
      scheduled.set(task.id, { task, checkedAt, landedAt });
      phaseMs = Math.max(phaseMs, landedAt);
      stackedCount += Number(isOnStack);
    }
    ms += phaseMs;
  }
  return { ms, stackedCount };
}

function toProjection(efforts: Effort[]): Projection | null {
  if (efforts.length === 0) return null;
  // The inner rounding absorbs floating-point error, which would widen an exact range by one unit.
  const toRange = (values: number[], unitCount: number) => ({
    low: Math.floor(Number((Math.min(...values) * unitCount).toFixed(6))) / unitCount,
    high: Math.ceil(Number((Math.max(...values) * unitCount).toFixed(6))) / unitCount,
  });
  const costs = efforts.map(({ usd }) => usd).filter(Number.isFinite);
  return {
    calls: toRange(
      efforts.map(({ calls }) => calls),
      1,
    ),
    cost_usd: costs.length > 0 ? toRange(costs, 100) : null,
    seconds: toRange(
      efforts.map(({ ms }) => ms / 1000),
      1,
    ),
  };
}
