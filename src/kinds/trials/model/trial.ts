import { removeClosingPhrases } from '../../../engine/commit-message.ts';
import { applyVoteResult, startPanelReview } from '../../../engine/panel.ts';
import { applyTaskStepResult, createTask, transitionTask } from '../../../engine/reducers/task.ts';
import { findCurrentPhase, findRunningStep, getFirstRepoName, getTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import type { Task } from '../../../engine/task.ts';
import { patch } from '../../../lib/patch.ts';
import { toTitle } from '../../../lib/text.ts';
import { enforceMeasurementTimeout, hasBaseline, requestMeasurement } from './measure.ts';
import { finalizeTrial, findMetricFailure } from './ranking.ts';
import type { Hypothesis } from './schemas.ts';
import {
  findLastRound,
  findMeasurementRequest,
  findTrial,
  getTrialsPolicy,
  getTrialsState,
  type Trial,
} from './state.ts';

export function addTrial(state: RunState, hypothesis: Hypothesis & { slug: string }): void {
  const { trials, rounds } = getTrialsState(state);
  const { resources } = getTrialsPolicy(state);
  const id = `trial-${trials.length + 1}`;
  const resource = hypothesis.resource ?? resources[trials.length % resources.length] ?? '';
  trials.push({ ...hypothesis, id, resource, round: rounds.length, reviews: [] });
  state.tasks[id] = createTask({
    id,
    title: getHypothesisTitle(hypothesis),
    phase: findCurrentPhase(state)?.id ?? '',
    repo: getFirstRepoName(state),
    kind: 'code',
    needs: [],
    scopes: [],
    hasOwnChecks: false,
    landsAsIs: true,
  });
  findCurrentPhase(state)?.tasks.push(id);
}

export const getHypothesisTitle = ({ title, hypothesis }: Hypothesis): string =>
  removeClosingPhrases(toTitle(title || hypothesis));

/** A trial is implemented and checked like any task, then measured, then reviewed with its metrics. */
export function applyTrialStepResult(state: RunState, task: Task, step: Step, outcome: Outcome): void {
  const trial = findTrial(state, task.id);
  if (trial && step.kind === 'review') applyTrialReviewResult(state, trial, step, outcome);
  else if (trial) applyImplementationResult(state, trial, step, outcome);
  else applyTaskStepResult(state, task, step, outcome);
}

/** Requests the measurement or review that an idle trial lacks. A `steer` can make it eligible for review. */
export function advanceTrial(state: RunState, trial: Trial): void {
  const task = getTask(state, trial.id);
  if (task.next === 'cancelled' && !findRunningStep(state, task)?.step.candidates)
    trial.finalReason = { why: 'cancelled', note: task.reason?.note };
  if (task.next === 'wait') enforceMeasurementTimeout(state, trial);
  if (task.next === 'merge' && !task.running) transitionTask(task, 'rank');
  if (task.next !== 'rank' || findMeasurementRequest(state, trial)) return;

  if (!trial.measured) {
    if (hasBaseline(state) && !state.hold) requestMeasurement(state, 'measure', trial.resource, trial);
  } else if (!trial.isReviewed && !findMetricFailure(state, trial) && !findLastRound(state)?.winner) {
    const { panel } = getTrialsPolicy(state);
    if (panel.length > 0) startPanelReview(task, panel);
    else trial.isReviewed = true;
  }
}

function applyImplementationResult(state: RunState, trial: Trial, step: Step, outcome: Outcome): void {
  const task = getTask(state, trial.id);
  const { lines, touched } = outcome.trials ?? {};
  if (step.agent || step.submission)
    patch(trial, { lines, measured: undefined, confirmation: undefined, isReviewed: false });
  applyTaskStepResult(state, task, step, outcome);
  if (touched) finalizeTrial(state, trial, { why: 'protected', note: touched.join(', ') });
  else if (outcome.result === 'unchanged' && lines === 0) finalizeTrial(state, trial, { why: 'unchanged' });
  else if (task.next === 'review' || task.next === 'merge') transitionTask(task, 'rank');
  else if (task.reason?.code === 'failures')
    finalizeTrial(state, trial, { why: step.kind === 'check' ? 'checks' : 'unfinished', note: outcome.note });
}

function applyTrialReviewResult(state: RunState, trial: Trial, step: Step, outcome: Outcome): void {
  const task = getTask(state, trial.id);
  const stance = outcome.trials?.stance;
  if (stance)
    trial.reviews.push({ reviewer: step.agent?.role ?? '', stance, note: outcome.note ?? '', step: step.key });
  const votes = applyVoteResult(state, task, step, outcome);
  if (!votes) return;
  trial.isReviewed = true;
  const isBlocked = votes.some(({ result }) => result !== 'approve');
  transitionTask(task, isBlocked && ++task.reworkCount <= state.policy.limits.reworks ? 'execute' : 'rank');
}
