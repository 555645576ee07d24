import { hash } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { hasJobEnded } from '../../../engine/jobs/job.ts';
import type { JobStatus, JobStep } from '../../../engine/jobs/schema.ts';
import { getModifiedTime, removePath } from '../../../platform/fs/files.ts';
import { readJsonIfExists, writeJson } from '../../../platform/fs/json-file.ts';
import type { StepContext } from '../../../runtime/steps/context.ts';
import { getJobFiles } from '../../../store/job-files.ts';
import { getEnvWithoutSecrets } from '../command.ts';
import type { JobRunner } from '../runner.ts';
import { cancelAndCleanUpJob } from './cancel.ts';
import { runRemoteScript, type ScriptOutput, type SlurmHost } from './host.ts';
import { isPermanentError, isTransientError, parseJobStatus, wasSubmitted } from './parse-status.ts';
import { buildCancelScript, buildPollScript, buildSubmitScript, SlurmSubmission } from './scripts.ts';
import { copyOutput, fetchResults, getCopiedOffsets, sendSnapshot } from './transfer.ts';

/** NFS may hide a new file for a minute. */
const GRACE_PERIOD_MS = 70_000;

export const slurmRunner: JobRunner = {
  async submit(context, job) {
    const files = getJobFiles(context.record.paths, job.id);
    const target = createTarget(context, job);
    const previousTarget = readSubmittedTarget(context, job) ?? target;
    if (wasSubmitted(await queryJob(context, job, previousTarget))) return pollJob(context, job);
    // The job was never submitted, so it uses the resource as `resume --config` has changed it.
    if (!isDeepStrictEqual(previousTarget.cluster, target.cluster)) {
      await cancelAndCleanUpJob(files, target.env);
      return slurmRunner.submit(context, job);
    }
    // Written only after the cluster responds, so that a wrong address can be corrected and does not block a cancel.
    await writeJson(files.submission, SlurmSubmission.parse(target));
    await sendSnapshot(context, job, target);
    const [errorOutput] = (await runRemoteScript(target, buildSubmitScript(target))).refused ?? [];
    if (errorOutput === undefined) return pollJob(context, job);
    if (isTransientError(errorOutput)) throw new Error(errorOutput.trim());
    return { state: 'rejected', note: errorOutput.trim() };
  },

  look: pollJob,
  isPermanentError,

  async cancel(context, job) {
    const target = readSubmittedTarget(context, job);
    if (!target) return { state: 'cancelled' };
    const output = await queryJob(context, job, target, buildCancelScript(target));
    const { isUncertain, ...status } = parseJobStatus(output);
    return collectResults(
      context,
      job,
      target,
      output,
      isUncertain || status.state === 'rejected' ? { ...status, state: 'cancelled', note: undefined } : status,
    );
  },

  async cleanUp(context, job) {
    const files = getJobFiles(context.record.paths, job.id);
    await removePath(files.work);
    await cancelAndCleanUpJob(files, getEnvWithoutSecrets(context));
  },
};

async function pollJob(context: StepContext, job: JobStep): Promise<JobStatus> {
  const target = readSubmittedTarget(context, job) ?? createTarget(context, job);
  const output = await queryJob(context, job, target);
  const { isUncertain, ...status } = parseJobStatus(output);
  const { unknownStatusMarker } = getJobFiles(context.record.paths, job.id);
  if (!isUncertain) rmSync(unknownStatusMarker, { force: true });
  else if (!existsSync(unknownStatusMarker)) writeFileSync(unknownStatusMarker, '');
  if (isUncertain && Date.now() - getModifiedTime(unknownStatusMarker) < GRACE_PERIOD_MS) {
    if (status.state === 'rejected') return { ...status, state: 'pending' };
    return { ...status, state: 'running', note: 'It seems to have ended; waiting for its exit status' };
  }
  return collectResults(context, job, target, output, status);
}

async function queryJob(context: StepContext, job: JobStep, target: SlurmTarget, preamble = ''): Promise<ScriptOutput> {
  const files = getJobFiles(context.record.paths, job.id);
  const output = await runRemoteScript(target, `${preamble}\n${buildPollScript(target, getCopiedOffsets(files))}`);
  await copyOutput(files, output);
  return output;
}

async function collectResults(
  context: StepContext,
  job: JobStep,
  target: SlurmTarget,
  output: ScriptOutput,
  status: JobStatus,
) {
  if (!hasJobEnded(status)) return status;
  const resultsNotice = await fetchResults(context, job, target, output);
  const truncationNotice =
    existsSync(getJobFiles(context.record.paths, job.id).skipped) && 'Its output was too long to copy whole';
  return { ...status, note: [status.note, truncationNotice, resultsNotice].filter(Boolean).join('. ') || undefined };
}

type SlurmTarget = SlurmHost & SlurmSubmission;

/** The cluster that the job was submitted to, even if `resume --config` has since changed its resource. */
function readSubmittedTarget(context: StepContext, { id }: JobStep): SlurmTarget | undefined {
  const submission = readJsonIfExists(getJobFiles(context.record.paths, id).submission, SlurmSubmission);
  return submission && { ...submission, env: getEnvWithoutSecrets(context), tag: context.tag };
}

function createTarget(context: StepContext, { id, resource }: JobStep): SlurmTarget {
  const { paths, spec, state } = context.record;
  const runHash = hash('sha256', `${paths.id} ${state.createdAt}`).slice(0, 12);
  const submission = SlurmSubmission.parse({
    cluster: spec.config.resources?.[resource],
    name: `codearmy-${runHash}-${id}`,
  });
  return { ...submission, env: getEnvWithoutSecrets(context), tag: context.tag };
}
