import type { ControlReducers, ControlRequest } from '../../../engine/model.ts';
import { CONTROL_REDUCERS } from '../../../engine/reducers/control.ts';
import { canReopenRun, reopenRun } from '../../../engine/reducers/reopen.ts';
import { findTask, getOnlyRepo } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import { patch } from '../../../lib/patch.ts';
import { getBatchState, isItem } from './state.ts';

const RESUME_COMMAND = 'batch --resume';

export const batchControls: ControlReducers = {
  /** The whole panel reviews a submission, whatever it said about the item before. */
  submit(state, control) {
    CONTROL_REDUCERS.submit(state, control);
    const task = findTask(state, control.task);
    if (task && isItem(task)) patch(task.item, { requestedChanges: undefined, isPassed: false });
  },

  resume(state, control) {
    CONTROL_REDUCERS.resume(state, control);
    const batch = getBatchState(state);
    batch.failedItemIdsByRole = {};
    if (!batch.stop) return;
    if (batch.stop.why === 'forbidden' || batch.stop.why === 'barren') {
      batch.consecutiveFailureCounts.forbidden = 0;
      batch.consecutiveFailureCounts.graveyard = 0;
    }
    reopenRun(state);
    // The fix is often a commit on the base, which is merged and built before any further agent call.
    getOnlyRepo(state).needsBaseUpdate = true;
    patch(batch, { stop: undefined, next: batch.round > 0 ? 'finalize' : 'draw' });
  },
};

export function validateControl(
  state: RunState,
  control: ControlRequest,
  defaultError: string | undefined,
): string | undefined {
  const { command, task, policy } = control;
  // Only `batch --resume` supplies the `policy` and the environment that an ended run needs.
  if (command === 'resume' && canReopenRun(state)) return policy ? undefined : 'The batch has stopped.';
  if (command === 'retry' && findTask(state, task)?.next === 'failed')
    return `${task} is in the graveyard. To queue it again, delete its line from graveyard.jsonl.`;
  return defaultError;
}

export function getSuggestedCommands(state: RunState, defaults: string[]): string[] {
  // Roles and budgets are in batch.yaml, which `--resume` reads again.
  const commands = defaults.map((command) => (command.startsWith('resume --config') ? RESUME_COMMAND : command));
  if (state.ended === 'completed') return [...commands, RESUME_COMMAND];
  return canReopenRun(state) || (getBatchState(state).stop && state.paused) ? [RESUME_COMMAND, ...commands] : commands;
}
