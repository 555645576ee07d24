import { hash } from 'node:crypto';
import { mergePlanCriteria, type Plan, type PlanTask } from '../../../engine/plan.ts';
import { getTask, isPlannedTask, isTaskFinished } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { RunRecord } from '../../../store/run-record.ts';

/** The plan of the unfinished work. A proposal takes the place that it would have if it were adopted. */
export function getRemainingPlan(record: RunRecord): Plan {
  const { proposal, purpose } = record.state.planning ?? {};
  const proposedPlans = proposal ? [record.readPlan(proposal)] : [];
  const adoptedPhases = proposal && purpose !== 'gaps' ? [] : listUnfinishedPhases(record);
  return {
    ...mergePlanCriteria([...record.readAdoptedPlans(), ...proposedPlans]),
    phases: [...proposedPlans.flatMap((plan) => plan.phases), ...adoptedPhases],
  };
}

/** The adopted phases, with only their unfinished, planned tasks. */
export function listUnfinishedPhases(record: RunRecord): Plan['phases'] {
  return record.state.phases.flatMap(({ id, title, plan, tasks: taskIds }) => {
    const tasks = taskIds
      .map((taskId) => getTask(record.state, taskId))
      .filter((task) => isPlannedTask(task) && !isTaskFinished(task))
      .map((task) => ({
        ...record.getPlanTask(task),
        depends_on: task.needs,
        role: task.modelRole,
        estimate_minutes: task.minutes,
      }));
    if (tasks.length === 0) return [];
    return { id, title, goal: record.readPlan(plan).phases.find((phase) => phase.id === id)?.goal ?? '', tasks };
  });
}

/** `plan` as a plan file's value, without the keys that have their default values. */
export function toPlanDocument({ acceptance, risks, glossary, design_notes, phases }: Plan, repoCount: number): object {
  const toTaskDocument = (task: PlanTask) => {
    const defaults: Record<string, unknown> = { goal: task.title, kind: 'code', repo: repoCount === 1 && task.repo };
    const isDefault = (key: string, value: unknown) =>
      value === defaults[key] || (Array.isArray(value) && !value.length);
    return Object.fromEntries(Object.entries(task).filter(([key, value]) => !isDefault(key, value)));
  };
  return {
    acceptance,
    risks,
    glossary,
    design_notes,
    phases: phases.map(({ id, title, goal, tasks }) => ({
      id,
      title,
      goal: (goal !== title && goal) || undefined,
      tasks: tasks.map(toTaskDocument),
    })),
  };
}

/** Changes when a plan is proposed or adopted, or a task is cancelled, but not when a task lands. */
export function computePlanRevision({ plans, planning, tasks }: RunState): string {
  const keys = [...plans, ...(planning?.proposal ? [planning.proposal] : [])];
  const cancelledIds = Object.values(tasks).flatMap(({ id, reason }) => (reason?.code === 'cancelled' ? id : []));
  return hash('sha256', JSON.stringify([keys, cancelledIds])).slice(0, 12);
}
