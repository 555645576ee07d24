import { countTotalSlots } from '../../../engine/hosts/reducers.ts';
import { applyBaselineResult } from '../../../engine/reducers/repo.ts';
import { transitionTask } from '../../../engine/reducers/task.ts';
import { computePollDelayMs, findCurrentPhase, getOnlyRepo, getRepo, getTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import { patch } from '../../../lib/patch.ts';
import { applyMeasurementResult, hasBaseline, measureBaseline, requestMeasurement } from './measure.ts';
import { evaluateTrial, finalizeTrial, getVerdictReason, rankTrials } from './ranking.ts';
import { findLastRound, findTrial, getTrialsPolicy, getTrialsState, listOpenTrials } from './state.ts';
import { addTrial, advanceTrial } from './trial.ts';

/** If every proposed hypothesis is a known pitfall, the planner is called once more with that feedback. */
const MAX_PLANNER_CALLS = 2;

export function initializeState(state: RunState): void {
  const { goal, hypotheses } = getTrialsPolicy(state);
  state.trials = {
    goal,
    rounds: [],
    trials: [],
    pendingHypotheses: [...hypotheses],
    flagged: [],
    pitfalls: [],
    measurementRequests: [],
    lostJobCounts: {},
    confirmationCount: 0,
    codeCommit: '',
    isRecorded: false,
  };
}

/** Runs after every event: requests pending measurements, and queues a confirmed leader for merging. */
export function advanceState(state: RunState): void {
  const trials = getTrialsState(state);
  if (state.running?.endsWith('.record') && state.running !== trials.recordStep) {
    trials.isRecorded = true;
    trials.recordStep = state.running;
  }
  trials.measurementRequests = trials.measurementRequests.filter(({ job, ended }) => ended || state.jobs?.[job]);
  if (state.ended || state.aborting) return;
  if (state.stage === 'baseline') advanceBaseline(state);
  if (!findCurrentPhase(state)) return;

  measureBaseline(state);
  for (const trial of listOpenTrials(state)) advanceTrial(state, trial);
  const tasks = listOpenTrials(state).map(({ id }) => getTask(state, id));
  const working = tasks.filter(({ stepCount, next }) => stepCount > 0 && next !== 'blocked' && next !== 'rank');
  const unparsedRequests = trials.measurementRequests.filter(({ trial, ended }) => trial && ended);
  const capacity = Math.max(0, countTotalSlots(state) - working.length - unparsedRequests.length);
  state.backlog = tasks
    .flatMap(({ id, stepCount }) => (stepCount === 0 && !state.active.includes(id) ? id : []))
    .slice(0, capacity);

  const [leader] = isRoundReadyToRank(state) && !findLastRound(state)?.winner ? rankTrials(state) : [];
  if (!leader) return;
  const verdictReason = evaluateTrial(state, leader);
  leader.winReason = verdictReason?.why === 'confirmed' ? verdictReason : undefined;
  if (leader.winReason) transitionTask(getTask(state, leader.id), 'merge');
  else requestMeasurement(state, 'confirm', leader.resource, leader);
}

/** Whether the round has no pending measurement or review. */
export function isRoundReadyToRank(state: RunState): boolean {
  const { measurementRequests, pendingHypotheses } = getTrialsState(state);
  const isIdle = measurementRequests.length + pendingHypotheses.length === 0 && !state.hold && hasBaseline(state);
  return isIdle && listOpenTrials(state).every(({ id, measured }) => measured && getTask(state, id).next === 'rank');
}

export function needsHypotheses(state: RunState): boolean {
  const round = findLastRound(state);
  if (!round || round.isPlannerExhausted || state.isUpdating || findCurrentPhase(state)?.tasks.length) return false;
  return round.plannerCallCount < MAX_PLANNER_CALLS && round.number <= getTrialsPolicy(state).rounds;
}

export function applyRunStepResult(state: RunState, step: Step, outcome: Outcome): void {
  const trials = getTrialsState(state);
  const round = findLastRound(state);
  const repo = getRepo(state, step.repo);
  const { result, note = '', commit } = outcome;
  const { proposed = [], screened, admitted = [], flagged = [], ungiven } = outcome.trials ?? {};
  if (step.kind === 'baseline') applyBaselineResult(state, step, outcome);
  else if (step.kind === 'tally') applyMeasurementResult(state, step, outcome);
  else if (step.kind === 'record') {
    // A formatter or linter among the checks may reject `experiments/`.
    if (commit && commit !== repo.tip) {
      repo.tip = commit;
      repo.needsRecheck = state.policy.repos[0]?.hasChecks;
    }
    // If `note` is set without `ungiven`, any trial may be unpublished.
    patch(trials, note ? { ungiven, branchError: note } : { ungiven: [], branchError: undefined });
  } else if (step.kind === 'recheck') {
    repo.needsRecheck = false;
    repo.hasFailingChecks = result !== 'done';
    trials.failedChecks = repo.hasFailingChecks ? note : undefined;
  } else if (step.kind === 'screen') {
    trials.pendingHypotheses.splice(0, screened);
    trials.flagged.push(
      ...flagged.filter((flag) => !trials.flagged.some((existing) => existing.hypothesis === flag.hypothesis)),
    );
    for (const hypothesis of admitted) addTrial(state, hypothesis);
  } else if (step.kind === 'merge_request') {
    const trial = findTrial(state, step.subject);
    const attemptCount = (trial?.mergeFailure?.attemptCount ?? 0) + 1;
    const retryAt = result === 'waiting' ? state.updatedAt + computePollDelayMs(attemptCount) : undefined;
    const isMerged = result === 'done';
    if (trial) patch(trial, { isMerged, mergeFailure: isMerged ? undefined : { note, attemptCount, retryAt } });
  } else if (result === 'done' && round) {
    round.plannerCallCount += 1;
    round.isPlannerExhausted = proposed.length === 0;
    trials.pendingHypotheses.push(...proposed);
    state.invalidResultCount = 0;
  } else if (++state.invalidResultCount > state.policy.limits.planReworks) {
    state.hold = { code: 'no_plan', note, step: step.key };
  }
}

export function applyRepositoryStepResult(state: RunState, _step: Step, { landed = [], returned = [] }: Outcome): void {
  for (const { task, commit } of landed) {
    const trial = findTrial(state, task);
    patch(getTrialsState(state), { codeCommit: commit, failedChecks: undefined });
    if (!trial) continue;
    trial.finalReason = trial.winReason;
    const round = findLastRound(state);
    if (round) round.winner = trial.id;
  }
  for (const { task } of returned) {
    const trial = findTrial(state, task);
    if (trial) trial.measured = undefined;
  }
}

export function finishRound(state: RunState): void {
  const trials = getTrialsState(state);
  const round = findLastRound(state);
  const isEmpty = findCurrentPhase(state)?.tasks.length === 0;
  for (const trial of listOpenTrials(state))
    finalizeTrial(state, trial, getVerdictReason(state, trial) ?? { why: 'outranked', by: round?.winner ?? '' });
  for (const phase of state.phases) phase.finished = true;
  trials.candidate = undefined;
  trials.isRecorded = false;
  state.stage = 'finish';
  const hasMore = !isEmpty && !state.isUpdating && trials.rounds.length < getTrialsPolicy(state).rounds;
  if (hasMore || trials.pendingHypotheses.length > 0) startRound(state);
}

/** Reuses the previous round's baseline if `codeCommit` is unchanged. */
export function startRound(state: RunState): void {
  const { rounds, codeCommit } = getTrialsState(state);
  const last = rounds.at(-1);
  const baseline = last?.commit === codeCommit ? { ...last.baseline } : {};
  rounds.push({ number: rounds.length + 1, commit: codeCommit, baseline, plannerCallCount: 0 });
  startRoundPhase(state);
}

function startRoundPhase(state: RunState): void {
  const number = getTrialsState(state).rounds.length;
  state.phases.push({ id: `round-${number}`, title: `Round ${number}`, plan: '', tasks: [], finished: false });
  state.stage = 'tasks';
}

/** No phase starts until the first baseline is measured, so that `resume` can merge a fix from the base. */
function advanceBaseline(state: RunState): void {
  const trials = getTrialsState(state);
  const repo = getOnlyRepo(state);
  if (!repo.baseChecked || repo.needsBaseUpdate) return;
  if (trials.codeCommit !== repo.tip) {
    trials.codeCommit = repo.tip;
    trials.rounds = [{ number: 1, commit: repo.tip, baseline: {}, plannerCallCount: 0 }];
  }
  measureBaseline(state);
  if (hasBaseline(state)) startRoundPhase(state);
}
