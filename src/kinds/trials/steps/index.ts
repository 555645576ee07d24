import type { KindSteps } from '../../../runtime/steps/context.ts';
import { runCleanMergeStep } from '../../../runtime/steps/merge.ts';
import { runRecordStep } from './experiment-log.ts';
import { runMergeRequestStep } from './forge.ts';
import { filterHypotheses, proposeHypotheses } from './hypotheses.ts';
import { buildMeasurementScript, parseMeasurements } from './measurement.ts';
import { implementTrial, reviewTrial } from './trial.ts';

export const trialsSteps: KindSteps = {
  handlers: {
    plan: proposeHypotheses,
    screen: filterHypotheses,
    execute: implementTrial,
    debug: implementTrial,
    review: reviewTrial,
    tally: parseMeasurements,
    merge_request: runMergeRequestStep,
    record: runRecordStep,
    merge: runCleanMergeStep,
  },
  coordinatorRoles: ['planner'],
  buildJobCommand: buildMeasurementScript,
  listCheckCommands: ({ trials }) => (trials ? [trials.measure] : []),
};
