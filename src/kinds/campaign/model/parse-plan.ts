import type { Plan, PlanTask } from '../../../engine/plan.ts';
import { MAX_ID_LENGTH, normalizeId } from '../../../lib/ids.ts';
import { limitValidationIssues, listValidationIssues, type ValidationIssue } from '../../../lib/schema-fields.ts';
import { validateExpandedSize } from '../../../lib/value-limits.ts';
import { createDraftSchema, type Draft, type DraftTask, listPrerequisites } from './plan-draft.ts';
import { type PlanContext, validateTasks, validateUniqueIds } from './plan-rules.ts';

const MAX_TASKS = 10_000;
export const MAX_PLAN_MEGABYTES = 32;

/** Validates a planner's reply or a user's plan, and applies the defaults. */
export function parsePlan(value: unknown, context: PlanContext): { plan: Plan } | { errors: ValidationIssue[] } {
  const sizeError = validateExpandedSize(value, MAX_PLAN_MEGABYTES);
  if (sizeError) return { errors: [{ path: [], message: `the plan ${sizeError}` }] };
  const isBareList = Array.isArray(value);
  const draft = createDraftSchema(context.author).safeParse(isBareList ? { tasks: value } : (value ?? {}));
  const phases = draft.success ? locatePhases(draft.data, context) : [];
  const errors = limitValidationIssues(
    draft.success ? validateDraft(draft.data, phases, context) : listValidationIssues(draft.error),
  );
  if (!draft.success || errors.length > 0) {
    return { errors: errors.map(({ path, message }) => ({ path: isBareList ? path.slice(1) : path, message })) };
  }
  const { acceptance, risks, glossary, design_notes } = draft.data;
  return { plan: { acceptance, risks, glossary, design_notes, phases: applyPhaseDefaults(phases, context) } };
}

type LocatedPhase = ReturnType<typeof locatePhases>[number];

/** Lists the phases that have unlanded tasks. Each phase and task has its `path` in `draft`. */
function locatePhases(draft: Draft, { done }: PlanContext) {
  const hasNoPhases = draft.phases.length === 0;
  const declared: Draft['phases'] = hasNoPhases ? [{ tasks: draft.tasks }] : draft.phases;
  return declared.flatMap((phase, phaseIndex) => {
    const path = hasNoPhases ? [] : ['phases', phaseIndex];
    const tasks = (phase?.tasks ?? []).flatMap((task, index) =>
      task && done?.get(task.id) !== task.title ? [{ task, phase: phaseIndex, path: [...path, 'tasks', index] }] : [],
    );
    return tasks.length > 0 ? [{ ...phase, position: phaseIndex, path, tasks }] : [];
  });
}

function* validateDraft(draft: Draft, phases: LocatedPhase[], context: PlanContext): Generator<ValidationIssue> {
  const tasks = phases.flatMap((phase) => phase.tasks);
  if (draft.phases.length > 0 && draft.tasks.length > 0) {
    yield { path: ['tasks'], message: 'cannot be combined with phases; move these tasks into a phase' };
  } else if (tasks.length > MAX_TASKS) {
    yield {
      path: [],
      message: `the plan has ${tasks.length} tasks and the limit is 10,000; split it into several runs`,
    };
  } else if (tasks.length === 0 && !context.mayBeEmpty) {
    const description = context.done?.size ? 'tasks that have not already landed' : 'tasks';
    yield { path: [], message: `the plan has no ${description}; add at least one, with an id and a title` };
  } else {
    yield* validateUniqueIds(phases);
    yield* validateTasks(tasks, context);
  }
}

function applyPhaseDefaults(phases: LocatedPhase[], { usedPhaseIds = new Set(), repos }: PlanContext): Plan['phases'] {
  const usedIds = new Set([...usedPhaseIds].map(normalizeId));
  const declared = new Set(phases.map(({ id = '' }) => normalizeId(id)));
  return phases.map(({ id: declaredId, title, goal, position, tasks }) => {
    const preferredId = declaredId ?? `P${String(position + 1).padStart(2, '0')}`;
    let id = preferredId;
    for (let n = 2; usedIds.has(normalizeId(id)) || (id !== declaredId && declared.has(normalizeId(id))); n++) {
      id = `${preferredId.slice(0, MAX_ID_LENGTH - `-${n}`.length)}-${n}`;
    }
    usedIds.add(normalizeId(id));
    return {
      id,
      title: title || `Phase ${position + 1}`,
      goal: goal || title || '',
      tasks: tasks.map(({ task }) => applyTaskDefaults(task, repos)),
    };
  });
}

function applyTaskDefaults(task: DraftTask, [onlyRepo = '']: string[]): PlanTask {
  return { ...task, goal: task.goal || task.title, repo: task.repo || onlyRepo, depends_on: listPrerequisites(task) };
}
