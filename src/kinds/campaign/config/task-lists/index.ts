import { basename } from 'node:path';
import { createLineError, InputError } from '../../../../lib/errors.ts';
import { joinBlocks } from '../../../../lib/markdown.ts';
import { formatValidationIssue, type ValidationIssue } from '../../../../lib/schema-fields.ts';
import { formatTruncatedList, pluralize } from '../../../../lib/text.ts';
import { extractTitle, type UnvalidatedPlan } from '../plans/unvalidated-plan.ts';
import { beadsImporter } from './beads.ts';
import type { ImportedTask, TaskListFile, TaskListImporter } from './importer.ts';
import { kiroImporter } from './kiro.ts';
import { openSpecImporter } from './openspec.ts';
import { ralphJsonImporter } from './ralph-json.ts';
import { ralphMarkdownImporter } from './ralph-markdown.ts';
import { ralphyImporter } from './ralphy.ts';
import { specKitImporter } from './spec-kit.ts';
import { attachSpecificationFiles } from './specification-files.ts';
import { taskMasterImporter } from './task-master.ts';

const IMPORTERS: TaskListImporter[] = [
  specKitImporter,
  kiroImporter,
  openSpecImporter,
  ralphMarkdownImporter,
  ralphJsonImporter,
  taskMasterImporter,
  beadsImporter,
  ralphyImporter,
];

/** Returns undefined if `file` is not another tool's task list. */
export function importTaskList(file: TaskListFile): UnvalidatedPlan | undefined {
  const [importer, other] = IMPORTERS.filter((candidate) => candidate.matches(file));
  if (!importer) return undefined;
  const { format } = importer;
  if (other) throw new InputError(`${file.name}: could be ${format} or ${other.format}; write all tasks in one format`);
  const syntaxError = file.sections.find((section) => section.syntaxError)?.syntaxError;
  if (syntaxError) throw createLineError(file.name, syntaxError.line, syntaxError.message);

  const { tasks, brief, orderRule, notices = [] } = importer.read(file);
  propagateDeferral(tasks);
  notices.push(...describeSkippedTasks(tasks));
  const phases = groupByPhase(tasks.filter(({ status }) => status === 'open'));
  if (phases.length === 0)
    throw new InputError([`${file.name}: this ${format} list has no open task.`, ...notices].join(' '));

  const formatError = ({ path, message }: ValidationIssue) => {
    const task = phases[Number(path[1])]?.[Number(path[3])];
    const location = task?.line ? `${file.name}:${task.line}` : file.name;
    return `${location}: ${formatValidationIssue({ path: task ? path.slice(4) : path, message })}`;
  };
  const hasTitle = file.sections.length > 0 ? brief?.startsWith('# ') : brief;
  const plan: UnvalidatedPlan = {
    createDraft: () => createDraft(phases, tasks),
    brief: joinBlocks(!hasTitle && `Work through ${basename(file.name)}`, brief),
    origin: { format, orderRule, notices },
    createError: (errors) => new InputError(errors.map(formatError).join('\n')),
  };
  return attachSpecificationFiles(plan, file.name);
}

function createDraft(phases: ImportedTask[][], allTasks: ImportedTask[]) {
  const finishedIds = new Set(allTasks.map(({ id }) => id));
  for (const { id } of phases.flat()) finishedIds.delete(id);
  return {
    phases: phases.map((tasks) => ({
      title: extractTitle(tasks[0]?.phase?.title ?? 'Tasks'),
      goal: tasks[0]?.phase?.goal,
      tasks: tasks.map(({ id, title, goal, acceptance, files, dependencies }) => ({
        id,
        title: extractTitle(title),
        goal: goal || title,
        acceptance,
        files,
        depends_on: dependencies.filter((dependency) => !finishedIds.has(dependency)),
      })),
    })),
  };
}

/** Defers each open task that depends on a deferred one, directly or not. */
function propagateDeferral(tasks: ImportedTask[]): void {
  const deferredTasks = tasks.filter(({ status }) => status === 'deferred');
  for (const { id } of deferredTasks) {
    for (const task of tasks.filter(({ status, dependencies }) => status === 'open' && dependencies.includes(id))) {
      task.status = 'deferred';
      deferredTasks.push(task);
    }
  }
}

function describeSkippedTasks(tasks: ImportedTask[]): string[] {
  const finishedCount = tasks.filter(({ status }) => status === 'finished').length;
  const deferredIds = formatTruncatedList(
    tasks.filter(({ status }) => status === 'deferred'),
    10,
    ({ id }) => id,
    (count) => `and ${count} more`,
  );
  return [
    ...(finishedCount > 0 ? [`Skipped ${pluralize(finishedCount, 'finished task')}.`] : []),
    ...(deferredIds.length > 0 ? [`Skipped as deferred, or after a deferred task: ${deferredIds.join(', ')}.`] : []),
  ];
}

function groupByPhase(tasks: ImportedTask[]): ImportedTask[][] {
  const phases = new Map<ImportedTask['phase'], ImportedTask[]>(tasks.map(({ phase }) => [phase, []]));
  for (const task of tasks) phases.get(task.phase)?.push(task);
  return [...phases.values()];
}
