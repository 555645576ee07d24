import { createTask, finishTask, INITIAL_RETRY_COUNTERS, transitionTask } from '../../../engine/reducers/task.ts';
import { findTask, getFirstRepoName, getTask, isTaskFinished } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import { patch } from '../../../lib/patch.ts';
import { LOOP_PHASE, PHASE_TITLE } from './plan.ts';
import { beginRound } from './round.ts';
import { findTaskProgress, getLoopState, getRoundNumber, isAwaitingBranch, listTodoNames } from './state.ts';

/** Prepares each task that has not passed for its rounds. Called when the loop starts or is resumed. */
export function initializeLoopTasks(state: RunState): void {
  const loop = getLoopState(state);
  const plan = state.policy.loop?.plan ?? loop.plan;
  const repo = getFirstRepoName(state);
  for (const { name, title, rounds, roundsBefore } of state.policy.loop?.todos ?? []) {
    const outline = { id: name, phase: LOOP_PHASE, title, repo, needs: [], scopes: [], hasOwnChecks: false };
    const task = findTask(state, name) ?? createTask({ ...outline, kind: 'code' });
    state.tasks[name] = patch(task, { plan, title });
    if (task.next === 'done') continue;
    // Other tasks may have landed since this one stopped, so its commit needs a rebase.
    transitionTask(task, 'execute', { ...INITIAL_RETRY_COUNTERS, refresh: task.commit !== undefined });
    const progress = findTaskProgress(state, name);
    const budget = { roundsBefore, lastRound: Math.max(getRoundNumber(progress), roundsBefore) + rounds };
    if (progress) patch(progress, budget);
    else loop.taskProgress.push({ name, rounds: [], ...budget });
  }
  const tasks = [...new Set([...(state.phases[0]?.tasks ?? []), ...listTodoNames(state)])];
  state.phases = [{ id: LOOP_PHASE, title: PHASE_TITLE, plan, tasks, finished: false }];
  if (state.plans.at(-1) !== plan) state.plans.push(plan);
  state.stage = 'tasks';
}

/** Runs one task at a time, so that each is based on the last task that passed. */
export function advanceLoopTasks(state: RunState): void {
  if (state.stage === 'baseline' && !state.running && Object.values(state.repos).every((repo) => repo.baseChecked))
    initializeLoopTasks(state);
  const isBusy = state.backlog.length + state.active.length > 0 || isAwaitingBranch(state);
  if (state.stage !== 'tasks' || isBusy || state.aborting) return;

  const tasks = listTodoNames(state).map((name) => getTask(state, name));
  const failed = tasks.filter((task) => task.next === 'failed');
  if (failed[0] && !state.policy.loop?.continueOnFailure) {
    const reason = { code: 'skipped' as const, note: failed[0].id };
    for (const task of tasks) if (!isTaskFinished(task)) finishTask(state, task, 'cancelled', { reason });
  }
  const next = tasks.find((task) => !isTaskFinished(task));
  const progress = findTaskProgress(state, next?.id);
  if (next && progress) {
    beginRound(progress, next);
    state.backlog.push(next.id);
    return;
  }

  const failureMessages = failed.map(
    ({ id, reason }) => `${id} ${reason?.code === 'stalled' ? 'stalled' : `failed at ${reason?.note}`}`,
  );
  const hasPassed = tasks.some((task) => task.next === 'done');
  state.failure = failureMessages.slice(0, 5).join('; ') || (hasPassed ? undefined : 'every task was cancelled');
  for (const phase of state.phases) phase.finished = true;
  state.stage = 'follow';
}
