import type { Gitlab } from '@gitbeaker/rest';
import * as z from 'zod';
import { ignoreForbiddenOrNotFound, ignoreNotFound } from '../errors.ts';
import type { FailedJob, PipelineApi } from '../forge.ts';
import { PAGE_SIZE, parseResponse } from '../transport.ts';
import { MergeRequest, Pipeline } from './schemas.ts';

/** Only the newest pipelines of a merge request can be those of its head. */
const MAX_CANDIDATE_COUNT = 5;

const Job = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  allow_failure: z.boolean().optional(),
  failure_reason: z.string().nullish(),
});
const Bridge = Job.extend({
  downstream_pipeline: z.object({ id: z.number(), project_id: z.number().optional(), status: z.string() }).nullish(),
});
const PipelineCommit = z.object({ id: z.number(), sha: z.string(), ref: z.string() });
const Commit = z.object({ parent_ids: z.string().array() });

export function createPipelineApi(api: Gitlab, projectId: string): PipelineApi {
  const getPipeline = (id: string) => parseResponse(Pipeline, api.Pipelines.show(projectId, Number(id)));

  /** A merged-results or merge train pipeline runs on an internal commit, which has `commit` as a parent. */
  async function findMergedResultsPipeline(commit: string) {
    const requests = await parseResponse(MergeRequest.array(), api.Commits.allMergeRequests(projectId, commit));
    for (const { number } of requests.filter(({ head }) => head === commit)) {
      const response = api.MergeRequests.allPipelines(projectId, number);
      const pipelines = (await parseResponse(PipelineCommit.array(), response))
        .filter(({ ref }) => /^refs\/merge-requests\/\d+\/(merge|train)$/.test(ref))
        .sort((a, b) => b.id - a.id);
      for (const { id, sha } of pipelines.slice(0, MAX_CANDIDATE_COUNT)) {
        const mergeCommit = await parseResponse(Commit, api.Commits.show(projectId, sha)).catch(ignoreNotFound);
        if (mergeCommit?.parent_ids.includes(commit)) return getPipeline(String(id));
      }
    }
    return undefined;
  }

  /** Includes the jobs of child and multi-project pipelines, at any depth. */
  async function listFailedJobs(project: string | number, pipelineId: number): Promise<FailedJob[]> {
    const response = api.Jobs.all(project, { pipelineId, scope: 'failed', perPage: PAGE_SIZE });
    const failedJobs = (await parseResponse(Job.array(), response))
      .filter((job) => !job.allow_failure)
      .map(({ id, name }): FailedJob => ({ name, readLog: () => api.Jobs.showLog(project, id) }));
    const bridges = await parseResponse(Bridge.array(), api.Jobs.allPipelineBridges(project, pipelineId));
    for (const { name, status, allow_failure, failure_reason, downstream_pipeline: child } of bridges) {
      if (allow_failure || (status !== 'failed' && child?.status !== 'failed')) continue;
      const childJobs =
        child && (await listFailedJobs(child.project_id ?? project, child.id).catch(ignoreForbiddenOrNotFound));
      if (childJobs?.length) failedJobs.push(...childJobs.map((job) => ({ ...job, name: `${name} / ${job.name}` })));
      else failedJobs.push({ name, readLog: async () => failure_reason ?? 'The downstream pipeline failed.' });
    }
    return failedJobs;
  }

  return {
    getPipeline,
    async findLatestPipeline({ ref, commit: sha }) {
      const filter = ref ? { ref, sha } : { source: 'merge_request_event', sha };
      const response = api.Pipelines.all(projectId, { ...filter, page: 1, perPage: 1 });
      const [pipeline] = await parseResponse(Pipeline.array(), response);
      return pipeline ?? (sha && !ref ? findMergedResultsPipeline(sha) : undefined);
    },
    listFailedJobs: (id) => listFailedJobs(projectId, Number(id)),
    async cancelPipeline(id) {
      await api.Pipelines.cancel(projectId, Number(id));
    },
  };
}
