import type { ControlReducers } from '../../../engine/model.ts';
import { CONTROL_REDUCERS } from '../../../engine/reducers/control.ts';
import { FEEDBACK_REDUCERS } from '../../../engine/reducers/feedback.ts';
import { reopenCompletedRun } from '../../../engine/reducers/reopen.ts';
import { cancelTasks, clearRetryableHolds, stopSteps } from '../../../engine/reducers/task-controls.ts';
import { isHeldForPlan } from '../../../engine/selectors.ts';
import { listUnfinishedTasks } from './adopt-plan.ts';
import { startPlanning } from './stages.ts';

/** The reducers of the controls that affect the plan. */
export const campaignControls: ControlReducers = {
  ...FEEDBACK_REDUCERS,

  approve(state) {
    if (state.hold?.code !== 'approval' && state.hold?.code !== 'plan_review') return;
    state.hold = undefined;
    state.stage = 'adopt';
    clearRetryableHolds(state);
  },

  replan(state, { plan, keepsTasks }) {
    reopenCompletedRun(state);
    if (!keepsTasks) cancelTasks(state, listUnfinishedTasks(state), () => ({ code: 'replanned' }));
    state.hold = undefined;
    clearRetryableHolds(state);
    if (state.stage !== 'baseline') {
      stopSteps(state, (step) => step.key === state.running);
      state.running = undefined;
    }
    state.gapRoundCount = 0;
    state.paused = undefined;
    startPlanning(state, state.phases.length > 0 ? 'replan' : 'start', plan);
  },

  answer(state, control) {
    const hasGaps = state.hold?.code === 'rounds';
    if (control.task || !(hasGaps || isHeldForPlan(state))) return CONTROL_REDUCERS.answer(state, control);
    state.hold = undefined;
    if (hasGaps) state.gapRoundCount = 1;
    startPlanning(state, state.planning?.purpose ?? 'gaps');
    clearRetryableHolds(state);
  },
};
