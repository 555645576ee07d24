import type { JobRequest, JobStatus } from './schema.ts';

/** A job that has not ended. */
export interface Job extends JobRequest {
  id: string;
  status: JobStatus;
  /** A submission was attempted, so the job may exist on the resource regardless of `status`. */
  isSent?: boolean;
  isDropped?: boolean;
  cancelAttemptCount: number;
  /** The time of the next poll, and the number of polls since the job's state last changed. */
  nextPollAt: number;
  pollCount: number;
  /** Cleared when the resource responds again. */
  resourceError?: ResourceError;
}

export interface ResourceError {
  /** The error of the last connection attempt. */
  note?: string;
  since: number;
  /** When the error was classified as permanent. Retries continue regardless. */
  unreachableAt?: number;
}
