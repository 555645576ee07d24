import type { JobStatus, JobStep } from '../../engine/jobs/schema.ts';
import type { StepContext } from '../../runtime/steps/context.ts';

type JobAction<Result> = (context: StepContext, job: JobStep) => Promise<Result>;

/** One kind of resource that runs jobs. Each action is idempotent, and throws if the resource is unreachable. */
export interface JobRunner {
  /** Returns `queued` to be called again later. */
  submit: JobAction<JobStatus>;
  look: JobAction<JobStatus>;
  /** Called until it returns a terminal status. The job may never have been submitted. */
  cancel: JobAction<JobStatus>;
  /** Whether an action's error `message` requires user action. */
  isPermanentError?(message: string): boolean;
  /** Removes the files of a finished job from the resource. */
  cleanUp?: JobAction<void>;
}
