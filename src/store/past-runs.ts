import * as z from 'zod';
import type { Effort, PastRun, PastTask } from '../engine/estimate.ts';
import { BaseRunSpec, type RunSpec } from '../engine/spec.ts';
import { BaseOutcome, BaseStep, listStepTaskIds, type Step } from '../engine/steps.ts';
import { ignoreErrors } from '../lib/errors.ts';
import { getModifiedTime, readFileRange } from '../platform/fs/files.ts';
import { tryReadJson } from '../platform/fs/json-file.ts';
import { getRunPaths, type HomePaths, type RunPaths } from '../platform/home/paths.ts';
import { listRuns } from './find.ts';

const MAX_SCANNED_RUNS = 100;
const MAX_PAST_RUNS = 10;
/** About 200 tasks. The beginning of a longer run stands for all of it. */
const MAX_EVENT_BYTES = 500_000;

const StepEvent = z.union([
  z.object({ type: z.literal('step_started'), at: z.number(), step: BaseStep }),
  z.object({ type: z.literal('step_finished'), at: z.number(), key: z.string(), outcome: BaseOutcome }),
]);

/** The newest runs of the kind of `spec` that landed a task. Those with its executor and reviewer are preferred. */
export function readPastRuns(home: HomePaths, spec: RunSpec): PastRun[] {
  const candidates = listRuns(home)
    .map((id) => getRunPaths(home, id))
    .map((paths) => ({ paths, modifiedAt: getModifiedTime(paths.events) }))
    .sort((a, b) => b.modifiedAt - a.modifiedAt)
    .slice(0, MAX_SCANNED_RUNS)
    .flatMap(({ paths }) => {
      // An estimate is only advice, so a record that cannot be read must not fail the command.
      const pastSpec = tryReadJson(paths.spec, BaseRunSpec);
      return pastSpec?.kind === spec.kind ? { paths, isSimilar: getAgentsKey(pastSpec) === getAgentsKey(spec) } : [];
    });
  const readRuns = (isSimilar: boolean) => {
    const runs: PastRun[] = [];
    for (const { paths } of candidates.filter((candidate) => candidate.isSimilar === isSimilar)) {
      const run = ignoreErrors(() => readPastRun(paths));
      if (run?.tasks.length && runs.push(run) === MAX_PAST_RUNS) break;
    }
    return runs;
  };
  const similarRuns = readRuns(true);
  return similarRuns.length > 0 ? similarRuns : readRuns(false);
}

const getAgentsKey = ({ config: { roles } }: Pick<RunSpec, 'config'>): string =>
  JSON.stringify([roles.executor?.[0], roles.reviewer?.[0]].map((spec) => [spec?.agent, spec?.model, spec?.command]));

const createEffort = (): Effort => ({ calls: 0, usd: 0, ms: 0 });

function readPastRun(paths: RunPaths): PastRun {
  const run = { planning: createEffort(), gates: createEffort(), checks: createEffort() };
  const tasks = new Map<string, PastTask>();
  const landedIds = new Set<string>();
  const startedSteps = new Map<string, { at: number; step: z.infer<typeof BaseStep> }>();
  for (const event of readStepEvents(paths.events)) {
    if (event.type === 'step_started') {
      startedSteps.set(event.step.key, event);
      continue;
    }
    const { step, at = event.at } = startedSteps.get(event.key) ?? {};
    if (!step) continue;
    const { usage, outline, landed = [], result } = event.outcome;
    for (const outlinedTask of outline?.tasks ?? [])
      tasks.set(outlinedTask.id, {
        work: createEffort(),
        landing: createEffort(),
        reworkCount: 0,
        ...tasks.get(outlinedTask.id),
        ...outlinedTask,
      });
    for (const { task } of landed) landedIds.add(task);

    const stepTasks = listStepTaskIds(step as Step).flatMap((id) => tasks.get(id) ?? []);
    const isLanding = step.kind === 'review' || step.kind === 'merge';
    const runEffort = !step.task && RUN_EFFORT_BY_STEP_KIND[step.kind];
    for (const effort of runEffort
      ? [run[runEffort]]
      : stepTasks.map((task) => (isLanding ? task.landing : task.work))) {
      effort.ms += event.at - at;
      if (!usage) continue;
      effort.calls += 1;
      // One unpriced call makes the sum unknown.
      effort.usd += usage.usd ?? Number.NaN;
    }
    for (const task of result === 'rework' ? stepTasks : []) task.reworkCount += 1;
  }
  return { ...run, tasks: [...tasks.values()].filter(({ id, work }) => landedIds.has(id) && work.calls > 0) };
}

const RUN_EFFORT_BY_STEP_KIND: Partial<Record<string, 'planning' | 'gates' | 'checks'>> = {
  plan: 'planning',
  plan_review: 'planning',
  milestone: 'gates',
  accept: 'gates',
  baseline: 'checks',
  recheck: 'checks',
};

function readStepEvents(file: string): z.infer<typeof StepEvent>[] {
  const lines = readFileRange(file, 0, MAX_EVENT_BYTES).toString().split('\n');
  // The last line is empty or incomplete.
  return lines.slice(0, -1).flatMap((line) => StepEvent.safeParse(JSON.parse(line)).data ?? []);
}
