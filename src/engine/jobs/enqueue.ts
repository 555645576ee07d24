import { patch } from '../../lib/patch.ts';
import { getTask } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { JobRequest } from './schema.ts';

/** Queues a job, and makes its task wait for it. The engine submits, polls and cancels it. */
export function enqueueJob(state: RunState, request: JobRequest): string {
  state.jobCount = (state.jobCount ?? 0) + 1;
  const id = `job-${state.jobCount}`;
  state.jobs ??= {};
  state.jobs[id] = { ...request, id, status: { state: 'queued' }, cancelAttemptCount: 0, nextPollAt: 0, pollCount: 0 };
  if (request.task !== undefined) patch(getTask(state, request.task), { next: 'wait', wait: { at: 0, job: id } });
  return id;
}
