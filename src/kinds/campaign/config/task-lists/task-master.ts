import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type * as z from 'zod';
import { readSource } from '../../../../config/text-file.ts';
import { parseAs, validateAs } from '../../../../config/yaml.ts';
import { InputError } from '../../../../lib/errors.ts';
import { formatBulletList, joinBlocks } from '../../../../lib/markdown.ts';
import {
  createEnumSchema,
  createListSchema,
  createObjectSchema,
  createRecordSchema,
  isMap,
  nonEmptyStringSchema,
  quoteValue,
  stringListSchema,
} from '../../../../lib/schema-fields.ts';
import { listForeignTaskKeys, optionalTextSchema, prefixLabel } from './fields.ts';
import type { ImportedTask, TaskListFile, TaskListImporter } from './importer.ts';

const STATUSES = {
  pending: 'open',
  todo: 'open',
  'in-progress': 'open',
  in_progress: 'open',
  review: 'open',
  blocked: 'open',
  done: 'finished',
  completed: 'finished',
  cancelled: 'finished',
  deferred: 'deferred',
} as const;
const PRIORITIES = ['critical', 'high', 'medium', 'low'];

const subtaskShape = {
  id: nonEmptyStringSchema,
  title: nonEmptyStringSchema,
  description: optionalTextSchema,
  details: optionalTextSchema,
  testStrategy: stringListSchema.default([]),
  dependencies: stringListSchema.default([]),
  status: createEnumSchema(Object.keys(STATUSES) as (keyof typeof STATUSES)[]).default('pending'),
};
const Subtask = createObjectSchema(subtaskShape, 'ignore');
const Task = createObjectSchema(
  { ...subtaskShape, priority: optionalTextSchema, subtasks: createListSchema(Subtask).default([]) },
  'ignore',
);
type Task = z.infer<typeof Task>;
const Tag = createObjectSchema({ tasks: createListSchema(Task) }, 'ignore');
const State = createObjectSchema({ currentTag: optionalTextSchema }, 'ignore');

export const taskMasterImporter: TaskListImporter = {
  format: 'Task Master',
  matches: ({ data }) => hasTasks(data) || (isMap(data) && Object.values(data).some(hasTasks)),
  read(file) {
    const { tasks, notices } = hasTasks(file.data)
      ? { tasks: validateAs(Tag, file.data, file).tasks, notices: [] }
      : selectTag(file);
    const finishedSubtaskIds = new Set(
      tasks.flatMap(({ id, subtasks }) =>
        subtasks.filter(({ status }) => STATUSES[status] === 'finished').map((subtask) => `${id}.${subtask.id}`),
      ),
    );
    const getRank = ({ priority }: Task) => PRIORITIES.indexOf(PRIORITIES.includes(priority) ? priority : 'medium');
    return {
      tasks: tasks.toSorted((a, b) => getRank(a) - getRank(b)).map((task) => convertTask(task, finishedSubtaskIds)),
      notices,
      orderRule: 'by dependencies; independent tasks side by side',
    };
  },
};

function hasTasks(value: unknown): boolean {
  const keys = listForeignTaskKeys(value);
  const hasOwnKey = keys.includes('testStrategy') || keys.includes('subtasks');
  return hasOwnKey || (keys.includes('status') && keys.includes('dependencies'));
}

/** Selects Task Master's current tag, or else the only one with open tasks. */
function selectTag(file: TaskListFile) {
  const tags = Object.fromEntries(Object.entries(file.data ?? {}).filter(([, tag]) => isMap(tag) && 'tasks' in tag));
  const stateFile = resolve(file.name, '../../state.json');
  const currentTag = existsSync(stateFile) ? parseAs(State, readSource(stateFile, 1)).currentTag : '';
  const selected = Object.hasOwn(tags, currentTag) ? { [currentTag]: tags[currentTag] } : tags;
  const candidates = Object.entries(validateAs(createRecordSchema(Tag), selected, file));
  const openTags = candidates.filter(([, { tasks }]) => tasks.some(({ status }) => STATUSES[status] === 'open'));
  if (openTags.length > 1) {
    const names = openTags.map(([name]) => quoteValue(name)).join(', ');
    const fixHint = `select one with "task-master use-tag", which sets currentTag in ${stateFile}`;
    throw new InputError(`${file.name}: the tags ${names} all have open tasks; ${fixHint}`);
  }
  const [name = '', tag] = openTags[0] ?? candidates[0] ?? [];
  return { tasks: tag?.tasks ?? [], notices: [`The tag is ${quoteValue(name)}.`] };
}

/** A task includes its subtasks, so a dependency on an unfinished subtask `N.M` becomes one on task N. */
function convertTask(task: Task, finishedSubtaskIds: Set<string>): ImportedTask {
  const openSubtasks = task.subtasks.filter(({ status }) => STATUSES[status] === 'open');
  // A subtask's dependency without a dot names a sibling.
  const subtaskDependencies = openSubtasks.flatMap(({ dependencies }) => dependencies.filter((id) => id.includes('.')));
  const subtaskList = formatBulletList(
    task.subtasks.map(({ id, title, status, description, details, dependencies }) => {
      if (STATUSES[status] !== 'open') return `${task.id}.${id} ${title} (${status}: not part of this task)`;
      return joinBlocks(
        `${task.id}.${id} ${title}`,
        description,
        details,
        prefixLabel('After', dependencies.join(', ')),
      );
    }),
  );
  return {
    id: task.id,
    title: task.title,
    goal: joinBlocks(task.description, task.details, subtaskList && `Subtasks:\n${subtaskList}`),
    acceptance: [task, ...openSubtasks].flatMap(({ testStrategy }) => testStrategy),
    dependencies: [...task.dependencies, ...subtaskDependencies]
      .filter((id) => !finishedSubtaskIds.has(id) && !id.startsWith(`${task.id}.`))
      .map((id) => id.replace(/\..*/, '')),
    status: STATUSES[task.status],
  };
}
