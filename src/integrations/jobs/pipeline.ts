import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { FORGE_NAMES } from '../../engine/forges.ts';
import { hasJobEnded } from '../../engine/jobs/job.ts';
import type { JobStatus, JobStep } from '../../engine/jobs/schema.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import type { StepContext } from '../../runtime/steps/context.ts';
import { getJobFiles } from '../../store/job-files.ts';
import { ignoreNotFound, isPermanentForgeError, readJobLog } from '../forge/errors.ts';
import type { Forge, Pipeline } from '../forge/forge.ts';
import { openRunForge } from '../forge/open.ts';
import { getPipelineTarget } from '../forge/pipelines.ts';
import { type Branch, deleteBranch, pushToForge } from '../forge/push.ts';
import type { JobRunner } from './runner.ts';

/** About ten minutes. A push starts its pipeline within seconds, if it starts one at all. */
const MAX_POLLS_BEFORE_START = 28;
const MAX_LOG_COUNT = 3;
const MAX_LOG_LENGTH = 200_000;

/** A pipeline on the forge. It is started only by a push, which is idempotent. Other pipelines are never cancelled. */
export const pipelineRunner: JobRunner = {
  async submit(context, job) {
    const forge = await openRunForge(context.record);
    if (!forge) return { state: 'rejected', note: `${FORGE_NAMES} is no longer configured.` };
    const { temporaryBranch, ref } = getPipelineTarget(context.record, job);
    try {
      if (temporaryBranch) await pushToForge(forge, context.record, temporaryBranch);
      const forgePipeline = await findPipeline(forge, context, job);
      if (forgePipeline) return await collectJobStatus(forge, context, job, forgePipeline);
      return temporaryBranch || (await resolveRef(forge, ref))
        ? { state: 'pending', note: 'No pipeline has started yet.' }
        : { state: 'rejected', note: `The project has no pipeline, branch or tag ${ref}.` };
    } catch (error) {
      if (isPermanentForgeError(error)) return { state: 'rejected', note: getErrorMessage(error) };
      throw error;
    }
  },

  async look(context, job) {
    const forge = await openRunForge(context.record);
    const forgePipeline = forge && (await findPipeline(forge, context, job));
    if (forgePipeline) return collectJobStatus(forge, context, job, forgePipeline);
    const jobState = context.record.state.jobs?.[job.id];
    if (jobState?.status.ref || !forge) return { state: 'lost', note: 'The pipeline can no longer be found.' };
    return jobState && jobState.pollCount < MAX_POLLS_BEFORE_START
      ? jobState.status
      : { state: 'rejected', note: "No pipeline started. The project's CI may not run for this branch." };
  },

  async cancel(context, job) {
    await withTemporaryBranch(context, job, async (forge) => {
      const pipeline = await findPipeline(forge, context, job);
      if (pipeline && !hasJobEnded(pipeline)) await forge.cancelPipeline(pipeline.id);
    });
    return { state: 'cancelled' };
  },

  cleanUp: (context, job) =>
    withTemporaryBranch(context, job, (forge, temporaryBranch) => deleteBranch(forge, context.record, temporaryBranch)),
};

/** Once the job has a pipeline id, a newer pipeline of the same branch does not replace it. */
async function findPipeline(forge: Forge, { record }: StepContext, job: JobStep): Promise<Pipeline | undefined> {
  const { ref, temporaryBranch } = getPipelineTarget(record, job);
  const id = record.state.jobs?.[job.id]?.status.ref ?? ref.match(/^#?(\d+)$/)?.[1];
  if (id) return forge.getPipeline(id).catch(ignoreNotFound);
  if (temporaryBranch) return forge.findLatestPipeline({ ref, commit: temporaryBranch.commit });
  // Filter by both, to exclude pipelines of an earlier commit or of another branch at the same commit.
  const head = await forge.findBranchHead(ref);
  const commit = head ?? (await forge.findTagCommit(ref));
  // The pipeline of a merge request has a separate ref.
  return (await forge.findLatestPipeline({ ref, commit })) ?? (head ? forge.findLatestPipeline({ commit }) : undefined);
}

const resolveRef = async (forge: Forge, ref: string) => (await forge.findBranchHead(ref)) ?? forge.findTagCommit(ref);

async function collectJobStatus(
  forge: Forge,
  { record }: StepContext,
  job: JobStep,
  pipeline: Pipeline,
): Promise<JobStatus> {
  const { id, status, state, url } = pipeline;
  if (state === 'failed') {
    const jobs = (await forge.listFailedJobs(id)).slice(0, MAX_LOG_COUNT);
    const logs = [];
    for (const failedJob of jobs) {
      const text = await readJobLog(failedJob);
      logs.push(`${text.slice(-MAX_LOG_LENGTH).trimEnd()}\n[The end of the failed job ${failedJob.name}]\n`);
    }
    const { stdout } = getJobFiles(record.paths, job.id);
    mkdirSync(dirname(stdout), { recursive: true });
    writeFileSync(stdout, logs.join('\n'));
  }
  return { state, ref: id, note: `${status}, ${url}` };
}

/** Ignores permanent errors, which must not block the run. */
async function withTemporaryBranch(
  { record }: StepContext,
  job: JobStep,
  operation: (forge: Forge, temporaryBranch: Branch) => Promise<void>,
): Promise<void> {
  const { temporaryBranch } = getPipelineTarget(record, job);
  try {
    const forge = temporaryBranch && (await openRunForge(record));
    if (forge) await operation(forge, temporaryBranch);
  } catch (error) {
    if (!isPermanentForgeError(error)) throw error;
  }
}
