import { findCurrentPhase, listActiveTasks } from './selectors.ts';
import type { Phase, RunState } from './state.ts';
import { isTaskEliminated, listVisibleTasks } from './status.ts';
import type { Task } from './task.ts';

export type PhaseStatus = 'pending' | 'running' | 'blocked' | 'done' | 'cancelled';

interface TaskCounts {
  total: number;
  done: number;
  blocked: number;
  failed: number;
  cancelled: number;
  lost: number;
}

export interface PhaseProgress extends TaskCounts {
  phase: Phase;
  status: PhaseStatus;
}

export const listTasks = (state: RunState): Task[] => state.phases.flatMap((phase) => listVisibleTasks(state, phase));

export const listBlockedTasks = (state: RunState): Task[] =>
  listActiveTasks(state).filter((task) => task.next === 'blocked');

/** Counts `subset`, or else all tasks of the run, including compacted ones. */
export function countTasksByStatus(state: RunState, subset?: Task[]): TaskCounts {
  const tasks = subset ?? listTasks(state);
  const { done = 0, failed = 0, cancelled = 0 } = (!subset && state.compacted) || {};
  const counts = { total: tasks.length + done + failed + cancelled, done, blocked: 0, failed, cancelled, lost: 0 };
  for (const task of tasks) {
    const { next } = task;
    if (isTaskEliminated(task)) counts.lost += 1;
    else if (next === 'done' || next === 'blocked' || next === 'failed') counts[next] += 1;
    else if (next === 'cancelled' || state.ended) counts.cancelled += 1;
  }
  return counts;
}

export function listPhaseProgress(state: RunState): PhaseProgress[] {
  const current = findCurrentPhase(state);
  return state.phases.map((phase) => {
    const counts = countTasksByStatus(state, listVisibleTasks(state, phase));
    return { phase, ...counts, status: derivePhaseStatus(state, phase, phase === current, counts) };
  });
}

/** Returns at most `maxCount` phases, centred on the current one. */
export function selectPhaseWindow(phases: PhaseProgress[], maxCount: number): PhaseProgress[] {
  const current = phases.findIndex(({ phase }) => !phase.finished);
  const startIndex = Math.min(
    current < 0 ? phases.length : current - Math.floor((maxCount - 1) / 2),
    phases.length - maxCount,
  );
  return phases.slice(Math.max(0, startIndex)).slice(0, maxCount);
}

/** Repositories that have no checks, whose checks fail on the base, or with a changed project that has none. */
export const listUnverifiedRepos = (state: RunState): string[] =>
  state.policy.repos
    .filter(({ name, hasChecks }) => {
      const { areAllChecksSkipped, hasUncheckedChanges, hasFailingChecks } = state.repos[name] ?? {};
      const isChecked = hasChecks && !areAllChecksSkipped && !hasUncheckedChanges;
      return !(isChecked || state.hasModelChecks) || hasFailingChecks;
    })
    .map((repo) => repo.name);

/** Whether the run has completed with a checked result: in `repo` if given, and otherwise in every repository. */
export const isVerified = (state: RunState, repo?: string): boolean =>
  state.ended === 'completed' && !listUnverifiedRepos(state).some((name) => name === (repo ?? name));

function derivePhaseStatus(state: RunState, phase: Phase, isCurrent: boolean, counts: TaskCounts): PhaseStatus {
  if (phase.finished) return counts.done + counts.lost > 0 ? 'done' : 'cancelled';
  if (state.ended) return 'cancelled';
  if (!isCurrent || (state.stage !== 'tasks' && state.stage !== 'follow')) return 'pending';
  return state.isAwaitingInput && counts.blocked > 0 ? 'blocked' : 'running';
}
