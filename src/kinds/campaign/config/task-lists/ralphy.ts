import { createValidationError, validateAs } from '../../../../config/yaml.ts';
import { joinBlocks } from '../../../../lib/markdown.ts';
import {
  createListSchema,
  createObjectSchema,
  idSchema,
  nonEmptyStringSchema,
  stringListSchema,
} from '../../../../lib/schema-fields.ts';
import { flagSchema, listForeignTaskKeys, optionalTextSchema, rankSchema } from './fields.ts';
import { chainGroups, type ImportedTask, type TaskListImporter } from './importer.ts';

/** Refuses unknown keys, because one may be a misspelt `completed` or a dependency. */
const Task = createObjectSchema({
  id: idSchema.optional(),
  title: nonEmptyStringSchema,
  description: optionalTextSchema,
  details: optionalTextSchema,
  files: stringListSchema.default([]),
  completed: flagSchema,
  parallel_group: rankSchema.default(0),
});

const TaskFile = createObjectSchema({ tasks: createListSchema(Task) }, 'ignore');

export const ralphyImporter: TaskListImporter = {
  format: 'ralphy',
  matches({ data }) {
    const keys = listForeignTaskKeys(data);
    const hasOnlyText = keys.includes('title') && keys.every((key) => key === 'title' || key === 'description');
    return keys.includes('completed') || keys.includes('parallel_group') || hasOnlyText;
  },
  read(file) {
    // The key is the group's number. A task without a group follows the groups above it, and has its own key.
    const groups = new Map<number, ImportedTask[]>();
    const { tasks } = validateAs(TaskFile, file.data, file);
    let [highestGroup, closedGroup] = [0, 0];
    for (const [index, task] of tasks.entries()) {
      const { completed, parallel_group: group } = task;
      if (!completed && group > 0 && group <= closedGroup) {
        const message = `group ${group} could run before or after the task above that has no group; give that task one`;
        throw createValidationError(file, [{ path: ['tasks', index, 'parallel_group'], message }]);
      }
      if (!completed) highestGroup = Math.max(highestGroup, group);
      if (!completed && !group) closedGroup = highestGroup;
      const key = group || highestGroup + (index + 1) / (tasks.length + 1);
      const members = groups.get(key) ?? [];
      groups.set(key, members);
      members.push({
        id: task.id ?? `T${String(index + 1).padStart(3, '0')}`,
        title: task.title,
        goal: joinBlocks(task.title, task.description, task.details),
        acceptance: [],
        files: task.files,
        dependencies: [],
        status: completed ? 'finished' : 'open',
      });
    }
    return {
      tasks: chainGroups([...groups].sort(([a], [b]) => a - b).map(([, members]) => members)),
      orderRule: 'by rising parallel_group; tasks without a group one at a time',
    };
  },
};
