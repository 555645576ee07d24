// The reading that the formats with one box for each task share.

import { createLineError } from '../../../../lib/errors.ts';
import { joinBlocks } from '../../../../lib/markdown.ts';
import type { ImportedTask, TaskListFile } from './importer.ts';
import { type Checkbox, formatCheckbox, formatHeading, type Section } from './outline.ts';

export interface CheckboxTask extends ImportedTask {
  checkbox: Checkbox;
  section: Section;
}

interface CheckboxSyntax {
  /** Matches the id at the start of a box's text, and captures it. */
  idPattern: RegExp;
  /** The marks besides a space that mean open. */
  openMarks?: string[];
  /** Whether a top-level box without an id is a task too. */
  isIdOptional?: boolean;
}

/** A heading or caption of boxes that describe the result, and are not work. */
const CRITERIA_LABEL =
  /accept|check|complet|criteri|done|gate|metric|note|question|review|status|success|valid|verif|验收|检查|完成/i;

/** Whether most top-level boxes have an id, in the sections where any has one. */
export function hasTaskIds({ sections }: TaskListFile, idPattern: RegExp): boolean {
  const hasId = ({ text }: Checkbox) => idPattern.test(text);
  const checkboxes = sections
    .map((section) => section.checkboxes.filter(({ parent }) => !parent))
    .filter((topLevel) => topLevel.some(hasId))
    .flat();
  return checkboxes.filter(hasId).length * 2 > checkboxes.length;
}

/** Returns the tasks in file order, with no dependencies. The boxes without an id inside a task are its criteria. */
export function readCheckboxTasks(file: TaskListFile, { idPattern, openMarks = [], isIdOptional }: CheckboxSyntax) {
  const hasNoId = ({ text }: Checkbox) => !idPattern.test(text);
  const containsTask = (checkbox: Checkbox): boolean => !hasNoId(checkbox) || checkbox.children.some(containsTask);
  const tasks: CheckboxTask[] = [];
  const briefBlocks: string[] = [];
  const contextBoxes: Checkbox[] = [];
  let phase: ImportedTask['phase'];

  for (const section of file.sections) {
    const prose = section.prose.join('\n').trim();
    if (section.depth <= 2) phase = { title: section.title, goal: joinBlocks(section.title, prose) };
    const otherBoxes = section.checkboxes.filter((box) => !isIdOptional && !box.parent && !containsTask(box));
    contextBoxes.push(...filterContextBoxes(file, section, otherBoxes));
    const body = joinBlocks(prose, otherBoxes.map((box) => formatCheckbox(box)).join('\n'));
    if (body || section.depth === 1) briefBlocks.push(formatHeading(section), body);

    for (const checkbox of section.checkboxes) {
      const { text, mark, line, parent, children } = checkbox;
      if (hasNoId(checkbox) && !(isIdOptional && !parent && !containsTask(checkbox))) continue;
      if (!['', 'x', ...openMarks].includes(mark))
        throw createLineError(file.name, line, `[${mark}] could be open or done; write [ ] or [x]`);
      const criteria = children.filter(hasNoId);
      const title = stripEmphasis(text.replace(idPattern, ''));
      const details = formatCheckbox(checkbox, hasNoId).split('\n').slice(1);
      tasks.push({
        id: idPattern.exec(text)?.[1] ?? `T${String(tasks.length + 1).padStart(3, '0')}`,
        title,
        goal: [title, ...details].join('\n'),
        acceptance: criteria.filter((box) => box.mark !== 'x').map((box) => box.text),
        dependencies: [],
        status: mark === 'x' ? 'finished' : 'open',
        phase,
        line,
        checkbox,
        section,
      });
    }
  }
  return { tasks, brief: joinBlocks(...briefBlocks), notices: describeContextBoxes(contextBoxes) };
}

/** Returns the open boxes of `checkboxes`, which are not tasks. Throws if one may have been intended as a task. */
export function filterContextBoxes(file: TaskListFile, section: Section, checkboxes: Checkbox[]): Checkbox[] {
  const openBoxes = checkboxes.filter(({ mark }) => mark === '');
  if (openBoxes.length === 0) return [];
  const skipped = new Set(checkboxes);
  const taskCaptions = new Set(
    section.checkboxes.filter((box) => !box.parent && !skipped.has(box)).map(({ caption }) => caption),
  );
  const parentSection = file.sections.findLast(({ line, depth }) => line < section.line && depth < section.depth);
  const headings = taskCaptions.size > 0 ? '' : `${section.title} ${section.depth > 2 ? parentSection?.title : ''}`;
  const ambiguousBox = openBoxes.find(
    ({ caption }) => taskCaptions.has(caption) || !CRITERIA_LABEL.test(`${headings} ${caption}`),
  );
  if (!ambiguousBox) return openBoxes;
  const fixHint = 'give it an id like the other tasks, indent it under its task, or remove its box';
  throw createLineError(file.name, ambiguousBox.line, `this open box could be a task or a criterion; ${fixHint}`);
}

export function describeContextBoxes([first, ...others]: Checkbox[]): string[] {
  if (!first) return [];
  return [`Open boxes without a task id are context, not tasks: ${others.length + 1}, from line ${first.line}.`];
}

/** Removes the asterisks around a bold title, or those left by a bold id. */
const stripEmphasis = (title: string): string =>
  title.split('**').length % 2 === 0 ? title.replace('**', '').trim() : title.replace(/^\*\*([^*]+)\*\*$/, '$1');
