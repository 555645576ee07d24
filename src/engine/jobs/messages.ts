import { type Language, STATUS_MESSAGES } from '../explain-messages.ts';
import type { RunState } from '../state.ts';
import { isResourceUnreachable, listJobs } from './job.ts';
import type { JobStatus } from './schema.ts';
import type { Job } from './types.ts';

const en = {
  states: {
    queued: 'waits to be submitted',
    pending: 'is pending',
    running: 'is running',
    succeeded: 'succeeded',
    failed: 'failed',
    cancelled: 'was cancelled',
    lost: 'was lost',
    rejected: 'was rejected',
  } satisfies Record<JobStatus['state'], string>,
  cancelling: 'is being cancelled',
  held: 'is held, and starts only after a person releases it',
  job: (id: string, location: string, state: string) => `${id} on ${location} ${state}`,
  exit: (code: number) => ` with exit ${code}`,
  retrying: (resource: string) => `Still trying to reach ${resource}`,
  unreachable: (resource: string) => `Jobs cannot reach ${resource}, and need a person`,
  orphaned: 'These jobs could not be reached, and may still be running; `codearmy clean` tries again',
};

const zh: typeof en = {
  states: {
    queued: '等待提交',
    pending: '正在排队',
    running: '正在运行',
    succeeded: '已成功',
    failed: '已失败',
    cancelled: '已取消',
    lost: '已丢失',
    rejected: '被拒绝',
  },
  cancelling: '正在取消',
  held: '已被挂起，需人工释放后才会开始',
  job: (id, location, state) => `${location} 上的 ${id} ${state}`,
  exit: (code) => `，退出码 ${code}`,
  retrying: (resource) => `仍在尝试连接 ${resource}`,
  unreachable: (resource) => `作业无法连接 ${resource}，需要人工处理`,
  orphaned: '以下作业无法联系，可能仍在运行；`codearmy clean` 会再次尝试',
};

const JOB_MESSAGES = { en, zh };

/** Such as "job-2 on gpu (4711, node n1) failed with exit 3." */
export function formatJobStatus(
  { id, resource, status, cancelAttemptCount }: Pick<Job, 'id' | 'resource' | 'status'> & Partial<Job>,
  language: Language,
): string {
  const messages = JOB_MESSAGES[language];
  const location = [status.ref, status.node].filter(Boolean).join(', ');
  const stateText = status.isHeld ? messages.held : messages.states[status.state];
  const state = cancelAttemptCount ? messages.cancelling : stateText + (status.exit ? messages.exit(status.exit) : '');
  return STATUS_MESSAGES[language].sentence(
    messages.job(id, location ? `${resource} (${location})` : resource, state),
    status.note,
  );
}

export function formatResourceError(job: Job, language: Language): string {
  const message = JOB_MESSAGES[language][isResourceUnreachable(job) ? 'unreachable' : 'retrying'](job.resource);
  return STATUS_MESSAGES[language].sentence(message, job.resourceError?.note);
}

/** Returns one line for each unreachable resource, and one for orphaned jobs. */
export function listJobErrors(state: RunState, language: Language): string[] {
  const { sentence } = STATUS_MESSAGES[language];
  const jobs = listJobs(state);
  const jobsByResource = new Map(
    [...jobs.filter((job) => job.resourceError), ...jobs.filter(isResourceUnreachable)].map((job) => [
      job.resource,
      job,
    ]),
  );
  return [
    ...[...jobsByResource.values()].map((job) => formatResourceError(job, language)),
    ...(state.orphanedJobs ? [sentence(JOB_MESSAGES[language].orphaned, state.orphanedJobs.join(', '))] : []),
  ];
}
