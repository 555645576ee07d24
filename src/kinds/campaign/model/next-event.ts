import type { Clock } from '../../../engine/decide/clock.ts';
import { createPremergeStep } from '../../../engine/decide/premerge.ts';
import {
  createBaselineStep,
  createFetchBaseStep,
  createMergeStep,
  createRecheckStep,
} from '../../../engine/decide/repo.ts';
import { getShutdownEvent } from '../../../engine/decide/shutdown.ts';
import { createAgentStep, createStep, toStartEvent } from '../../../engine/decide/step.ts';
import { createTaskStep } from '../../../engine/decide/tasks.ts';
import type { NewEvent } from '../../../engine/events.ts';
import { findCurrentPhase, isDrained, isPlannedTask } from '../../../engine/selectors.ts';
import type { RunningStep, RunState } from '../../../engine/state.ts';
import type { Task } from '../../../engine/task.ts';

export function getNextEvent(state: RunState, clock: Clock): NewEvent | undefined {
  // Until a replan is adopted, running steps continue, but no planned task starts another: it may be dropped.
  const isReplanning = state.planning?.purpose === 'replan';
  const canAdvance = (task: Task) => !(isReplanning && isPlannedTask(task));
  const nextStep =
    createMergeStep(state, canAdvance) ??
    createTaskStep(state, clock, canAdvance) ??
    createFetchBaseStep(state) ??
    createPremergeStep(state, clock, { canAdvance });
  if (nextStep) return toStartEvent(nextStep);
  // Run-level steps read the whole result, so they wait until no step is modifying it.
  const canOverlapReplan = ({ step, stopping }: RunningStep) =>
    step.kind === 'premerge' || (step.task && step.kind !== 'restack' && !stopping);
  const isBlocking = (running: RunningStep) =>
    running.step.kind !== 'publish' && !(isReplanning && canOverlapReplan(running));
  if (Object.values(state.inFlight).some(isBlocking)) return undefined;

  const plan = state.planning?.proposal;
  const phase = findCurrentPhase(state);
  switch (state.stage) {
    case 'baseline':
      return toStartEvent(createBaselineStep(state));
    case 'plan':
      return toStartEvent(createAgentStep(state, clock, 'plan', 'planner'));
    case 'plan_review':
      return toStartEvent(createAgentStep(state, clock, 'plan_review', 'plan_reviewer', { plan }));
    case 'adopt':
      return toStartEvent(createStep(state, 'adopt', { plan, page: state.planning?.pages.length }));
    case 'follow':
      return phase && isDrained(state) ? { type: 'phase_finished', phase: phase.id } : undefined;
    case 'milestone':
      return isDrained(state) ? toStartEvent(createAgentStep(state, clock, 'milestone', 'architect')) : undefined;
    case 'accept':
      return isDrained(state)
        ? toStartEvent(createRecheckStep(state) ?? createAgentStep(state, clock, 'accept', 'acceptor'))
        : undefined;
    case 'finish':
      return isDrained(state)
        ? (toStartEvent(createRecheckStep(state)) ?? getShutdownEvent(state, 'completed'))
        : undefined;
    default:
      return undefined;
  }
}
