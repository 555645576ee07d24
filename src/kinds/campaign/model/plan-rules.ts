import { closest, distance } from 'fastest-levenshtein';
import { isBuiltInRole } from '../../../engine/roles.ts';
import { MAX_ID_LENGTH, normalizeId } from '../../../lib/ids.ts';
import { quoteValue, type ValidationIssue } from '../../../lib/schema-fields.ts';
import { findCycles } from './plan-cycles.ts';
import { type DraftTask, listPrerequisites } from './plan-draft.ts';

export interface PlanContext {
  author: 'user' | 'planner';
  repos: string[];
  /** The enabled roles, which a task may name. */
  roles?: string[];
  /** The title of each task that has landed, by id. */
  done?: Map<string, string>;
  /** The ids of the phases of earlier plans. */
  usedPhaseIds?: Set<string>;
  /** The tasks that a replan may repeat. A person may have written them, without the fields required of a planner. */
  unfinishedIds?: Set<string>;
  mayBeEmpty?: boolean;
}

interface LocatedTask {
  task: DraftTask;
  /** The index of the task's phase. */
  phase: number;
  path: ValidationIssue['path'];
}

/** A generator, so that a plan with thousands of errors computes only those that are shown. */
export function* validateTasks(tasks: LocatedTask[], context: PlanContext): Generator<ValidationIssue> {
  yield* validateUniqueIds(tasks.map(({ task, path }) => ({ id: task.id, path })));
  const landed = new Map(
    [...(context.done ?? [])].map(([id, title]) => [normalizeId(id), `${id} (${quoteValue(title)})`]),
  );
  for (const { task, path } of tasks) {
    const owner = landed.get(normalizeId(task.id));
    if (owner) yield { path: [...path, 'id'], message: `task ${owner} has already landed; give new work a new id` };
    for (const [key, message] of validateTaskFields(task, context)) yield { path: [...path, key], message };
  }
  yield* validateDependencies(tasks, context);
}

export function* validateUniqueIds(
  items: { id?: string; path: ValidationIssue['path'] }[],
): Generator<ValidationIssue> {
  const seen = new Map<string, string>();
  for (const { id, path } of items) {
    if (id === undefined) continue;
    const first = seen.get(normalizeId(id));
    const hint = first === id ? '' : ` (${first} differs only in case)`;
    if (first) yield { path: [...path, 'id'], message: `duplicate id ${id}${hint}; give each its own` };
    else seen.set(normalizeId(id), id);
  }
}

function* validateTaskFields(
  task: DraftTask,
  { author, repos, roles = [], unfinishedIds }: PlanContext,
): Generator<[string, string]> {
  if (task.repo ? !repos.includes(task.repo) : repos.length !== 1) {
    const cause = task.repo ? `names the unknown repository ${quoteValue(task.repo)}` : 'must name its repository';
    yield ['repo', `${task.id} ${cause}; the run has ${repos.join(', ')}`];
  }
  // A planner that was offered no role may still invent one. The executor does that task, which saves a repair call.
  const isRoleChecked = author === 'user' || !roles.every(isBuiltInRole);
  if (isRoleChecked && task.role && !roles.includes(task.role)) {
    const cause = `names the role ${quoteValue(task.role)}, which is not defined under \`roles\` or is turned off`;
    yield ['role', `${task.id} ${cause}; the run has ${roles.join(', ')}`];
  }
  if (author === 'user' || unfinishedIds?.has(task.id)) return;
  if (!task.goal) yield ['goal', `${task.id} needs a goal`];
  if (task.acceptance.length === 0) yield ['acceptance', `${task.id} needs at least one acceptance criterion`];
  if (task.files.length === 0 && task.kind === 'code') yield ['files', `${task.id} must list the files it will change`];
}

function* validateDependencies(tasks: LocatedTask[], { done }: PlanContext): Generator<ValidationIssue> {
  const byId = new Map(tasks.map((located) => [located.task.id, located]));
  const withinPhase = new Map<string, string[]>();
  for (const { task, phase, path } of tasks) {
    const prerequisites = listPrerequisites(task);
    for (const id of prerequisites) {
      const target = byId.get(id);
      if (target ? target.phase <= phase : done?.has(id)) continue;
      const key = task.depends_on.includes(id) ? 'depends_on' : 'supersedes';
      const subject = `${task.id} ${key.replace('_', ' ')}`;
      const message = target
        ? `${subject} ${id}, which is in a later phase; move one of them`
        : `${subject} the unknown task ${quoteValue(id)}${suggestTaskId(id, task.id, byId)}`;
      yield { path: [...path, key], message };
    }
    withinPhase.set(
      task.id,
      prerequisites.filter((id) => byId.get(id)?.phase === phase),
    );
  }
  for (const cycle of findCycles(withinPhase)) {
    const path = byId.get(cycle[0] ?? '')?.path ?? [];
    yield { path: [...path, 'depends_on'], message: `dependency cycle ${cycle.join(' → ')}; remove one of its links` };
  }
}

function suggestTaskId(unknown: string, dependent: string, byId: Map<string, LocatedTask>): string {
  if (/[,，\s]/.test(unknown)) return '; write several as a list: [A, B]';
  if (unknown.length > 2 * MAX_ID_LENGTH) return '';
  const others = [...byId.keys()].filter((id) => id !== dependent);
  const nearest = closest(unknown, others);
  return nearest && distance(normalizeId(unknown), normalizeId(nearest)) < unknown.length / 2
    ? `; did you mean ${nearest}?`
    : '';
}
