import { findCurrentPhase, getRepo } from '../selectors.ts';
import type { Phase, RunState } from '../state.ts';
import type { Task } from '../task.ts';
import { createTask } from './task.ts';

/** Queues a task that merges `head` into the result, and returns its id. */
export function addMergeTask(
  state: RunState,
  repo: string,
  head: string,
  fields: Pick<Task, 'title'> & Partial<Task>,
): string {
  const phase = (findCurrentPhase(state) ?? state.phases.at(-1)) as Phase;
  const baseTaskCount = Object.values(state.tasks).filter((task) => task.kind === 'base').length;
  // No planned task's id starts with an underscore.
  const id = `_${fields.adoption ? 'branch' : 'base'}-${(state.compacted?.merges ?? 0) + baseTaskCount + 1}`;
  state.tasks[id] = createTask({
    id,
    phase: phase.id,
    repo,
    kind: 'base',
    base: getRepo(state, repo).base,
    needs: [],
    scopes: [],
    hasOwnChecks: false,
    next: 'merge',
    commit: head,
    merges: head,
    ...fields,
  });
  phase.tasks.push(id);
  state.active.push(id);
  return id;
}
