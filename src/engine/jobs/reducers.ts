import type { RunModel } from '../model.ts';
import { transitionTask } from '../reducers/task.ts';
import { computePollDelayMs, getTask } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { Outcome } from '../steps.ts';
import { getRemainingJobMs, hasJobEnded, isJobRequired, isResourceUnreachable, listJobs } from './job.ts';
import type { JobStatus, JobStep } from './schema.ts';
import type { Job, ResourceError } from './types.ts';

/** An abort must complete even if a cluster is unreachable. */
const MAX_ABORT_CANCEL_ATTEMPTS = 3;
/** How long a resource may be unreachable before the run asks for user intervention. */
const UNREACHABLE_TIMEOUT_MS = 15 * 60_000;
/** Sites ban an address after repeated login failures. */
const LOGIN_RETRY_DELAY_MS = 30 * 60_000;

export function startJobStep(state: RunState, { id, act }: JobStep): void {
  const job = state.jobs?.[id];
  if (!job) return;
  if (act === 'submit') job.isSent = true;
  if (act !== 'cancel' || job.cancelAttemptCount++ > 0) return;
  job.pollCount = 0;
  // A job's task still receives its result only if the job is cancelled for exceeding the budget.
  if (getRemainingJobMs(state) > 0) job.isDropped = true;
}

/** An outcome without `job` means that the resource was unreachable, so the job's status is unchanged. */
export function applyJobStepResult(
  model: RunModel,
  state: RunState,
  { id }: JobStep,
  { job: status, result, note }: Outcome,
): void {
  const job = state.jobs?.[id];
  if (!job) return;
  const isRefused = result === 'blocked';
  // A run that was awaiting input because of this job continues automatically.
  if (status && isResourceUnreachable(job)) state.isAwaitingInput = false;
  job.resourceError = status ? undefined : createResourceError(job, state.updatedAt, isRefused, note);
  if (status) applyJobStatus(state, job, status);

  if (hasJobEnded(job.status)) endJob(model, state, job);
  else if (!status && state.aborting && job.cancelAttemptCount >= MAX_ABORT_CANCEL_ATTEMPTS) abandonJob(state, job);
  else {
    const delayMs = Math.max(computePollDelayMs(job.pollCount++), isRefused ? LOGIN_RETRY_DELAY_MS : 0);
    job.nextPollAt = state.updatedAt + Math.min(delayMs, getMaxPollDelayMs(state, job));
  }
}

function createResourceError(
  { resourceError }: Job,
  now: number,
  isRefused: boolean,
  note: string | undefined,
): ResourceError {
  const { since = now, unreachableAt } = resourceError ?? {};
  return {
    note,
    since,
    unreachableAt: unreachableAt ?? (isRefused || now - since >= UNREACHABLE_TIMEOUT_MS ? now : undefined),
  };
}

function applyJobStatus(state: RunState, job: Job, status: JobStatus): void {
  const previous = job.status;
  const ms = Math.max(status.ms ?? 0, previous.ms ?? 0);
  state.jobMs = (state.jobMs ?? 0) + ms - (previous.ms ?? 0);
  // A pending job's `note` changes often and does not indicate progress.
  const hasNewState = status.state !== previous.state || status.isHeld !== previous.isHeld;
  if (hasNewState || (status.state === 'running' && status.note !== previous.note)) job.pollCount = 0;
  job.status = { ...status, ms, ref: status.ref ?? previous.ref, node: status.node ?? previous.node };
}

function endJob(model: RunModel, state: RunState, job: Job): void {
  delete state.jobs?.[job.id];
  if (!isJobRequired(state, job) || model.applyJobResult?.(state, job, job.status) || job.task === undefined) return;
  const task = getTask(state, job.task);
  transitionTask(task, 'execute', { role: task.role });
}

function abandonJob(state: RunState, { id, resource, status }: Job): void {
  delete state.jobs?.[id];
  state.orphanedJobs = [...(state.orphanedJobs ?? []), `${resource} ${status.ref ?? id}`];
}

/** Caps the poll interval, so that jobs cannot exceed `budget.job_hours` between polls. */
function getMaxPollDelayMs(state: RunState, { status, cancelAttemptCount, resourceError }: Job): number {
  if (cancelAttemptCount > 0) return state.aborting ? 2000 : Infinity;
  const submittedJobCount = listJobs(state).filter((other) => other.isSent).length;
  return Math.max(
    getRemainingJobMs(state) / submittedJobCount,
    status.state === 'running' && !resourceError ? 1000 : 60_000,
  );
}
