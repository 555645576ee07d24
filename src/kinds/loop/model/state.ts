import { findTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';

export interface Round {
  number: number;
  /** The task's commit at the start of the round. */
  from?: string;
  /** The keys of the steps that completed each part of the round. */
  implement?: string;
  verify?: string;
  check?: string;
  changed?: boolean;
  /** The first failure: `implement`, `check` or a command. */
  failedAt?: string;
  /** Consecutive rounds, including this one, that were reported as finished but changed no file. */
  idleRoundCount: number;
  isFinished?: boolean;
}

export interface LoopTaskProgress {
  name: string;
  rounds: Round[];
  /** The highest allowed round number, and the number of rounds that existed before this run. */
  lastRound: number;
  roundsBefore: number;
}

export interface LoopState {
  plan: string;
  taskProgress: LoopTaskProgress[];
  /** Tasks that have passed, and whose branches are not published yet. */
  unpublished: string[];
}

declare module '../../../engine/state.ts' {
  interface RunState {
    loop?: LoopState;
  }
}

export type TodoState = 'pending' | 'running' | 'passed' | 'failed' | 'stalled' | 'skipped';

export function getLoopState({ loop }: RunState): LoopState {
  if (!loop) throw new Error('The run is not a loop');
  return loop;
}

/** Returns `undefined` for a task that merges the base. */
export const findTaskProgress = (state: RunState, name: string | undefined): LoopTaskProgress | undefined =>
  state.loop?.taskProgress.find((progress) => progress.name === name);

export const getRoundNumber = (progress: LoopTaskProgress | undefined): number => progress?.rounds.at(-1)?.number ?? 0;

export const listTodoNames = (state: RunState): string[] => state.policy.loop?.todos.map(({ name }) => name) ?? [];

/** A task is reported as `passed` only after its branch is published, or publishing is held. */
export const isAwaitingBranch = (state: RunState): boolean =>
  getLoopState(state).unpublished.length > 0 && !Object.values(state.repos).some((repo) => repo.publishError);

export function getTodoState(state: RunState, name: string): TodoState {
  const task = findTask(state, name);
  if (task?.next === 'done')
    return !state.ended && isAwaitingBranch(state) && getLoopState(state).unpublished.includes(name)
      ? 'running'
      : 'passed';
  if (task?.next === 'failed') return task.reason?.code === 'stalled' ? 'stalled' : 'failed';
  const hasStarted = state.active.includes(name);
  if (task?.next === 'cancelled') return 'skipped';
  if (state.ended) return hasStarted ? 'failed' : 'skipped';
  return hasStarted || state.backlog.includes(name) ? 'running' : 'pending';
}
