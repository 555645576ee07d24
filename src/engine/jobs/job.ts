import type { Policy } from '../policy.ts';
import type { RunState } from '../state.ts';
import type { JobRequest, JobStatus } from './schema.ts';
import type { Job } from './types.ts';

export const LOCAL_RESOURCE = 'local';
/** The pseudo-resource of a job that is a forge pipeline. */
export const PIPELINE_RESOURCE = 'pipeline';
/** In a job with several trees of one repository, the name of a sibling symlink to the tree in use. */
export const CURRENT_TREE_LINK = '.current';
export const HOUR_MS = 3_600_000;

export const listJobs = (state: RunState): Job[] => Object.values(state.jobs ?? {});

export const hasJobEnded = ({ state }: JobStatus): boolean => !['queued', 'pending', 'running'].includes(state);

export const listResourceNames = ({ capacities = {} }: Policy): string[] => [
  ...new Set([LOCAL_RESOURCE, ...Object.keys(capacities)]),
];

export const hasResource = (policy: Policy, name: string): boolean => listResourceNames(policy).includes(name);

/** A task's job is no longer required once the task is cancelled, replaced or retried. */
export const isJobRequired = (state: RunState, job: Job): boolean =>
  !job.isDropped && !state.aborting && (job.task === undefined || state.tasks[job.task]?.wait?.job === job.id);

export const isResourceUnreachable = ({ resourceError }: Job): boolean => resourceError?.unreachableAt !== undefined;

/** Whether no job can end without user intervention. Unsubmitted jobs are queued behind submitted ones. */
export function areAllJobsUnreachable(state: RunState): boolean {
  const submittedJobs = listJobs(state).filter(({ isSent }) => isSent);
  return submittedJobs.length > 0 && submittedJobs.every(isResourceUnreachable);
}

export const isExclusiveLocalJob = ({ exclusive, resource }: JobRequest): boolean =>
  exclusive === true && resource === LOCAL_RESOURCE;

/** No check starts while an exclusive local job is running or queued. */
export const hasExclusiveLocalJob = (state: RunState): boolean => listJobs(state).some(isExclusiveLocalJob);

/** Infinite where `budget.job_hours` is unset. */
export const getRemainingJobMs = ({ policy, jobMs = 0 }: RunState): number =>
  (policy.budget.jobHours ?? Infinity) * HOUR_MS - jobMs;

export function scheduleImmediatePoll(job: Job): void {
  job.nextPollAt = 0;
  job.pollCount = 0;
}
