import type { Plan } from '../../../engine/plan.ts';
import { getFirstLine, toTitle } from '../../../lib/text.ts';
import type { LoopPolicy, LoopSpec, Todo } from './spec.ts';

/** The only phase of a loop. */
export const LOOP_PHASE = 'P01';
export const PHASE_TITLE = 'Loop';

export const getTodoBranch = (name: string): string => `codex/${name}`;

/** Converts `todos` to a plan, from which the shared prompts and pages read tasks. */
export function createLoopPlan({ todos }: LoopSpec, repo: string): Plan {
  const tasks = todos.map((todo) => ({
    id: todo.name,
    title: getTodoTitle(todo),
    repo,
    kind: 'code' as const,
    goal: [...new Set([todo.requirement, todo.prd])].filter(Boolean).join('\n\nFrom prd.md:\n\n'),
    acceptance: [],
    files: [],
    artifacts: [],
    depends_on: [],
    verify: [],
  }));
  return { acceptance: [], risks: [], glossary: [], phases: [{ id: LOOP_PHASE, title: PHASE_TITLE, goal: '', tasks }] };
}

export function createLoopPolicy({ todos, continueOnFailure, plan }: LoopSpec): LoopPolicy {
  const createOutline = (todo: Todo) => {
    const { name, rounds, roundsBefore } = todo;
    return { name, rounds, roundsBefore, title: getTodoTitle(todo) };
  };
  return { todos: todos.map(createOutline), continueOnFailure, plan };
}

export const getTodoTitle = ({ requirement }: Pick<Todo, 'requirement'>): string => toTitle(getFirstLine(requirement));
