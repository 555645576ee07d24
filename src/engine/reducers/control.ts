import { patch } from '../../lib/patch.ts';
import { hasNewHostRequirements, markHostsUnavailable } from '../hosts/reducers.ts';
import type { ControlReducers } from '../model.ts';
import { findRunningStep, findTask, getRepo, getTask, isTaskFinished, listActiveTasks } from '../selectors.ts';
import type { RunState } from '../state.ts';
import { enqueueAdoption } from './adoption.ts';
import { reopenCompletedRun } from './reopen.ts';
import { isTakenOver, TAKEOVER_REDUCERS } from './takeover.ts';
import { cancelTasks, clearRetryableHolds, listTaskWithDependents, retryTask, stopSteps } from './task-controls.ts';

/** The reducers of the controls that all kinds share. Prompts read `control.message` from the record. */
export const CONTROL_REDUCERS = {
  ...TAKEOVER_REDUCERS,

  pause(state, { message, now }) {
    state.paused = { note: message };
    if (now) stopSteps(state, () => true);
  },

  resume(state, { policy }) {
    state.paused = undefined;
    for (const { name, hasChecks, checksDigest } of policy?.repos ?? []) {
      const isSame = state.policy.repos.some((old) => old.name === name && old.checksDigest === checksDigest);
      if (isSame) continue;
      const repo = getRepo(state, name);
      repo.needsRecheck ||= hasChecks;
      repo.areAllChecksSkipped = undefined;
      repo.hasUncheckedChanges = undefined;
    }
    if (policy && hasNewHostRequirements(state.policy, policy)) markHostsUnavailable(state);
    if (policy && policy.parallelChecks !== state.policy.parallelChecks) state.checksSerializedBy = undefined;
    if (policy && policy.stack !== state.policy.stack && state.stackWaste)
      patch(state.stackWaste, { level: 0, stoppedAtSeq: undefined });
    if (policy) state.policy = policy;
    // The user may have added credit to an account, or switched branch.
    for (const outage of Object.values(state.outages)) outage.until = 0;
    clearRetryableHolds(state);
  },

  abort(state, { message, via }) {
    if (state.abortingUpdate && via === 'service') return abortUpdatingRun(state, message);
    if (state.isUpdating && !state.aborting) return abandonUpdate(state, message);
    state.aborting ??= { note: message };
    state.hold = undefined;
    clearRetryableHolds(state);
    stopSteps(state, () => true);
  },

  update(state, { adoption }) {
    reopenCompletedRun(state);
    if (adoption) return enqueueAdoption(state, adoption.repo, adoption);
    for (const repo of Object.values(state.repos))
      patch(repo, { needsBaseUpdate: true, updatesOnlyIfLanded: undefined, offeredHead: undefined });
  },

  pr(state) {
    if (state.hold?.code === 'sync') state.hold = undefined;
  },

  steer(state, { now, task }) {
    const id = findTask(state, task)?.id;
    if (now) stopSteps(state, (step) => step.agent !== undefined && (id === undefined || step.task === id));
  },

  answer(state, { task }) {
    if (!task && state.hold) return clearRetryableHolds(state);
    for (const answeredTask of task ? [findTask(state, task)] : listActiveTasks(state))
      if (!isTakenOver(answeredTask)) retryTask(answeredTask);
  },

  retry(state, { task: id }) {
    const task = getTask(state, id);
    if (task.next === 'wait' && !findRunningStep(state, task)?.step.agent) task.wait = { at: 0 };
    else retryTask(task);
  },

  cancel(state, { task: id, message }) {
    const task = getTask(state, id);
    if (isTaskFinished(task)) return;
    cancelTasks(state, listTaskWithDependents(state, task), (cancelledTask) =>
      cancelledTask === task ? { code: 'cancelled', note: message } : { code: 'dependency', note: task.id },
    );
  },
} satisfies ControlReducers;

/** An errored step has already been retried once, so it is not restarted. */
function abortUpdatingRun(state: RunState, note: string | undefined): void {
  state.aborting = { note };
  state.abortingUpdate = undefined;
  state.hold = undefined;
  cancelTasks(state, listActiveTasks(state), () => ({ code: 'cancelled', note }));
  stopSteps(state, () => true);
}

/** The accepted result stays valid, so the run returns to `completed`. */
function abandonUpdate(state: RunState, note: string | undefined): void {
  state.abortingUpdate = { note };
  state.hold = undefined;
  state.paused = undefined;
  clearRetryableHolds(state);
  cancelTasks(state, listActiveTasks(state), () => ({ code: 'cancelled', note }));
  for (const repo of Object.values(state.repos))
    patch(repo, { needsBaseUpdate: false, updatesOnlyIfLanded: undefined, adoptions: undefined });
}
