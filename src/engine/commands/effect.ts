import { formatTruncatedList } from '../../lib/text.ts';
import type { Language } from '../explain-messages.ts';
import type { ControlRequest, RunModel } from '../model.ts';
import { listBlockedTasks } from '../progress.ts';
import { createRequestedTaskId, listDependents } from '../reducers/feedback.ts';
import { listTaskWithDependents } from '../reducers/task-controls.ts';
import { findExceededBudget, findTask, isHeldForPlan } from '../selectors.ts';
import type { RunState } from '../state.ts';
import { COMMAND_MESSAGES } from './messages.ts';

/** Describes, for its sender, the effect that `control` will have on `state`. */
export function describeControl(
  model: RunModel,
  state: RunState,
  control: ControlRequest,
  language: Language = 'en',
): string {
  const override = model.describeControl?.(state, control, language);
  if (override) return override;
  const { command, task, now, policy } = control;
  const messages = COMMAND_MESSAGES[language].effects;
  const holdReason = state.hold?.code;
  const next = findTask(state, task)?.next;
  switch (command) {
    case 'pause':
      return now ? messages.pausedNow : messages.paused;
    case 'resume':
      if (!policy && findExceededBudget(state)) return messages.resumedSpent;
      if (isHeldForPlan(state)) return messages.resumedToPlan;
      return listBlockedTasks(state).length > 0 ? messages.resumedBlocked : messages.resumed;
    case 'abort':
      return messages.aborting;
    case 'approve':
      if (task) return messages.changeApproved(task);
      return holdReason === 'approval' || holdReason === 'plan_review' ? messages.approved : messages.nothingToApprove;
    case 'answer':
      return (task ? next === 'blocked' : holdReason || listBlockedTasks(state).length > 0)
        ? messages.answered
        : messages.nothingAsked;
    case 'steer':
      return messages.steered(task, now);
    case 'retry':
      return (next === 'blocked' || next === 'wait' || next === 'failed' ? messages.retried : messages.notBlocked)(
        `${task}`,
      );
    case 'cancel':
      return messages.cancelled(`${task}`, listDependentIds(state, task));
    case 'takeover':
      return messages.takenOver(`${task}`);
    case 'submit':
      return messages.submitted(`${task}`);
    case 'accept':
      return messages.accepted(`${task}`);
    case 'replan':
      return control.plan ? messages.planReplaced : messages.replanning;
    case 'followup':
    case 'revert':
      return describeRequestedTask(state, control, language);
    default:
      return messages.updating;
  }
}

function describeRequestedTask(state: RunState, { command, task = '' }: ControlRequest, language: Language): string {
  const messages = COMMAND_MESSAGES[language].effects;
  const id = createRequestedTaskId(state, command);
  const dependentIds = command === 'revert' ? listDependents(state, task).map((dependent) => dependent.id) : [];
  const isHalted = state.paused || (state.hold && state.hold.code !== 'rounds');
  return [
    command === 'revert' ? messages.reverting(id, task) : messages.followupAdded(id),
    dependentIds.length > 0 && messages.dependentsRemain(task, dependentIds),
    isHalted && messages.startsLater,
    command === 'followup' && findExceededBudget(state) && messages.startsWithBudget,
  ]
    .filter(Boolean)
    .join(' ');
}

function listDependentIds(state: RunState, id: string | undefined): string[] {
  const task = findTask(state, id);
  const dependents = task ? listTaskWithDependents(state, task).slice(1) : [];
  return formatTruncatedList(
    dependents,
    50,
    (dependent) => dependent.id,
    (count) => `+${count}`,
  );
}
