import * as z from 'zod';
import { listTasks } from '../../engine/progress.ts';
import { computeTaskStatus } from '../../engine/status.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { estimatePendingPlan } from './estimate-plan.ts';
import { openCachedRun } from './record-cache.ts';

const PAGE_SIZE = 50;

export const GetPlanPageInput = z.object({ id: z.string(), page: z.coerce.number<number>().int().min(0).default(0) });

/** The plan that is being reviewed or approved, or else the run's tasks as they were planned. */
export function getPlanPage({ home }: CallerContext, input: z.input<typeof GetPlanPageInput>) {
  const { id, page } = parseInput(GetPlanPageInput, input);
  const record = openCachedRun(home, id);
  const { state, spec } = record;
  const proposal = state.planning?.proposal;
  const key = proposal ?? state.plans.at(-1);
  const plan = key === undefined ? undefined : record.readPlan(key);
  const tasks = proposal ? listProposedTasks(record, proposal) : listAdoptedTasks(record);
  const pageTasks = tasks.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  return {
    objective: spec.objective,
    acceptance: plan?.acceptance ?? [],
    risks: plan?.risks ?? [],
    design_notes: plan?.design_notes ?? [],
    estimate: estimatePendingPlan(record),
    pageCount: Math.ceil(tasks.length / PAGE_SIZE),
    phases: (proposal && plan ? plan.phases : state.phases)
      .map(({ id, title }) => ({ id, title, tasks: pageTasks.filter(({ phase }) => phase === id) }))
      .filter((phase) => phase.tasks.length > 0),
  };
}

const listProposedTasks = (record: RunRecord, key: string) =>
  record.readPlan(key).phases.flatMap(({ id, tasks }) => tasks.map((task) => ({ ...task, phase: id, state: null })));

const listAdoptedTasks = (record: RunRecord) =>
  listTasks(record.state)
    .filter(({ plan }) => plan !== undefined)
    .map((task) => ({
      ...record.getPlanTask(task),
      phase: task.phase,
      state: computeTaskStatus(record.state, task, Date.now()),
    }));
