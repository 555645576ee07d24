import { formatBudgetReason, formatTaskStatusReason } from './explain.ts';
import { STATUS_MESSAGES } from './explain-messages.ts';
import { listBlockedTasks } from './progress.ts';
import type { RunState } from './state.ts';

export const NEED_TYPES = ['question', 'approval', 'blocked', 'budget', 'paused'] as const;

/** Something that only a person can resolve. `text` may be raw agent output. */
export interface Need {
  type: (typeof NEED_TYPES)[number];
  /** Null if it concerns the whole run. */
  task: string | null;
  /** The key of the step that raised it, which distinguishes it from the same task's next question. */
  step: string | null;
  text: string;
}

const TYPE_BY_REASON: Record<string, Need['type']> = {
  question: 'question',
  questions: 'question',
  plan_review: 'question',
  approval: 'approval',
};

/** What the run needs from a person, including while other tasks are still running. */
export function listNeeds(state: RunState): Need[] {
  const { hold, paused, ended, aborting } = state;
  if (ended || aborting) return [];
  const messages = STATUS_MESSAGES.en;
  const createNeeds = (type: Need['type'], text: string | undefined, step?: string, task?: string): Need[] =>
    text ? [{ type, task: task ?? null, step: step ?? null, text }] : [];
  const getType = (code = '') => TYPE_BY_REASON[code] ?? 'blocked';
  const publishError = Object.values(state.repos).find((repo) => repo.publishError)?.publishError;
  return [
    ...createNeeds(getType(hold?.code), hold && messages.sentence(messages.hold[hold.code], hold.note), hold?.step),
    ...listBlockedTasks(state).flatMap((task) => {
      const text = formatTaskStatusReason(state, task, 'en', state.updatedAt) ?? undefined;
      return createNeeds(getType(task.reason?.code), text, task.reason?.step, task.id);
    }),
    // A running run retries the publication by itself.
    ...(state.isAwaitingInput && publishError
      ? createNeeds('blocked', messages.sentence(messages.publishError, publishError.note))
      : []),
    ...createNeeds('budget', state.isAwaitingInput ? formatBudgetReason(state, 'en') : undefined),
    ...createNeeds('paused', paused && messages.sentence(messages.paused, paused.note)),
  ];
}
