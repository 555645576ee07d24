import type { Control } from '../engine/controls.ts';
import { type Adoption, formatCommentLocation } from '../engine/feedback.ts';
import type { PlanTask } from '../engine/plan.ts';
import { findTask } from '../engine/selectors.ts';
import type { RunState } from '../engine/state.ts';
import type { Task } from '../engine/task.ts';

/** The plan fields of `task`, which the `followup` or `revert` control `request` added. */
export function describeRequestedTask(
  state: RunState,
  task: Task,
  { message = '', feedback }: Control,
): Pick<PlanTask, 'goal' | 'acceptance' | 'depends_on'> {
  const reverted = findTask(state, task.reverts);
  if (reverted) {
    const goal =
      `Undo task ${reverted.id} (${reverted.title}), which landed as commit ${reverted.commit}. ` +
      'Keep the work of the other tasks, and adapt what relied on the reverted change.';
    return {
      goal: [goal, message].filter(Boolean).join('\n\n'),
      acceptance: [`The change of ${reverted.id} is absent from the result`, 'The remaining work still works'],
      depends_on: [],
    };
  }
  const commentCriteria = (feedback?.comments ?? []).map(
    (comment, index) =>
      `Comment ${index + 1} (${formatCommentLocation(comment)}) is fixed, or declined for a valid reason`,
  );
  return {
    goal: message,
    acceptance: ['The requested change is made', ...commentCriteria, "The rest of the run's result still works"],
    depends_on: task.needs,
  };
}

/** The plan fields of the task that merges `adoption`. */
export const describeAdoptionTask = (
  { head, removedTasks }: Adoption,
  supersededIds: string[] = [],
): Pick<PlanTask, 'goal' | 'acceptance' | 'supersedes'> => ({
  goal:
    `A person changed the run's result branch, up to commit ${head}. Combine their changes with the run's work. ` +
    'Their changes are deliberate: keep them, and do not restore what they removed.',
  acceptance: ["The person's changes work as they meant", "The rest of the run's result still works"],
  supersedes: [...removedTasks, ...supersededIds],
});
