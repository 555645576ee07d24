// A commit has any number of workflow runs, check runs and statuses. Together they are its pipeline, whose id is
// `<commit>:<ref>`. A numeric id names one workflow run.
import * as z from 'zod';
import { ignoreForbiddenOrNotFound } from '../errors.ts';
import type { FailedJob, Pipeline, PipelineApi } from '../forge.ts';
import { optionalStringSchema, timestampSchema } from '../transport.ts';
import type { Requester } from './requester.ts';

/** The checks of a push appear one by one, so a success this soon after the first is not final. */
const REGISTRATION_PERIOD_MS = 15_000;

const WorkflowRun = z.object({
  id: z.number(),
  workflow_id: z.number(),
  name: optionalStringSchema,
  event: z.string(),
  head_branch: optionalStringSchema,
  status: optionalStringSchema,
  conclusion: optionalStringSchema,
  html_url: z.string(),
  created_at: timestampSchema,
});
const WorkflowJob = z.object({ id: z.number(), name: z.string(), conclusion: optionalStringSchema });
const CheckRun = z.object({
  name: z.string(),
  conclusion: optionalStringSchema,
  started_at: timestampSchema.nullish(),
  details_url: optionalStringSchema,
  app: z.object({ slug: z.string().optional() }).nullish(),
  output: z.object({ title: optionalStringSchema, summary: optionalStringSchema, text: optionalStringSchema }),
});
const CommitStatus = z.object({
  context: z.string(),
  state: z.string(),
  description: optionalStringSchema,
  target_url: optionalStringSchema,
  created_at: timestampSchema,
});

interface Check {
  name: string;
  /** A conclusion of GitHub's, or `pending`. */
  result: string;
  createdAt: number;
  /** The text that stands in for a log. */
  summary: string;
  workflowRun?: z.infer<typeof WorkflowRun>;
}

const isFailure = (result: string): boolean =>
  !['pending', 'success', 'neutral', 'skipped', 'cancelled'].includes(result);

const joinLines = (...lines: (string | null | undefined)[]): string => lines.filter(Boolean).join('\n');

const toCheck = (run: z.infer<typeof WorkflowRun>): Check => ({
  name: run.name ?? String(run.id),
  result: (run.status === 'completed' && run.conclusion) || 'pending',
  createdAt: run.created_at,
  summary: joinLines(run.conclusion, run.html_url),
  workflowRun: run,
});

export function createChecksApi(api: Requester, repositoryUrl: string): PipelineApi {
  /** `isPartial` means that the token may not read check runs, as with a fine-grained token. */
  async function readChecks(id: string): Promise<{ checks: Check[]; url: string; isPartial?: boolean }> {
    const [commit = '', ref] = id.split(':');
    if (ref === undefined) {
      const run = await api.get(WorkflowRun, `actions/runs/${id}`);
      return { checks: [toCheck(run)], url: run.html_url };
    }
    const runs = (await api.list(WorkflowRun, 'actions/runs', { head_sha: commit }, 'workflow_runs'))
      .filter(({ head_branch, event }) => (ref ? head_branch === ref : event === 'pull_request'))
      .sort((a, b) => a.id - b.id);
    const latestRuns = new Map(runs.map((run) => [`${run.workflow_id} ${run.event}`, run]));
    const checkRuns = await api
      .list(CheckRun, `commits/${commit}/check-runs`, {}, 'check_runs')
      .catch(ignoreForbiddenOrNotFound);
    const statuses = await api.list(CommitStatus, `commits/${commit}/status`, {}, 'statuses');
    const checks = [
      ...[...latestRuns.values()].map(toCheck),
      // A workflow run's conclusion covers its jobs, and ignores those with `continue-on-error`.
      ...(checkRuns ?? [])
        .filter(({ app }) => app?.slug !== 'github-actions')
        .map(({ name, conclusion, started_at, output, details_url }) => ({
          name,
          result: conclusion ?? 'pending',
          createdAt: started_at ?? 0,
          summary: joinLines(output.title, output.summary, output.text, details_url),
        })),
      ...statuses.map(({ context, state, created_at, description, target_url }) => ({
        name: context,
        result: state,
        createdAt: created_at,
        summary: joinLines(description, target_url),
      })),
    ];
    return { checks, url: `${repositoryUrl}/commit/${commit}/checks`, isPartial: !checkRuns };
  }

  async function findPipeline(id: string): Promise<Pipeline | undefined> {
    const { checks, url, isPartial } = await readChecks(id);
    if (checks.length === 0) return undefined;
    const results = [...new Set(checks.map(({ result }) => result))];
    const status = `${results.join(', ')}${isPartial ? " (the token cannot read other apps' check runs)" : ''}`;
    return { id, url, status, state: computePipelineState(checks) };
  }

  async function listFailedCheckJobs({ name, summary, workflowRun }: Check): Promise<FailedJob[]> {
    const jobs = workflowRun ? await api.list(WorkflowJob, `actions/runs/${workflowRun.id}/jobs`, {}, 'jobs') : [];
    const failedJobs = jobs
      .filter(({ conclusion }) => isFailure(conclusion ?? 'pending'))
      .map((job) => ({
        name: `${name} / ${job.name}`,
        // A log expires, and then answers 410.
        readLog: () =>
          api.download(`actions/jobs/${job.id}/logs`).catch((error) => {
            if (error.status === 410) return summary;
            throw error;
          }),
      }));
    // An invalid workflow fails with no job.
    return failedJobs.length > 0 ? failedJobs : [{ name, readLog: async () => summary }];
  }

  return {
    getPipeline: async (id) => (await findPipeline(id)) ?? { id, url: repositoryUrl, status: 'none', state: 'pending' },
    findLatestPipeline: async ({ ref = '', commit }) => (commit ? findPipeline(`${commit}:${ref}`) : undefined),

    async listFailedJobs(id) {
      const jobs = [];
      // A check that awaits approval, or has gone stale, has no result to fix.
      for (const check of (await readChecks(id)).checks)
        if (isFailure(check.result) && !['action_required', 'stale'].includes(check.result))
          jobs.push(...(await listFailedCheckJobs(check)));
      return jobs;
    },

    async cancelPipeline(id) {
      for (const { workflowRun, result } of (await readChecks(id)).checks) {
        if (!workflowRun || result !== 'pending') continue;
        // A run that has just completed answers 409.
        await api.write('POST', `actions/runs/${workflowRun.id}/cancel`).catch((error) => {
          if (error.status !== 409) throw error;
        });
      }
    },
  };
}

function computePipelineState(checks: Check[]): Pipeline['state'] {
  const results = checks.map(({ result }) => result);
  if (results.includes('pending')) return 'running';
  if (results.some(isFailure)) return 'failed';
  if (results.includes('cancelled')) return 'cancelled';
  const ageMs = Math.abs(Date.now() - Math.min(...checks.map(({ createdAt }) => createdAt)));
  if (ageMs < REGISTRATION_PERIOD_MS) return 'running';
  return results.every((result) => result === 'skipped') ? 'failed' : 'succeeded';
}
