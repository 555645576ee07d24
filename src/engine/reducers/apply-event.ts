import { patch } from '../../lib/patch.ts';
import type { Control } from '../controls.ts';
import type { CreatedEvent, RunEvent } from '../events.ts';
import { markHostsUnavailable, updateHost } from '../hosts/reducers.ts';
import { scheduleImmediatePoll } from '../jobs/job.ts';
import type { ControlReducers, RunModel } from '../model.ts';
import type { RunState } from '../state.ts';
import { chargeUnpricedUsage } from '../unpriced.ts';
import { validateControl } from '../validate-control.ts';
import { activateAdoptions, requestBranchCheck } from './adoption.ts';
import { applyApproval, blockUnapprovedChanges, isChangeApproval } from './approval.ts';
import { CONTROL_REDUCERS } from './control.ts';
import { pruneEarlyChecks } from './early-checks.ts';
import { activateDeferredTasks } from './feedback.ts';
import { resolveDeferredFailures } from './provider-errors.ts';
import { restoreVerifiedResult } from './reopen.ts';
import { PUBLISH_INTERVAL_MS } from './repo.ts';
import { applyStepError, finishStep, startStep } from './step.ts';

/** A person often commits to the result branch before sending one of these. */
const BRANCH_CHECK_COMMANDS = ['resume', 'retry', 'answer', 'replan', 'update', 'followup', 'revert'];

export function createState(model: RunModel, created: CreatedEvent): RunState {
  const { seq, at, policy, bases } = created;
  const repos = policy.repos.map(({ name, hasSetup, hasChecks }) => {
    const base = bases[name] ?? '';
    return [
      name,
      {
        base,
        tip: base,
        baseChecked: !hasSetup && !hasChecks,
        needsBaseUpdate: false,
        publishAfter: at + PUBLISH_INTERVAL_MS,
      },
    ];
  });
  const state: RunState = {
    seq,
    createdAt: at,
    updatedAt: at,
    policy,
    repos: Object.fromEntries(repos),
    stage: 'baseline',
    plans: [],
    phases: [],
    tasks: {},
    backlog: [],
    active: [],
    stepCount: 0,
    attempts: {},
    invalidResultCount: 0,
    processLossCount: 0,
    inFlight: {},
    outages: {},
    rejectedModels: [],
    spend: { usd: 0, tokens: 0, calls: 0, unpriced: 0 },
    activeDurationMs: 0,
    controls: [],
    cleanedUp: false,
    isAwaitingInput: false,
  };
  model.initializeState(state, created);
  advanceState(model, state);
  return state;
}

/**
 * Applies `event` to `state`. The workflow, `status`, the reports and recovery all derive the state with this reducer.
 * It mutates `state`, because a copy for each event would make a 10,000-task run quadratic.
 */
export function applyEvent(model: RunModel, state: RunState, event: RunEvent): void {
  state.seq = event.seq;
  state.updatedAt = event.at;
  switch (event.type) {
    case 'control':
      applyControl(model, state, event.control);
      break;
    case 'step_started':
      startStep(state, event.step);
      break;
    case 'step_finished':
      finishStep(model, state, event.key, event.outcome);
      break;
    case 'step_stuck':
      applyStepError(model, state, event.key, event.error);
      break;
    case 'host':
      updateHost(state, event.host);
      break;
    case 'job_woken': {
      const job = state.jobs?.[event.job];
      if (job) scheduleImmediatePoll(job);
      break;
    }
    case 'phase_finished':
      model.finishPhase?.(state, event.phase);
      break;
    case 'parked':
      state.isAwaitingInput = true;
      break;
    case 'ended':
      patch(state, { ended: event.result, isAwaitingInput: false, paused: undefined, hold: undefined });
      state.abortingUpdate = undefined;
      if (event.result === 'completed') markCompleted(state);
      patch(state, { restorePoint: undefined, nextRestorePoint: undefined });
      markHostsUnavailable(state);
      break;
  }
  chargeUnpricedUsage(state);
  advanceState(model, state);
  if (state.hasDeferredFailures) {
    resolveDeferredFailures(model, state, event.type === 'deferral_ended');
    advanceState(model, state);
  }
  pruneEarlyChecks(state);
}

/** Applies the transitions that need no step. */
function advanceState(model: RunModel, state: RunState): void {
  activateAdoptions(model, state);
  model.advanceState(state);
  activateDeferredTasks(state);
  blockUnapprovedChanges(state);
}

function applyControl(model: RunModel, state: RunState, control: Control): void {
  state.controls.push(control.id);
  if (validateControl(model, state, control)) return;
  state.isAwaitingInput = false;
  if (state.finalSync) state.finalSync.isDone = false;
  if (control.forge) state.policy = { ...state.policy, hasForge: true, forge: control.forge };
  const reducers: ControlReducers = { ...CONTROL_REDUCERS, ...model.controls };
  // Any other command cancels the pending abort of an update.
  if (control.command !== 'abort' && control.command !== 'pause') state.abortingUpdate = undefined;
  if (isChangeApproval(control)) applyApproval(state, control);
  else reducers[control.command]?.(state, control);
  if (BRANCH_CHECK_COMMANDS.includes(control.command)) requestBranchCheck(state);
  if (!state.aborting) return;
  for (const { step, hasError } of Object.values(state.inFlight))
    if (hasError) applyStepError(model, state, step.key, 'The step failed with an internal error before the abort.');
}

function markCompleted(state: RunState): void {
  if (state.aborting) restoreVerifiedResult(state);
  state.aborting = undefined;
  for (const repo of Object.values(state.repos))
    patch(repo, { completedTip: repo.tip, offeredHead: undefined, adoptions: undefined });
}
