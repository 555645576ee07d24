import type { Language } from '../../engine/explain-messages.ts';
import { hasJobEnded, isResourceUnreachable, listJobs } from '../../engine/jobs/job.ts';
import { formatJobStatus, formatResourceError } from '../../engine/jobs/messages.ts';
import type { JobStep } from '../../engine/jobs/schema.ts';
import type { RunState } from '../../engine/state.ts';
import type { Outcome } from '../../engine/steps.ts';

/** A job may be polled for days, so only its submission, a hold, its end and errors are reported. */
export function createJobLogEntries(state: RunState, step: JobStep, { job: jobStatus }: Outcome, language: Language) {
  const taskPrefix = step.task ? `${step.task}: ` : '';
  if (!jobStatus) return createJobErrorEntries(state, step, language);
  const text = taskPrefix + formatJobStatus({ ...step, status: jobStatus }, 'en');
  if (hasJobEnded(jobStatus))
    return [{ level: jobStatus.state === 'succeeded' ? ('info' as const) : ('warn' as const), text }];
  if (state.jobs?.[step.id]?.pollCount !== 1 || step.act === 'cancel') return [];
  if (!jobStatus.isHeld) return [{ level: 'detail' as const, text }];
  const heldText = taskPrefix + formatJobStatus({ ...step, status: jobStatus }, language);
  return [{ level: 'bad' as const, topic: 'trouble' as const, text: heldText }];
}

function createJobErrorEntries(state: RunState, { id, resource }: JobStep, language: Language) {
  const job = state.jobs?.[id];
  if (!job?.resourceError) return [];
  const otherJobs = listJobs(state).filter((other) => other !== job && other.resource === resource);
  const { since, unreachableAt } = job.resourceError;
  if (unreachableAt === state.updatedAt && !otherJobs.some(isResourceUnreachable))
    return [{ level: 'bad' as const, topic: 'trouble' as const, text: formatResourceError(job, language) }];
  const isFirstError = since === state.updatedAt && !otherJobs.some(({ resourceError }) => resourceError);
  return [{ level: isFirstError ? ('warn' as const) : ('trace' as const), text: formatResourceError(job, 'en') }];
}
