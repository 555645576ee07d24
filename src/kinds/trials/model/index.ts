import type { RunModel } from '../../../engine/model.ts';
import { trialsControls } from './controls.ts';
import { describeControl } from './describe-control.ts';
import { applyJobResult } from './measure.ts';
import { createRecordStep, findWinnerAwaitingAccept, getNextEvent, getSuggestedCommands } from './next-event.ts';
import { advanceState, applyRepositoryStepResult, applyRunStepResult, finishRound, initializeState } from './rounds.ts';
import { trialsSchemas } from './schemas.ts';
import { findTrial } from './state.ts';
import { applyTrialStepResult } from './trial.ts';
import { validateControl } from './validate-control.ts';

/** Measures and gates competing hypotheses. In each round, at most one is confirmed and lands. */
export const trialsModel: RunModel = {
  name: 'trials',
  schemas: trialsSchemas,
  initializeState,
  getNextEvent,
  getAbortStep: createRecordStep,
  applyTaskStepResult: applyTrialStepResult,
  applyRunStepResult,
  applyRepositoryStepResult,
  applyJobResult,
  finishPhase: finishRound,
  advanceState,
  controls: trialsControls,
  isAwaitingAccept: (state) => findWinnerAwaitingAccept(state) !== undefined,
  validateControl,
  describeControl,
  getSuggestedCommands,
  getTaskGoal: (state, { id }) => findTrial(state, id)?.hypothesis,
  isWorkPublished: ({ trials }, { id, kind, submoduleEdits }) =>
    trials?.ungiven !== undefined && !trials.ungiven.includes(id) && kind !== 'base' && !submoduleEdits,
  additionalVerdicts: { names: ['concern', 'blocking'], find: ({ trials }) => trials?.stance },
  // The baseline cannot change while trials are measured against it.
  canAdoptCommits: ({ stage }) => stage === 'finish',
  stopsPollingWhenEnded: true,
};
