import type { KindSteps } from '../../../runtime/steps/context.ts';
import { runCleanUpStep } from '../../../runtime/steps/repository.ts';
import { prepareItemVariables } from '../files.ts';
import { runFinalizeStep, runPushStep } from './finalize.ts';
import { runItemCheckStep, runItemMergeStep } from './gate.ts';
import { appendItemResults } from './item-results.ts';
import { runPanelReviewStep } from './review.ts';
import { runDrawStep } from './round-selection.ts';
import { runItemExecuteStep } from './work.ts';

export const batchSteps: KindSteps = {
  handlers: {
    draw: runDrawStep,
    execute: runItemExecuteStep,
    check: runItemCheckStep,
    review: runPanelReviewStep,
    merge: runItemMergeStep,
    finalize: runFinalizeStep,
    push: runPushStep,
    // An abort can end the run before the round's results are persisted.
    clean_up: (context) => appendItemResults(context).then(() => runCleanUpStep(context)),
  },
  getTaskVariables: (record, task) => task.item && prepareItemVariables(record, task),
  listCheckCommands: ({ batch }) => batch?.gate.commands ?? [],
  pushesToRemote: ({ batch }) => Boolean(batch?.push),
};
