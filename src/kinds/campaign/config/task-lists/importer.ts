import type { Source } from '../../../../config/yaml.ts';
import type { Section } from './outline.ts';

/** Reads another tool's task list. `index.ts` registers each importer. */
export interface TaskListImporter {
  format: string;
  /** Whether `file` has the markers of this format. It must not match a plain checklist or a valid plan. */
  matches(file: TaskListFile): boolean;
  read(file: TaskListFile): TaskList;
}

export interface TaskListFile extends Source {
  /** The outline of a Markdown file. Empty for any other file. */
  sections: Section[];
  /** The value of a YAML or JSON file. */
  data?: unknown;
  isJsonLines?: boolean;
}

export interface TaskList {
  /** Includes finished tasks, so that dependencies on them resolve. */
  tasks: ImportedTask[];
  /** The rule by which the tasks were ordered, for the user. */
  orderRule: string;
  /** The text that belongs to no task. */
  brief?: string;
  /** Other decisions of the importer, for the user. */
  notices?: string[];
}

export interface ImportedTask {
  id: string;
  title: string;
  goal: string;
  acceptance: string[];
  files?: string[];
  dependencies: string[];
  /** A deferred task is left out, with the tasks that depend on it. */
  status: 'open' | 'finished' | 'deferred';
  /** Consecutive tasks with the same object form a phase. */
  phase?: { title: string; goal: string };
  line?: number;
}

/** Makes each group's open tasks depend on those of the last earlier group that has any. Returns all the tasks. */
export function chainGroups(groups: ImportedTask[][]): ImportedTask[] {
  let previousIds: string[] = [];
  for (const group of groups) {
    const openTasks = group.filter(({ status }) => status === 'open');
    for (const task of openTasks) task.dependencies = [...previousIds, ...task.dependencies];
    if (openTasks.length > 0) previousIds = openTasks.map(({ id }) => id);
  }
  return groups.flat();
}

export const chainTasks = (tasks: ImportedTask[]): ImportedTask[] => chainGroups(tasks.map((task) => [task]));
