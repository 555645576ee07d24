import type { ControlRequest, RunModel } from './model.ts';
import { isAwaitingApproval, isChangeApproval } from './reducers/approval.ts';
import { CONTROL_REDUCERS } from './reducers/control.ts';
import { isFeedbackControl, validateFeedbackTask } from './reducers/feedback.ts';
import { isTakeoverControl, validateTakeover } from './reducers/takeover.ts';
import { findTask } from './selectors.ts';
import type { RunState } from './state.ts';

/** Returns why the run rejects `control`, or undefined. A redundant control, such as a second `pause`, is valid. */
export function validateControl(model: RunModel, state: RunState, control: ControlRequest): string | undefined {
  const { command, task } = control;
  const defaultError = getDefaultError(model, state, control);
  if (isChangeApproval(control))
    return (
      defaultError ?? (isAwaitingApproval(findTask(state, task)) ? undefined : `${task} is not waiting for approval.`)
    );
  if (command in CONTROL_REDUCERS || command in model.controls)
    return model.validateControl ? model.validateControl(state, control, defaultError) : defaultError;
  return command === 'approve'
    ? `A ${model.name} run has no \`approve\` for a plan. To approve a blocked task's change, add --task.`
    : `A ${model.name} run has no \`${command}\`.`;
}

function getDefaultError(model: RunModel, state: RunState, control: ControlRequest): string | undefined {
  const { command, task: id } = control;
  if (state.ended && !(state.ended === 'completed' && REOPENING_COMMANDS.includes(command)))
    return `The run has ${RESULT_PHRASES[state.ended]}.`;
  if (state.aborting && command !== 'abort') return 'The run is being aborted.';
  if (id === undefined) return TASK_COMMANDS.includes(command) ? 'Name a task.' : undefined;
  const task = findTask(state, id);
  if (!task) return `The run has no task ${id}.`;
  if (isFeedbackControl(control)) return validateFeedbackTask(state, control, task);
  if (task.next === 'done') return `${id} is already done.`;
  if (task.next === 'failed') return `${id} has failed.`;
  if (task.next === 'cancelled' && command !== 'cancel')
    return `${id} was cancelled.${model.controls.replan ? ' Use replan to bring its work back.' : ''}`;
  if (command === 'submit' && !control.commit) return `Only a terminal can read the files to submit for ${id}.`;
  return isTakeoverControl(control) ? validateTakeover(state, task) : undefined;
}

const TASK_COMMANDS = ['retry', 'cancel', 'accept', 'revert', 'takeover', 'submit'];
/** The commands that a completed run accepts. */
export const REOPENING_COMMANDS = ['update', 'followup', 'revert', 'replan'];
const RESULT_PHRASES = { completed: 'completed', failed: 'failed', aborted: 'been aborted' };
