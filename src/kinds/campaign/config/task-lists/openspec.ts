import { resolve } from 'node:path';
import { hasTaskIds, readCheckboxTasks } from './checkbox-tasks.ts';
import { chainTasks, type TaskListImporter } from './importer.ts';
import { isKiroFile } from './kiro.ts';
import type { Section } from './outline.ts';
import { flattenSubtasks, NUMBERED_ID } from './subtasks.ts';

const CHANGE_TASKS_PATH = /\/openspec\/changes\/(archive\/)?[^/]+\/tasks\.md$/;

export const openSpecImporter: TaskListImporter = {
  format: 'OpenSpec',
  matches(file) {
    if (isKiroFile(file)) return false;
    const isChangeFile = CHANGE_TASKS_PATH.test(resolve(file.name));
    return isChangeFile || (file.sections.some(isGroup) && hasTaskIds(file, NUMBERED_ID));
  },
  read(file) {
    // OpenSpec counts every box as a task.
    const { tasks, brief } = readCheckboxTasks(file, { idPattern: NUMBERED_ID, isIdOptional: true });
    return { tasks: chainTasks(flattenSubtasks(tasks)), brief, orderRule: 'one at a time, in file order' };
  },
};

/** Whether the number of the heading is the first number of a task below it. */
function isGroup({ title, checkboxes }: Section): boolean {
  const number = /^\D{0,12}(\d+)/.exec(title)?.[1];
  return checkboxes.some(({ text }) => NUMBERED_ID.exec(text)?.[1]?.startsWith(`${number}.`));
}
