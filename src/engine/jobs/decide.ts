import type { Clock } from '../decide/clock.ts';
import { createStep } from '../decide/step.ts';
import type { RunState } from '../state.ts';
import type { Step } from '../steps.ts';
import { getRemainingJobMs, isExclusiveLocalJob, isJobRequired, LOCAL_RESOURCE, listJobs } from './job.ts';
import type { JobStep } from './schema.ts';
import type { Job } from './types.ts';

/** Bounds concurrent connections to a login node: sshd rejects more than ten simultaneous handshakes. */
const MAX_CONCURRENT_JOB_STEPS = 4;

const CHECK_STEP_KINDS: Step['kind'][] = ['baseline', 'check', 'recheck', 'poll', 'premerge', 'merge'];

/** Returns the next submit, poll or cancel step. Job steps use no slot and are short. */
export function createJobStep(state: RunState, clock: Clock, canSubmit: boolean): Step | undefined {
  const jobs = listJobs(state);
  if (jobs.length === 0) return undefined;
  const busyJobIds = listBusyJobIds(state);
  if (busyJobIds.length >= MAX_CONCURRENT_JOB_STEPS) return undefined;
  const submittedJobs = jobs.filter((job) => job.isSent);
  for (const job of jobs) {
    const action = busyJobIds.includes(job.id)
      ? undefined
      : getNextJobAction(state, clock, job, canSubmit && hasCapacity(state, job, submittedJobs));
    if (action) return createJobActionStep(state, job, action);
  }
  return undefined;
}

/** Starts cancelling one remaining job of a run that is ending. `createJobStep` continues the cancellation. */
export function createJobCancelStep(state: RunState): Step | undefined {
  const job = listJobs(state).find(
    ({ id, cancelAttemptCount }) => cancelAttemptCount === 0 && !listBusyJobIds(state).includes(id),
  );
  return job && createJobActionStep(state, job, 'cancel');
}

const listBusyJobIds = ({ inFlight }: RunState): string[] =>
  Object.values(inFlight).flatMap(({ step }) => step.job?.id ?? []);

function createJobActionStep(state: RunState, job: Job, action: JobStep['act']): Step {
  const { id, resource, trees, task, askedIn, purpose, exclusive } = job;
  return createStep(state, 'job', { job: { id, act: action, resource, trees, task, askedIn, purpose, exclusive } });
}

function getNextJobAction(state: RunState, clock: Clock, job: Job, canSubmit: boolean): JobStep['act'] | undefined {
  const isDue = () => clock.hasReached(job.nextPollAt);
  if (job.cancelAttemptCount > 0) return isDue() ? 'cancel' : undefined;
  if (!isJobRequired(state, job) || (job.isSent && getRemainingJobMs(state) <= 0)) return 'cancel';
  if (job.status.state === 'queued') return canSubmit && isDue() ? 'submit' : undefined;
  return isDue() ? 'look' : undefined;
}

function hasCapacity(state: RunState, job: Job, submittedJobs: Job[]): boolean {
  if (job.isSent) return true;
  const resourceJobs = submittedJobs.filter(({ resource }) => resource === job.resource);
  if (isExclusiveLocalJob(job)) return resourceJobs.length === 0 && !hasRunningLocalCheck(state);
  const capacity = state.policy.capacities?.[job.resource] ?? (job.resource === LOCAL_RESOURCE ? 1 : Infinity);
  return resourceJobs.length < capacity && !resourceJobs.some(isExclusiveLocalJob);
}

const hasRunningLocalCheck = ({ inFlight }: RunState): boolean =>
  Object.values(inFlight).some(
    ({ step }) => !step.host && step.slot !== undefined && CHECK_STEP_KINDS.includes(step.kind),
  );
