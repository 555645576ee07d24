import type { Plan } from '../../../engine/plan.ts';
import { listEnabledRoles } from '../../../engine/roles.ts';
import { getTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import { normalizeId } from '../../../lib/ids.ts';
import { isRetainedOnReplan, listUnfinishedTasks } from './adopt-plan.ts';

/** Returns the constraints that a subsequent plan for this run must satisfy. */
export function createPlanContext(state: RunState, isReplan: boolean) {
  const done = Object.values(state.tasks).filter((task) => task.next === 'done');
  const retainedPhases = state.phases.filter(
    (phase) => !isReplan || (phase.finished && phase.tasks.some((id) => isRetainedOnReplan(getTask(state, id)))),
  );
  return {
    repos: Object.keys(state.repos),
    roles: listEnabledRoles(state.policy.roles),
    done: new Map(done.map(({ id, title }) => [id, title])),
    usedPhaseIds: new Set(retainedPhases.map(({ id }) => id)),
    unfinishedIds: new Set((isReplan ? listUnfinishedTasks(state) : []).map(({ id }) => id)),
    mayBeEmpty: isReplan && done.length > 0,
  };
}

/** Returns an error for each task id in `plan` that belongs to an existing task that `plan` may not replace. */
export function validateNewTaskIds(state: RunState, plan: Plan, unfinishedIds: Set<string>): string[] {
  const liveTasks = Object.values(state.tasks).filter(({ id, next }) => next !== 'cancelled' && !unfinishedIds.has(id));
  const usedIds = new Set(liveTasks.map(({ id }) => normalizeId(id)));
  const ids = plan.phases.flatMap((phase) => phase.tasks).map(({ id }) => id);
  return ids
    .filter((id) => usedIds.has(normalizeId(id)))
    .map((id) => `The id ${id} is in use already. Choose another.`);
}
