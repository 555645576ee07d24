import type { StepRecord } from '../../engine/history.ts';
import { listTasks } from '../../engine/progress.ts';
import { listStepTaskIds } from '../../engine/steps.ts';
import { sumStepUsage } from '../../runtime/reports/selectors.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { RunInput } from './open-run.ts';
import { openCachedRun } from './record-cache.ts';

const MAX_TIMELINE_STEPS = 150;
const MAX_COST_ROWS = 8;

/** The most recent steps, and the most expensive tasks. */
export function getRunHistory({ home }: CallerContext, input: RunInput) {
  const { history, state } = openCachedRun(home, parseInput(RunInput, input).id);
  const steps = [...history.steps.values()];
  const firstIndex = steps.length - MAX_TIMELINE_STEPS;
  return {
    stepCount: steps.length,
    spans: steps.filter(({ outcome }, index) => index >= firstIndex || !outcome).flatMap(listSpans),
    spendByTask: listTasks(state)
      .map(({ id, title }) => ({ id, title, ...sumStepUsage(history.getTaskSteps(id)) }))
      .filter(({ calls }) => calls > 0)
      .sort((a, b) => b.usd - a.usd || b.tokens - a.tokens || b.calls - a.calls)
      .slice(0, MAX_COST_ROWS),
  };
}

/** A merge has one span for each of its tasks. */
function listSpans(stepRecord: StepRecord) {
  const tasks = listStepTaskIds(stepRecord.step);
  return (tasks.length > 0 ? tasks : [undefined]).map((task) => summarizeStep(stepRecord, task));
}

/** `result` is the step's result for `task`. */
const summarizeStep = ({ step, startedAt, endedAt, outcome }: StepRecord, task: string | undefined) => ({
  key: step.key,
  kind: step.kind,
  task,
  agent: step.agent && { role: step.agent.role, name: step.agent.name, attempt: step.agent.attempt },
  startedAt,
  endedAt,
  result: outcome?.returned?.some((candidate) => candidate.task === task) ? ('rework' as const) : outcome?.result,
});
