import type { RunModel } from '../../../engine/model.ts';
import { applyTaskStepResult } from '../../../engine/reducers/task.ts';
import { campaignControls } from './controls.ts';
import { getNextEvent } from './next-event.ts';
import { campaignSchemas } from './schemas.ts';
import { advanceState, applyRunStepResult, finishPhase, startPlanning } from './stages.ts';

/** Plans an objective, executes its tasks in phases, and verifies the result. */
export const campaignModel: RunModel = {
  name: 'campaign',
  schemas: campaignSchemas,
  initializeState: (state, { plan }) => startPlanning(state, 'start', plan),
  getNextEvent,
  applyTaskStepResult(state, task, step, outcome) {
    applyTaskStepResult(state, task, step, outcome);
    if (task.next === 'review' || (task.next === 'execute' && outcome.result === 'rework')) task.isProbeDue = true;
  },
  applyRunStepResult,
  finishPhase,
  advanceState,
  controls: campaignControls,
  allowsHistoryRewrite: true,
};
