import { validateAs } from '../../../../config/yaml.ts';
import { joinBlocks } from '../../../../lib/markdown.ts';
import {
  createListSchema,
  createObjectSchema,
  idSchema,
  isMap,
  nonEmptyStringSchema,
  stringListSchema,
} from '../../../../lib/schema-fields.ts';
import { flagSchema, optionalTextSchema, prefixLabel, rankSchema } from './fields.ts';
import { chainTasks, type ImportedTask, type TaskListImporter } from './importer.ts';

const Story = createObjectSchema(
  {
    id: idSchema,
    title: nonEmptyStringSchema,
    description: optionalTextSchema,
    acceptanceCriteria: stringListSchema.default([]),
    priority: rankSchema.default(Number.MAX_SAFE_INTEGER),
    passes: flagSchema,
    notes: stringListSchema.default([]),
    dependsOn: stringListSchema.optional(),
  },
  'ignore',
);

const Prd = createObjectSchema(
  {
    project: optionalTextSchema,
    name: optionalTextSchema,
    description: optionalTextSchema,
    userStories: createListSchema(Story).optional(),
    stories: createListSchema(Story).default([]),
  },
  'ignore',
);

export const ralphJsonImporter: TaskListImporter = {
  format: 'Ralph prd.json',
  matches: ({ data }) => isMap(data) && ('userStories' in data || 'stories' in data),
  read(file) {
    const { project, name, description, stories, userStories = stories } = validateAs(Prd, file.data, file);
    const tasks = userStories
      .toSorted((a, b) => a.priority - b.priority)
      .map(
        (story): ImportedTask => ({
          id: story.id,
          title: story.title,
          goal: joinBlocks(story.description, prefixLabel('Notes', story.notes.join('\n'))),
          acceptance: story.acceptanceCriteria,
          dependencies: story.dependsOn ?? [],
          status: story.passes ? 'finished' : 'open',
        }),
      );
    const brief = joinBlocks(project || name, description);
    return userStories.some(({ dependsOn }) => dependsOn)
      ? { tasks, brief, orderRule: 'by dependsOn; independent stories side by side' }
      : { tasks: chainTasks(tasks), brief, orderRule: 'one story at a time, by priority' };
  },
};
