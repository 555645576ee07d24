import { applyBaselineResult } from '../../../engine/reducers/repo.ts';
import { applyReviewApproval } from '../../../engine/reducers/task.ts';
import { findCurrentPhase, getRepo, isDrained, isRoleEnabled, listActiveTasks } from '../../../engine/selectors.ts';
import type { BlockingReason, RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import { patch } from '../../../lib/patch.ts';
import { activatePostponedBlockedTasks, adoptPlan, startCurrentPhase } from './adopt-plan.ts';

declare module '../../../engine/state.ts' {
  interface Stages {
    plan: true;
    plan_review: true;
    approval: true;
    adopt: true;
    milestone: true;
    accept: true;
  }

  interface RunState {
    /** The purpose of the current planning cycle, and the proposed plan. */
    planning?: {
      purpose: 'start' | 'gaps' | 'replan';
      reworks: number;
      proposal?: string;
      pages: NonNullable<Outcome['outline']>[];
    };
    /** The number of times that the current gate has reported gaps to the planner. */
    gapRoundCount?: number;
    /** The blocked tasks that a replan removed from `active`. */
    postponedBlockedIds?: string[];
  }
}

/** Applies the outcome of a run-level step, and selects the next stage. */
export function applyRunStepResult(state: RunState, step: Step, outcome: Outcome): void {
  const holdRun = (code: BlockingReason['code']) => {
    state.hold = { code, note: outcome.note, step: step.key };
  };
  const { limits } = state.policy;
  const { result } = outcome;
  const planning = state.planning ?? { purpose: 'gaps', reworks: 0, pages: [] };

  if (step.agent && result === 'failed') {
    const isPlanner = step.kind === 'plan';
    if (++state.invalidResultCount > (isPlanner ? limits.planReworks : limits.failures))
      holdRun(isPlanner ? 'no_plan' : 'no_verdict');
    return;
  }
  state.invalidResultCount = 0;

  switch (step.kind) {
    case 'baseline':
      applyBaselineResult(state, step, outcome);
      break;
    case 'plan':
      if (result === 'questions') holdRun('questions');
      else {
        state.stage = 'plan_review';
        state.planning = { ...planning, proposal: step.key };
      }
      break;
    case 'plan_review':
      if (result === 'approve') state.stage = 'approval';
      else if (result === 'rework' && ++planning.reworks <= limits.planReworks) state.stage = 'plan';
      else holdRun('plan_review');
      break;
    case 'adopt':
      if (outcome.outline) planning.pages.push(outcome.outline);
      if (!outcome.outline?.more) adoptPlan(state);
      break;
    case 'milestone':
    case 'recheck':
    case 'accept':
      if (result === 'approve') passGate(state);
      else if (step.kind === 'recheck' && result === 'done')
        patch(getRepo(state, step.repo), { needsRecheck: false, hasFailingChecks: false });
      else {
        state.gapRoundCount = (state.gapRoundCount ?? 0) + 1;
        if (state.gapRoundCount <= limits.rounds) startPlanning(state, 'gaps');
        else holdRun('rounds');
      }
      break;
  }
}

/** Advances past every stage that is complete or whose role is disabled. */
export function advanceState(state: RunState): void {
  const isIdleAt = (stage: RunState['stage']) => state.stage === stage && !state.running;
  if (isIdleAt('baseline') && Object.values(state.repos).every((repo) => repo.baseChecked)) {
    state.stage = state.planning?.proposal ? 'approval' : 'plan';
  }
  if (isIdleAt('plan_review') && !isRoleEnabled(state, 'plan_reviewer')) state.stage = 'approval';
  if (isIdleAt('approval') && !state.policy.approvePlan) state.stage = 'adopt';
  if (isIdleAt('approval') && !state.ended) state.hold ??= { code: 'approval' };
  if (isIdleAt('milestone') && !isRoleEnabled(state, 'architect')) passGate(state);
  activatePostponedBlockedTasks(state);
  for (const task of isRoleEnabled(state, 'reviewer') ? [] : listActiveTasks(state)) {
    if (task.next === 'review' && !task.running) applyReviewApproval(state, task);
  }
  if (isIdleAt('tasks') && isDrained(state)) {
    state.stage = 'follow';
    for (const repo of Object.values(state.repos)) repo.needsBaseUpdate = true;
  }
  if (isIdleAt('follow') && isDrained(state) && !findCurrentPhase(state)) state.stage = 'accept';
  if (isIdleAt('accept') && !isRoleEnabled(state, 'acceptor')) state.stage = 'finish';
  // An aborted run that returned to its verified result drops the plan that it was making.
  if (state.ended === 'completed') patch(state, { planning: undefined, gapRoundCount: 0 });
  state.isPlanning = state.planning !== undefined;
}

export function finishPhase(state: RunState, id: string): void {
  for (const phase of state.phases) phase.finished ||= phase.id === id;
  state.stage = findCurrentPhase(state) ? 'milestone' : 'accept';
}

export function startPlanning(state: RunState, purpose: 'start' | 'gaps' | 'replan', proposal?: string): void {
  state.planning = { purpose, reworks: 0, proposal, pages: [] };
  state.invalidResultCount = 0;
  state.interrupted = undefined;
  state.isUpdating = false;
  if (state.stage !== 'baseline') state.stage = proposal ? 'approval' : 'plan';
}

function passGate(state: RunState): void {
  state.gapRoundCount = 0;
  if (state.stage === 'milestone') startCurrentPhase(state);
  else state.stage = 'finish';
}
