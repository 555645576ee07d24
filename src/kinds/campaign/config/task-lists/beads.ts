import type * as z from 'zod';
import { parseJsonLines } from '../../../../config/json-lines.ts';
import { createLineError } from '../../../../lib/errors.ts';
import { listReachable } from '../../../../lib/graph.ts';
import { joinBlocks } from '../../../../lib/markdown.ts';
import {
  createEnumSchema,
  createListSchema,
  createObjectSchema,
  formatValidationIssue,
  listValidationIssues,
  nonEmptyStringSchema,
  quoteValue,
  stringListSchema,
} from '../../../../lib/schema-fields.ts';
import { flagSchema, optionalTextSchema, prefixLabel, rankSchema } from './fields.ts';
import type { ImportedTask, TaskListFile, TaskListImporter } from './importer.ts';

const STATUSES = {
  open: 'open',
  in_progress: 'open',
  blocked: 'open',
  hooked: 'open',
  closed: 'finished',
  tombstone: 'finished',
  deferred: 'deferred',
  pinned: 'deferred',
} as const;
const GROUP_TYPES = ['epic', 'molecule'];
/** Beads also stores the messages and the state of agents as issues. */
const NON_WORK_TYPES = ['message', 'event', 'agent', 'role', 'gate', 'convoy'];
const BLOCKING_TYPES = ['blocks', 'waits-for'];

const Dependency = createObjectSchema({ depends_on_id: nonEmptyStringSchema, type: nonEmptyStringSchema }, 'ignore');
const IssueFields = createObjectSchema(
  {
    id: nonEmptyStringSchema,
    title: nonEmptyStringSchema,
    description: optionalTextSchema,
    design: optionalTextSchema,
    notes: optionalTextSchema,
    acceptance_criteria: stringListSchema.default([]),
    status: createEnumSchema(Object.keys(STATUSES) as (keyof typeof STATUSES)[]).default('open'),
    priority: rankSchema.default(0),
    issue_type: optionalTextSchema,
    is_template: flagSchema,
    dependencies: createListSchema(Dependency).default([]),
  },
  'ignore',
);
type Issue = z.infer<typeof IssueFields> & { line: number; children: Issue[]; parents: Issue[] };

export const beadsImporter: TaskListImporter = {
  format: 'Beads',
  matches: ({ isJsonLines = false }) => isJsonLines,
  read(file) {
    const issues = readIssues(file);
    const sortedIssues = [...issues.values()].sort((a, b) => a.priority - b.priority);
    const emptyEpics = sortedIssues.filter((issue) => isGroup(issue) && isOpen(issue) && issue.children.length === 0);
    const emptyEpicIds = emptyEpics.map(({ id }) => id).join(', ');
    return {
      tasks: sortedIssues.filter((issue) => !isGroup(issue)).map((issue) => convertIssue(issue, issues)),
      notices: emptyEpicIds ? [`Epics are not tasks, and these have no children: ${emptyEpicIds}.`] : [],
      orderRule: 'by "blocks" dependencies; independent issues side by side',
    };
  },
};

function readIssues(file: TaskListFile): Map<string, Issue> {
  const issues = new Map<string, Issue>();
  for (const { line, value } of parseJsonLines(file, '{"id": "bd-1", "title": "Add the cache", "status": "open"}')) {
    if (value._type && value._type !== 'issue') continue;
    const { data, error } = IssueFields.safeParse(value);
    if (!data)
      throw createLineError(file.name, line, listValidationIssues(error).map(formatValidationIssue).join('; '));
    const previous = issues.get(data.id);
    if (previous)
      throw createLineError(file.name, line, `${quoteValue(data.id)} is also on line ${previous.line}; keep one`);
    const issue = { ...data, line, children: [], parents: [] };
    if (isOpen(issue) && listTargets(issue, ['conditional-blocks']).length > 0)
      throw createLineError(
        file.name,
        line,
        'a "conditional-blocks" issue runs only after a failure; defer or close it',
      );
    issues.set(data.id, issue);
  }
  for (const issue of issues.values()) {
    issue.parents = listTargets(issue, ['parent-child']).flatMap((id) => issues.get(id) ?? []);
    for (const parent of issue.parents) parent.children.push(issue);
  }
  return issues;
}

function convertIssue(issue: Issue, issues: Map<string, Issue>): ImportedTask {
  const lineage = listReachable([issue], ({ parents }) => parents);
  const ancestors = lineage.slice(1);
  const isDeferred = lineage.some(
    ({ status, issue_type, is_template }) =>
      STATUSES[status] === 'deferred' || is_template || NON_WORK_TYPES.includes(issue_type),
  );
  const status = STATUSES[issue.status] === 'open' && isDeferred ? 'deferred' : STATUSES[issue.status];
  return {
    id: issue.id,
    title: issue.title,
    goal: joinBlocks(
      issue.description || issue.title,
      prefixLabel('Design', issue.design),
      prefixLabel('Notes', issue.notes),
      ...ancestors.map(({ title, description, design }) =>
        joinBlocks(`This is part of: ${title}`, description, design),
      ),
    ),
    acceptance: issue.acceptance_criteria,
    dependencies: status === 'open' ? listPrerequisites(issue, lineage, issues) : [],
    status,
    line: issue.line,
  };
}

/** An issue follows its children, its blockers and those of its ancestors. An open epic stands for its own. */
function listPrerequisites(issue: Issue, lineage: Issue[], issues: Map<string, Issue>): string[] {
  const listDirectPrerequisites = (owner: Issue) => [
    ...listTargets(owner, BLOCKING_TYPES),
    ...owner.children.map(({ id }) => id),
  ];
  const inherited = lineage.slice(1).flatMap((ancestor) => {
    const descendantIds = new Set(listReachable([ancestor], ({ children }) => children).map(({ id }) => id));
    return listTargets(ancestor, BLOCKING_TYPES).filter((id) => !descendantIds.has(id));
  });
  const isOutsideLineage = (id: string) => !lineage.some((member) => member.id === id);
  const expandGroup = (id: string) => {
    const target = issues.get(id);
    return target && isGroup(target) && isOpen(target) ? listDirectPrerequisites(target).filter(isOutsideLineage) : [];
  };
  const ids = listReachable([...listDirectPrerequisites(issue), ...inherited].filter(isOutsideLineage), expandGroup);
  return ids.filter((id) => !GROUP_TYPES.includes(issues.get(id)?.issue_type ?? ''));
}

const listTargets = ({ dependencies }: Issue, types: string[]): string[] =>
  dependencies.filter(({ type }) => types.includes(type)).map(({ depends_on_id }) => depends_on_id);

const isGroup = ({ issue_type }: Issue): boolean => GROUP_TYPES.includes(issue_type);

const isOpen = ({ status }: Issue): boolean => STATUSES[status] !== 'finished';
