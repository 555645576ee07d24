import { hasTaskIds, readCheckboxTasks } from './checkbox-tasks.ts';
import { chainTasks, type TaskListFile, type TaskListImporter } from './importer.ts';
import { parseOutline } from './outline.ts';
import { readSpecificationFiles } from './specification-files.ts';
import { flattenSubtasks, NUMBERED_ID } from './subtasks.ts';

/** `_Requirements: 1.2, 1.3_` in any language, or `**Validates: Requirements 1.2**`. */
const REQUIREMENT_REFERENCE = /(?:\b_[^\n_:：]{1,30}[:：]|Requirements:?\**)\s*(\d+\.\d+(?:[,、，\s]+\d+\.\d+)*)/g;

export const kiroImporter: TaskListImporter = {
  format: 'Kiro',
  matches: isKiroFile,
  read(file) {
    // Kiro writes [-] for a task in progress, and [~] for a queued one.
    const { tasks, brief, notices } = readCheckboxTasks(file, { idPattern: NUMBERED_ID, openMarks: ['-', '~'] });
    const requirements = readRequirements(file.name);
    for (const task of tasks) {
      task.phase = undefined;
      if (task.checkbox.isOptional) task.title += ' (optional)';
      const references = [...task.goal.matchAll(REQUIREMENT_REFERENCE)].flatMap(([, ids = '']) => ids.split(/[^\d.]+/));
      for (const id of new Set(references)) {
        // Several tasks usually share one requirement.
        if (requirements.has(id)) task.acceptance.push(`Does its part of requirement ${id}: ${requirements.get(id)}`);
      }
    }
    const leafTasks = flattenSubtasks(tasks);
    const optionalCount = leafTasks.filter(({ status, checkbox }) => status === 'open' && checkbox.isOptional).length;
    if (optionalCount > 0) notices.push(`Optional tasks run too: ${optionalCount}. Tick one to leave it out.`);
    return { tasks: chainTasks(leafTasks), brief, notices, orderRule: 'one at a time, in file order' };
  },
};

export function isKiroFile(file: TaskListFile): boolean {
  const hasKiroMarker = file.sections
    .flatMap(({ checkboxes }) => checkboxes)
    .some(
      ({ text, isOptional, details, parent }) =>
        isOptional || (!parent && /^\**\d+\.\**\s/.test(text)) || details.join().includes('_Requirements:'),
    );
  return hasKiroMarker && hasTaskIds(file, NUMBERED_ID);
}

/** Maps `N.M` to item M of the numbered list under the heading of requirement N. */
function readRequirements(taskFile: string): Map<string, string> {
  const text = readSpecificationFiles(taskFile).find(({ name }) => /^requirements\.md$/i.test(name))?.text ?? '';
  const requirements = new Map<string, string>();
  let requirement: { number?: string; depth: number } = { depth: 0 };
  for (const { title, depth, lines } of parseOutline(text)) {
    if (!requirement.number || depth <= requirement.depth) requirement = { number: /\d+/.exec(title)?.[0], depth };
    for (const [, index, criterion = ''] of lines.join('\n').matchAll(/^(\d+)\. +(.+(?:\n +\S.*)*)/gm))
      requirements.set(`${requirement.number}.${index}`, criterion);
  }
  return requirements;
}
