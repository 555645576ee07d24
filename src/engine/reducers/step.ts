import { patch } from '../../lib/patch.ts';
import { applyFinalSyncResult, updateFinalSync } from '../final-sync.ts';
import { applyJobStepResult, startJobStep } from '../jobs/reducers.ts';
import type { RunModel } from '../model.ts';
import { getModelRole } from '../model-role.ts';
import { getAttemptRole, getTask, isTaskFinished } from '../selectors.ts';
import type { RunningStep, RunState, UsageTotals } from '../state.ts';
import { listStepTaskIds, type Outcome, type Step } from '../steps.ts';
import { recordUnpricedUsage } from '../unpriced.ts';
import { recordToolErrors, recordWarnings } from '../warnings.ts';
import { requestBranchCheck } from './adoption.ts';
import { applyInspectionResult } from './approval.ts';
import { applyEarlyCheckResult, startEarlyCheck } from './early-checks.ts';
import { applyInterruption, applyMergeInterruption } from './interruption.ts';
import { deferProviderError } from './provider-errors.ts';
import { prepareRestorePoint } from './reopen.ts';
import { applyCommandAvailability, applyFetchBaseResult, applyMergeResult, applyPublishResult } from './repo.ts';
import { updateRetryCause } from './retry-cause.ts';
import { applyRestackResult, updateStack } from './stack.ts';
import { activateTask } from './task.ts';

/** Repository-level steps. They run concurrently with the run's own sequence of steps. */
const REPOSITORY_STEP_REDUCERS = { merge: applyMergeResult, follow: applyFetchBaseResult, publish: applyPublishResult };
const isRepositoryStep = (kind: string): kind is keyof typeof REPOSITORY_STEP_REDUCERS =>
  kind in REPOSITORY_STEP_REDUCERS;

const MAX_FLAKY_CHECKS = 50;

export function startStep(state: RunState, step: Step): void {
  state.inFlight[step.key] = { step, startedAt: state.updatedAt, activeDurationMs: state.activeDurationMs };
  if (step.job) startJobStep(state, step.job);
  else if (step.kind !== 'publish') state.isAwaitingInput = false;
  if (step.slot !== undefined) state.cleanedUp = false;
  updateFinalSync(state, step);
  for (const { task } of step.candidates ?? []) getTask(state, task).running = step.key;

  const task = step.task ? getTask(state, step.task) : undefined;
  const owner = task ?? state;
  owner.stepCount += 1;
  if (step.kind === 'premerge') startEarlyCheck(state, step);
  else if (!isRepositoryStep(step.kind) && !step.job) owner.running = step.key;
  if (step.agent) owner.attempts[getAttemptRole(step.agent.role)] = step.agent.attempt;
  if (!task) return;

  task.base = step.base;
  task.isProbeDue = undefined;
  task.awaitedPaths = undefined;
  if (step.kind !== 'restack') patch(task, { lastSlot: step.slot, lastHost: step.host });
  else if (!step.isProbe) task.stack ??= { entries: [] };
  activateTask(state, task);
}

export function finishStep(model: RunModel, state: RunState, key: string, outcome: Outcome): void {
  const running = state.inFlight[key];
  if (!running) return;
  const { step } = running;
  updateRetryCause(state, step, outcome);
  const isAwaited = releaseStep(state, step);
  recordUsage(state, running, outcome);
  recordWarnings(state, step, outcome);
  recordToolErrors(state, step, outcome);
  applyFlakyChecks(state, key, outcome);
  if (step.kind === 'baseline') applyCommandAvailability(state, step, outcome);

  if (step.job) {
    applyJobStepResult(model, state, step.job, outcome);
  } else if (step.ending) {
    applyFinalSyncResult(state, step, outcome);
  } else if (step.kind === 'premerge') {
    applyEarlyCheckResult(state, step, outcome);
  } else if (step.kind === 'restack') {
    applyRestackResult(state, getTask(state, step.task), running, outcome);
  } else if (isRepositoryStep(step.kind)) {
    applyMergeInterruption(state, step, outcome);
    REPOSITORY_STEP_REDUCERS[step.kind](state, step, outcome);
    model.applyRepositoryStepResult?.(state, step, outcome);
  } else if (step.task) {
    const task = getTask(state, step.task);
    const { commit, base = step.base, isEmpty, submoduleEdits } = outcome;
    if (commit) patch(task, { commit, base, emptyCommit: isEmpty ? commit : undefined, refresh: false });
    if (outcome.supersedes) task.supersedes = outcome.supersedes;
    if (submoduleEdits) task.submoduleEdits = submoduleEdits;
    updateStack(state, task, step, outcome);
    const finalOutcome = isTaskFinished(task) ? undefined : applyInterruption(state, task, step, outcome);
    if (running.isSuperseded) {
      task.interrupted = undefined;
      if (commit) task.inspection = outcome.inspection;
      return;
    }
    if (finalOutcome && step.submission) task.submission = undefined;
    if (finalOutcome && !deferProviderError(model, state, task, running, finalOutcome))
      model.applyTaskStepResult(state, task, step, finalOutcome);
    applyInspectionResult(task, step, outcome);
  } else if (isAwaited) {
    // It takes long, and may be the last step before the run ends.
    if (step.agent) requestBranchCheck(state);
    const finalOutcome = applyInterruption(state, state, step, outcome);
    if (finalOutcome && step.kind === 'clean_up') {
      state.cleanedUp = true;
      state.invalidResultCount = 0;
      prepareRestorePoint(state);
    } else if (finalOutcome) model.applyRunStepResult(state, step, finalOutcome);
  }
}

export function applyStepError(model: RunModel, state: RunState, key: string, error: string): void {
  const running = state.inFlight[key];
  if (!running) return;
  if (state.aborting) {
    // An abort must always complete. Cleanup preserves the worktree of a step that never finished.
    releaseStep(state, running.step);
    if (running.step.kind === 'clean_up') state.cleanedUp = true;
    if (running.step.job) applyJobStepResult(model, state, running.step.job, { result: 'failed', note: error });
    if (running.step.kind === 'publish') applyPublishResult(state, running.step, { result: 'failed', note: error });
  } else {
    running.hasError = true;
    state.hold ??= { code: 'trouble', note: error, step: key };
  }
}

/** Removes `step` from `state.inFlight`. Returns whether the run still awaits its outcome, which a replan discards. */
function releaseStep(state: RunState, step: Step): boolean {
  delete state.inFlight[step.key];
  for (const id of listStepTaskIds(step)) getTask(state, id).running = undefined;
  const isAwaited = state.running === step.key;
  if (isAwaited) state.running = undefined;
  return isAwaited;
}

function recordUsage(state: RunState, running: RunningStep, { usage, ms = 0 }: Outcome): void {
  // Overlapping steps count once, and idle time between steps is excluded.
  state.activeDurationMs = Math.max(state.activeDurationMs, running.activeDurationMs + ms);
  if (!usage) return;
  recordUnpricedUsage(state, running.step, usage);
  const { agent } = running.step;
  for (const spend of [state.spend, ensureRoleUsage(state, agent ? getModelRole(agent) : '')]) {
    spend.calls += 1;
    spend.tokens += usage.tokens;
    if (usage.usd === null) spend.unpriced += 1;
    else spend.usd += usage.usd;
  }
}

function applyFlakyChecks(state: RunState, key: string, { flakyChecks, hasCheckContention }: Outcome): void {
  if (!flakyChecks) return;
  state.flakyChecks = [...new Set([...(state.flakyChecks ?? []), ...flakyChecks])].slice(0, MAX_FLAKY_CHECKS);
  if (hasCheckContention) state.checksSerializedBy ??= key;
}

function ensureRoleUsage(state: RunState, role: string): UsageTotals {
  state.spendByRole ??= [];
  const existing = state.spendByRole.find((spend) => spend.role === role);
  if (existing) return existing;
  const totals = { role, usd: 0, tokens: 0, calls: 0, unpriced: 0 };
  state.spendByRole.push(totals);
  return totals;
}
