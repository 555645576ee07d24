import { existsSync } from 'node:fs';
import { hasJobEnded, LOCAL_RESOURCE, PIPELINE_RESOURCE } from '../../engine/jobs/job.ts';
import { JobStatus, type JobStep } from '../../engine/jobs/schema.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { listFilesRecursively } from '../../platform/fs/files.ts';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import { createErrorHandler } from '../../platform/process/logger.ts';
import { maskSecrets } from '../../platform/process/output.ts';
import type { StepContext, StepHandler } from '../../runtime/steps/context.ts';
import { getJobFiles } from '../../store/job-files.ts';
import { getJobResultsDirectory } from './command.ts';
import { localRunner } from './local.ts';
import { pipelineRunner } from './pipeline.ts';
import type { JobRunner } from './runner.ts';
import { slurmRunner } from './slurm/slurm.ts';

const getRunner = ({ resource }: JobStep): JobRunner =>
  resource === LOCAL_RESOURCE ? localRunner : resource === PIPELINE_RESOURCE ? pipelineRunner : slurmRunner;

/**
 * Submits, polls or cancels a job. An error fails the step, which is retried, and leaves the job's status unchanged.
 */
export const runJobStep: StepHandler = async (context) => {
  const { job, key } = context.step;
  if (!job) throw new Error(`${key} has no job`);
  try {
    return { outcome: { result: 'done', job: await runJobAction(context, job) } };
  } catch (error) {
    const note = getErrorMessage(error);
    return { outcome: { result: getRunner(job).isPermanentError?.(note) ? 'blocked' : 'failed', note } };
  }
};

async function runJobAction(context: StepContext, job: JobStep): Promise<JobStatus> {
  const runner = getRunner(job);
  const { end, stdout, stderr } = getJobFiles(context.record.paths, job.id);
  const status = readJsonIfExists(end, JobStatus) ?? context.secrets.redactAll(await runner[job.act](context, job));
  if (!hasJobEnded(status)) return status;

  // Saved first, because the resource no longer has the status after `cleanUp`.
  await writeJson(end, status);
  const files = [stdout, stderr, ...listFilesRecursively(getJobResultsDirectory(context, job))].filter(existsSync);
  for (const file of files)
    await maskSecrets(file, context.secrets.values).catch(createErrorHandler('Cannot mask secrets', { file }));
  await runner.cleanUp?.(context, job);
  return status;
}
