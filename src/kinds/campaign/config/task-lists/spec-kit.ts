import { type CheckboxTask, hasTaskIds, readCheckboxTasks } from './checkbox-tasks.ts';
import { chainGroups, type TaskListImporter } from './importer.ts';

const TASK_ID = /^[*`[]*(T\d{3,}(?:[a-z]\d*|\.\d+|-[a-z]+)?)(?:\*\*|[`\]])?[:.]?(?:\*\*)?(?:\s+(?:[-–—]\s+)?|$)/;
/** The tags before a title, such as `[P] [US1]`. */
const TAGS = /^(?:[*`]*\[[\w, -]+\](?!\()[*`]*\s*)+/;
const DEPENDENCY_CLAUSE =
  /(?:[(;,—] *|^[ \t*-]*)(?:depends on|dependencies)[*: ]+((?:T\d+[a-z]?|and|to|through|[ ,&–-])+)/gim;
/** A title becomes a commit's subject, which must not name task ids. */
const FINAL_DEPENDENCY_CLAUSE = /(?<=\S) \(depends on T\d[^()]*\)$/i;
const ID_OR_RANGE = /\b(T\d{3,}[a-z]?)(?:\s*(?:[-–]|to|through)\s*(T\d{3,}[a-z]?))?/g;

export const specKitImporter: TaskListImporter = {
  format: 'Spec Kit',
  matches: (file) => hasTaskIds(file, TASK_ID),
  read(file) {
    const { tasks, brief, notices } = readCheckboxTasks(file, { idPattern: TASK_ID });
    const ids = tasks.map(({ id }) => id);
    const groups: CheckboxTask[][] = [];
    let parallelGroup: CheckboxTask[] | undefined;
    for (const task of tasks) {
      const isParallel = /\[P\]/i.test(TAGS.exec(task.title)?.[0] ?? '');
      task.title = task.title.replace(TAGS, '').replace(FINAL_DEPENDENCY_CLAUSE, '');
      task.dependencies = parseDependencies(task.goal, ids).filter((id) => id !== task.id);
      // A heading ends a group: the tests of a story precede its implementation, although both are marked [P].
      const group = isParallel && parallelGroup?.[0]?.section === task.section ? parallelGroup : [];
      if (group.length === 0) groups.push(group);
      group.push(task);
      parallelGroup = isParallel ? group : undefined;
    }
    return { tasks: chainGroups(groups), brief, notices, orderRule: 'in file order; adjacent [P] tasks side by side' };
  },
};

function parseDependencies(text: string, ids: string[]): string[] {
  const clauses = [...text.matchAll(DEPENDENCY_CLAUSE)].map(([, clause]) => clause).join('\n');
  return [...clauses.matchAll(ID_OR_RANGE)].flatMap(([, first = '', last]) =>
    last ? [first, ...ids.slice(ids.indexOf(first), ids.indexOf(last) + 1), last] : first,
  );
}
