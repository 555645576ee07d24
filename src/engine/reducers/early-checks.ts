import { formatTips } from '../early-checks.ts';
import type { EarlyCheck, RunState } from '../state.ts';
import type { Outcome, Step } from '../steps.ts';

export function startEarlyCheck(state: RunState, { key, repo, changes = [] }: Step): void {
  const check = { key, repo, tips: formatTips(state), changes: changes.map(({ task, commit }) => ({ task, commit })) };
  state.earlyChecks = [...(state.earlyChecks ?? []), check];
}

/** No result changes a task. A stopped check may be started again, and any other is not repeated. */
export function applyEarlyCheckResult(state: RunState, { key }: Step, { result }: Outcome): void {
  const check = state.earlyChecks?.find((other) => other.key === key);
  if (check && result === 'stopped') state.earlyChecks = state.earlyChecks?.filter((other) => other !== check);
  else if (check) check.hasPassed = result === 'done';
}

/** Called once the tip has moved. A check that included every landed change still predicts the merge of its others. */
export function rebaseEarlyChecks(state: RunState, { landed = [] }: Outcome): void {
  for (const check of state.earlyChecks ?? []) {
    const changes = check.changes.filter((change) => !landed.some(({ task }) => task === change.task));
    if (changes.length + landed.length !== check.changes.length) continue;
    check.changes = changes;
    check.tips = formatTips(state);
  }
}

/** Forgets the checks of merges that can no longer happen. None is stopped: that could leave a lock or a server behind. */
export function pruneEarlyChecks(state: RunState): void {
  if (!state.earlyChecks) return;
  const checks = state.earlyChecks.filter((check) => isPossible(state, check));
  state.earlyChecks = checks.length > 0 ? checks : undefined;
}

const isPossible = (state: RunState, { tips, changes }: EarlyCheck): boolean =>
  tips === formatTips(state) &&
  changes.length > 0 &&
  changes.every(({ task: id, commit }) => {
    const task = state.tasks[id];
    return task?.commit === commit && (task.next === 'review' || task.next === 'merge');
  });
