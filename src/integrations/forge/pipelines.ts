import { getForgeProjectRepo } from '../../config/forge.ts';
import { listJobs, PIPELINE_RESOURCE } from '../../engine/jobs/job.ts';
import type { JobRequest } from '../../engine/jobs/schema.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { PipelineEvent } from './forge.ts';
import type { Branch } from './push.ts';

/** The ref or pipeline id that `job` waits for. A task's own changes get a temporary branch. */
export function getPipelineTarget(
  record: RunRecord,
  job: JobRequest & { id: string },
): { ref: string; temporaryBranch?: Branch } {
  const requestedRef = record.readReport(job.askedIn)?.work?.wait?.pipeline?.trim() ?? '';
  const [tree] = job.trees;
  if (!tree) return { ref: requestedRef.replace(/^refs\/(heads|tags)\//, '') };
  const branch = `${getForgeProjectRepo(record.spec).branch}-${job.id}`;
  return { ref: branch, temporaryBranch: { repo: tree.repo, commit: tree.commit, branch } };
}

/** The ids of the jobs to poll immediately after a webhook event for this pipeline. */
export const listJobsAwaitingPipeline = (record: RunRecord, { id, ref, commit }: PipelineEvent): string[] =>
  listJobs(record.state)
    .filter((job) => job.resource === PIPELINE_RESOURCE)
    .filter((job) => {
      const pipelineId = job.status.ref;
      if (!pipelineId) return getPipelineTarget(record, job).ref === ref;
      return pipelineId === String(id) || (commit !== undefined && pipelineId.startsWith(commit));
    })
    .map((job) => job.id);
