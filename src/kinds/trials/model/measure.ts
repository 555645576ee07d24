import { enqueueJob } from '../../../engine/jobs/enqueue.ts';
import { getRemainingJobMs } from '../../../engine/jobs/job.ts';
import { formatJobStatus } from '../../../engine/jobs/messages.ts';
import type { JobStatus } from '../../../engine/jobs/schema.ts';
import type { Job } from '../../../engine/jobs/types.ts';
import { transitionTask } from '../../../engine/reducers/task.ts';
import { getFirstRepoName, getTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import { findMetricMedian, listGoalMetrics } from './metrics.ts';
import { finalizeTrial } from './ranking.ts';
import { TREE_NAMES } from './script.ts';
import {
  findLastRound,
  findMeasurementRequest,
  findTrial,
  getTrialsPolicy,
  getTrialsState,
  type MeasurementRequest,
  type Trial,
} from './state.ts';
import { getConfirmationAlpha } from './statistics.ts';

const MAX_SLOWDOWN_FACTOR = 10;

export const hasBaseline = (state: RunState): boolean => listUnmeasuredResources(state).length === 0;

/** Measures the baseline on each resource, because a trial is compared with the baseline on the same resource. */
export function measureBaseline(state: RunState): void {
  const requestedResources = getTrialsState(state).measurementRequests.flatMap(({ purpose, resource }) =>
    purpose === 'baseline' ? resource : [],
  );
  for (const resource of state.hold ? [] : listUnmeasuredResources(state)) {
    if (!requestedResources.includes(resource)) requestMeasurement(state, 'baseline', resource);
  }
}

/** Finalizes a trial whose measurement hangs. Finishing its task cancels the job and frees the resource. */
export function enforceMeasurementTimeout(state: RunState, trial: Trial): void {
  const { job = '', purpose } = findMeasurementRequest(state, trial) ?? {};
  const { ms: baselineMs = 0 } = findLastRound(state)?.baseline[trial.resource] ?? {};
  // A confirmation runs both trees, `confirmScale` times as often as a first measurement.
  const isConfirming = purpose === 'confirm';
  const expectedMs = isConfirming
    ? (baselineMs + (trial.measured?.ms ?? 0)) * (getTrialsPolicy(state).confirmScale ?? 1)
    : baselineMs;
  if ((state.jobs?.[job]?.status.ms ?? 0) > Math.max(state.policy.limits.checkMs, MAX_SLOWDOWN_FACTOR * expectedMs))
    finalizeTrial(state, trial, {
      why: isConfirming ? 'unmeasured' : 'crashed',
      note: `It took over limits.check, and ${MAX_SLOWDOWN_FACTOR} times as long as expected.`,
    });
}

export function requestMeasurement(
  state: RunState,
  purpose: MeasurementRequest['purpose'],
  resource: string,
  trial?: Trial,
): void {
  const trials = getTrialsState(state);
  const repo = getFirstRepoName(state);
  const baseline = { name: TREE_NAMES.baseline, repo, commit: findLastRound(state)?.commit ?? '' };
  const measuredTree = trial
    ? { name: TREE_NAMES.trial, repo, commit: getTask(state, trial.id).commit ?? '' }
    : baseline;
  const trees = purpose === 'confirm' ? [measuredTree, baseline] : [measuredTree];
  const job = enqueueJob(state, { resource, trees, task: trial?.id, purpose, exclusive: true });
  const metric = purpose === 'confirm' ? trials.goal.primary.name : undefined;
  trials.measurementRequests.push({ job, purpose, resource, commit: measuredTree.commit, trial: trial?.id, metric });
}

/** The output of a job that ran is parsed next. A lost job is requested again, up to `limits.failures` times. */
export function applyJobResult(state: RunState, job: Job, status: JobStatus): boolean {
  const { measurementRequests, lostJobCounts } = getTrialsState(state);
  const request = measurementRequests.find((candidate) => candidate.job === job.id);
  if (!request) return false;
  const trial = findTrial(state, request.trial);
  if (trial) transitionTask(getTask(state, trial.id), 'rank');
  const owner = trial?.id ?? request.resource;
  const note = formatJobStatus({ id: job.id, resource: job.resource, status }, 'en');
  if (status.state === 'succeeded' || status.state === 'failed') {
    request.ended = { node: status.node, ms: status.ms, failure: status.state === 'failed' ? note : undefined };
  } else if (status.state === 'rejected') {
    state.hold ??= { code: 'measure', note };
  } else if (getRemainingJobMs(state) > 0) {
    lostJobCounts[owner] = (lostJobCounts[owner] ?? 0) + 1;
    if (lostJobCounts[owner] <= state.policy.limits.failures) return true;
    if (trial) finalizeTrial(state, trial, { why: 'unmeasured', note });
    else state.hold ??= { code: 'measure', note };
  }
  delete lostJobCounts[owner];
  return true;
}

export function applyMeasurementResult(
  state: RunState,
  step: Step,
  { result, note, trials: outcomeFields }: Outcome,
): void {
  const trials = getTrialsState(state);
  const request = trials.measurementRequests.find(({ job }) => job === step.subject);
  if (!request) return;
  trials.measurementRequests = trials.measurementRequests.filter((candidate) => candidate !== request);
  const { job, commit, resource, purpose, metric = '', ended } = request;
  const { samples = {}, baseline = {} } = outcomeFields ?? {};
  const measurement = { samples, commit, job, node: ended?.node, ms: ended?.ms };
  const trial = findTrial(state, request.trial);
  if (trial?.finalReason) return;

  if (!trial) {
    const missing = listGoalMetrics(trials.goal).filter((name) => findMetricMedian(samples, name) === undefined);
    const missingMetricsError = `It gave no number for ${missing.join(', ')}. ${note ?? ''}`;
    const { baseline = {} } = findLastRound(state) ?? {};
    if (result === 'done' && missing.length === 0) baseline[resource] = measurement;
    else state.hold ??= { code: 'measure', note: result === 'done' ? missingMetricsError : note };
  } else if (result !== 'done') {
    // In a confirmation, the baseline may be the one that failed.
    finalizeTrial(state, trial, { why: purpose === 'confirm' ? 'unmeasured' : 'crashed', note });
  } else if (purpose === 'confirm') {
    trial.confirmation = { ...measurement, baseline, metric, alpha: getConfirmationAlpha(++trials.confirmationCount) };
  } else {
    trial.measured = measurement;
  }
}

const listUnmeasuredResources = (state: RunState): string[] =>
  getTrialsPolicy(state).resources.filter((resource) => !Object.hasOwn(findLastRound(state)?.baseline ?? {}, resource));
