import { joinBlocks } from '../../../../lib/markdown.ts';
import type { CheckboxTask } from './checkbox-tasks.ts';

/** `2.`, `2.1` or `2.1a`, perhaps in bold. A number without a dot is ordinary text. */
export const NUMBERED_ID = /^\**(\d+(?:\.\d+)+[a-z]?|\d+(?=\.))[.:]?(?:\*\*)?(?:\s+|$)/;

/**
 * Replaces each task that has required subtasks with those subtasks, which inherit its text. Subtasks are found by
 * number, because they are often not indented.
 */
export function flattenSubtasks(tasks: CheckboxTask[]): CheckboxTask[] {
  const byNumber = new Map<string, CheckboxTask>();
  const parents = new Map<CheckboxTask, CheckboxTask>();
  const lastRequiredSubtasks = new Map<CheckboxTask, CheckboxTask>();
  for (const task of tasks) {
    const parent = byNumber.get(task.id.replace(/\.?[^.]+$/, ''));
    byNumber.set(task.id.replace(/\.0$/, ''), task);
    if (!parent) continue;
    parents.set(task, parent);
    if (task.checkbox.isOptional && parent.status === 'finished') task.status = 'finished';
    if (task.checkbox.isOptional) continue;
    if (task.status === 'open' || !lastRequiredSubtasks.has(parent)) lastRequiredSubtasks.set(parent, task);
  }
  for (const [task, parent] of parents) {
    const isLast = parent.status === 'open' && lastRequiredSubtasks.get(parent) === task;
    const relation = isLast ? `This is the last part of ${parent.id}, and completes it` : 'This is part of';
    task.goal = joinBlocks(task.goal, `${relation}: ${parent.goal}`);
    if (isLast) task.acceptance.push(...parent.acceptance);
  }
  return tasks.filter((task) => !lastRequiredSubtasks.has(task));
}
