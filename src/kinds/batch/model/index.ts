import type { Clock } from '../../../engine/decide/clock.ts';
import { createPremergeStep } from '../../../engine/decide/premerge.ts';
import { createBaselineStep, createFetchBaseStep, createMergeStep } from '../../../engine/decide/repo.ts';
import { getShutdownEvent } from '../../../engine/decide/shutdown.ts';
import { createStep, findFreeSlot, toStartEvent } from '../../../engine/decide/step.ts';
import { createTaskStep } from '../../../engine/decide/tasks.ts';
import type { NewEvent } from '../../../engine/events.ts';
import type { RunModel } from '../../../engine/model.ts';
import { applyBaselineResult } from '../../../engine/reducers/repo.ts';
import { isTakenOver } from '../../../engine/reducers/takeover.ts';
import { findCurrentPhase, getOnlyRepo, isDrained, listActiveTasks } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import { updateCircuitBreaker } from './circuit-breaker.ts';
import { batchControls, getSuggestedCommands, validateControl } from './controls.ts';
import { applyItemStepResult, getCurrentStageName, moveToGraveyard } from './item.ts';
import { applyMergeTaskStepResult, applyRepositoryStepResult } from './merges.ts';
import { applyDrawResult, applyFinalizeResult, applyPushResult, finishRound } from './rounds.ts';
import { batchSchemas, REFINER } from './spec.ts';
import { getBatchPolicy, getBatchState, getCurrentStage, getItemTasks, isItem } from './state.ts';

/** Processes queues in rounds: select items, execute, merge the base, finalize, push, checkpoint. */
export const batchModel: RunModel = {
  name: 'batch',
  schemas: batchSchemas,
  initializeState(state) {
    state.batch = {
      round: 0,
      next: 'draw',
      hasForbiddenTerm: false,
      pushAttemptCount: 0,
      nextPushAt: 0,
      credits: {},
      failedItemIdsByRole: {},
      census: { count: 0, waiting: 0, skipped: 0 },
      consecutiveFailureCounts: { builds: 0, forbidden: 0, graveyard: 0 },
    };
  },
  getNextEvent,
  applyTaskStepResult(state, task, step, outcome) {
    if (outcome.forbidden) getBatchState(state).hasForbiddenTerm = true;
    if (!isItem(task)) return applyMergeTaskStepResult(state, task, step, outcome);
    applyItemStepResult(state, task, step, outcome);
    updateCircuitBreaker(state, task, step, outcome);
  },
  applyRunStepResult(state, step, outcome) {
    if (outcome.forbidden) getBatchState(state).hasForbiddenTerm = true;
    for (const { item } of getItemTasks(state, outcome.filed ?? [])) item.isResultPersisted = true;
    if (step.kind === 'baseline') applyBaselineResult(state, step, outcome);
    else if (step.kind === 'draw') applyDrawResult(state, step, outcome);
    else if (step.kind === 'finalize') applyFinalizeResult(state, outcome);
    else applyPushResult(state, step, outcome);
  },
  applyRepositoryStepResult,
  finishPhase: finishRound,
  advanceState,
  controls: batchControls,
  validateControl,
  getSuggestedCommands,
};

function getNextEvent(state: RunState, clock: Clock): NewEvent | undefined {
  const nextStep =
    createMergeStep(state) ??
    createTaskStep(state, clock) ??
    (state.running ? undefined : createFetchBaseStep(state)) ??
    createPremergeStep(state, clock);
  if (nextStep) return toStartEvent(nextStep);
  // Run-level steps read the whole result, so they wait until no step is modifying it.
  if (!isDrained(state) || Object.values(state.inFlight).some(({ step }) => step.kind !== 'publish')) return undefined;
  if (state.stage === 'baseline') return toStartEvent(createBaselineStep(state));

  const { next, nextPushAt } = getBatchState(state);
  switch (next) {
    case 'draw':
    case 'finalize':
      return toStartEvent(createStep(state, next, { slot: findFreeSlot(state) }));
    case 'push':
      return clock.hasReached(nextPushAt) ? toStartEvent(createStep(state, 'push')) : undefined;
    case 'checkpoint':
      return { type: 'phase_finished', phase: findCurrentPhase(state)?.id ?? '' };
    default:
      return getShutdownEvent(state, state.failure === undefined ? 'completed' : 'failed');
  }
}

function advanceState(state: RunState): void {
  const [batch, repo] = [getBatchState(state), getOnlyRepo(state)];
  state.hasModelChecks = getBatchPolicy(state).hasCommands;
  for (const task of [...listActiveTasks(state), ...getItemTasks(state, state.backlog.slice(0, 1))]) {
    if (isItem(task) && task.next === 'blocked' && task.reason?.code !== 'approval' && !isTakenOver(task)) {
      // A blocked item must not make the remaining items wait for user input.
      const { code, ...cause } = task.reason ?? {};
      moveToGraveyard(
        state,
        task,
        code === 'no_verdict' ? 'panel' : code === 'merges' ? 'merge' : getCurrentStageName(state, task),
        cause,
      );
    } else if (task.next === 'execute' || task.next === 'wait') {
      task.role = isItem(task) && !task.item.requestedChanges ? getCurrentStage(state, task).role : REFINER;
    }
  }
  if (batch.next === 'items' && isDrained(state)) {
    batch.next = 'finalize';
    repo.needsBaseUpdate = true;
  }
  if (batch.next === 'checkpoint' && !findCurrentPhase(state)) finishRound(state);
  const needsBaseline = !repo.baseChecked || (state.phases.length === 0 && repo.needsBaseUpdate);
  state.stage = needsBaseline ? 'baseline' : batch.next === 'end' ? 'finish' : 'tasks';
}
