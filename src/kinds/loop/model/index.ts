import type { Clock } from '../../../engine/decide/clock.ts';
import { createPremergeStep } from '../../../engine/decide/premerge.ts';
import {
  createBaselineStep,
  createFetchBaseStep,
  createMergeStep,
  createRecheckStep,
} from '../../../engine/decide/repo.ts';
import { getShutdownEvent } from '../../../engine/decide/shutdown.ts';
import { createStep, toStartEvent } from '../../../engine/decide/step.ts';
import { createTaskStep } from '../../../engine/decide/tasks.ts';
import type { NewEvent } from '../../../engine/events.ts';
import type { RunModel } from '../../../engine/model.ts';
import { CONTROL_REDUCERS } from '../../../engine/reducers/control.ts';
import { FEEDBACK_REDUCERS } from '../../../engine/reducers/feedback.ts';
import { canReopenRun, reopenRun } from '../../../engine/reducers/reopen.ts';
import { applyBaselineResult } from '../../../engine/reducers/repo.ts';
import {
  findTask,
  getRepo,
  getTask,
  isDrained,
  isRoleEnabled,
  isTaskFinished,
  listActiveTasks,
} from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import { applyProviderError } from './provider-errors.ts';
import { applyTaskStepResult, beginRound } from './round.ts';
import { loopSchemas } from './spec.ts';
import { findTaskProgress, getLoopState, isAwaitingBranch } from './state.ts';
import { advanceLoopTasks, initializeLoopTasks } from './tasks.ts';

/** Runs each task of a list in rounds, until it passes, stalls or reaches its round limit. */
export const loopModel: RunModel = {
  name: 'loop',
  schemas: loopSchemas,
  initializeState(state, { plan = '' }) {
    state.loop = { plan, taskProgress: [], unpublished: [] };
  },
  getNextEvent,
  applyTaskStepResult,
  applyRunStepResult,
  applyRepositoryStepResult,
  applyProviderError,
  allowsHistoryRewrite: true,

  advanceState(state) {
    // `resume` may have disabled the checker while a round was waiting for it.
    for (const task of isRoleEnabled(state, 'reviewer') ? [] : listActiveTasks(state)) {
      if (task.next === 'review' && !task.running)
        applyTaskStepResult(state, task, createStep(state, 'review', {}, task), { result: 'approve' });
    }
    advanceLoopTasks(state);
  },

  controls: {
    ...FEEDBACK_REDUCERS,

    /** Resuming an ended loop renews its round limit. */
    resume(state, control) {
      CONTROL_REDUCERS.resume(state, control);
      if (!state.ended) return;
      reopenRun(state);
      initializeLoopTasks(state);
    },
  },

  validateControl(state, { command, policy }, defaultError) {
    if (state.ended === 'failed' && (command === 'retry' || command === 'steer'))
      return 'The loop has failed. Put any advice in its last-feedback.md, and give it more rounds with `resume`.';
    if (command !== 'resume' || !canReopenRun(state)) return defaultError;
    const hasMore = policy?.loop?.todos.some(({ name }) => findTask(state, name)?.next !== 'done');
    return state.ended === 'failed' || hasMore ? undefined : defaultError;
  },

  getSuggestedCommands: (state, defaults) => (state.ended === 'failed' ? ['resume', ...defaults] : defaults),
};

function getNextEvent(state: RunState, clock: Clock): NewEvent | undefined {
  const nextStep =
    createMergeStep(state) ??
    createTaskStep(state, clock) ??
    createFetchBaseStep(state) ??
    createPremergeStep(state, clock, { isMergeClean: true });
  if (nextStep) return toStartEvent(nextStep);
  if (Object.keys(state.inFlight).length > 0) return undefined;
  if (state.stage === 'baseline') return toStartEvent(createBaselineStep(state));
  if (isAwaitingBranch(state)) return toStartEvent(createStep(state, 'publish'));
  if (state.stage === 'tasks' || !isDrained(state) || getLoopState(state).unpublished.length > 0) return undefined;
  return state.failure
    ? getShutdownEvent(state, 'failed')
    : (toStartEvent(createRecheckStep(state)) ?? getShutdownEvent(state, 'completed'));
}

function applyRunStepResult(state: RunState, step: Step, outcome: Outcome): void {
  const repo = getRepo(state, step.repo);
  if (step.kind === 'recheck') {
    if (outcome.result === 'done') repo.needsRecheck = false;
    else state.failure = outcome.note ?? 'the checks fail on the result';
  } else if (outcome.loop?.command && !outcome.loop.isSetup && !outcome.lacksProgram) {
    // A failing baseline check is allowed, because fixing it is a common purpose of a loop.
    repo.baseChecked = true;
    repo.hasFailingChecks = true;
  } else {
    applyBaselineResult(state, step, outcome);
  }
}

function applyRepositoryStepResult(
  state: RunState,
  _step: Step,
  { landed = [], returned = [], loop: outcomeFields }: Outcome,
): void {
  const loop = getLoopState(state);
  const passed = landed.flatMap(({ task }) => findTaskProgress(state, task)?.name ?? []);
  loop.unpublished = [...loop.unpublished, ...passed].filter((name) => !outcomeFields?.published?.includes(name));
  // The change conflicts with a newly merged base. It gets another round, even beyond `lastRound`.
  for (const task of returned.map(({ task: id }) => getTask(state, id))) {
    const progress = findTaskProgress(state, task.id);
    if (progress && !isTaskFinished(task)) beginRound(progress, task);
  }
}
