import { stripVTControlCharacters } from 'node:util';
import type { Feedback } from '../../../engine/feedback.ts';
import { readJobLog } from '../errors.ts';
import type { FailedJob, Forge, Pipeline } from '../forge.ts';

const MAX_LOG_COUNT = 10;
const MAX_TOTAL_LOG_LENGTH = 80_000;

interface ComparedCommits {
  branch: string;
  head: string;
  target: string;
  /** The head of `target`, and its merge base with `head`. */
  baseCommits: string[];
}

const isUnfinished = ({ state }: Pipeline): boolean => state === 'pending' || state === 'running';

/** The jobs that fail on `head` and not on the base. Empty while the CI that decides this is still running. */
export async function listNewFailures(forge: Forge, commits: ComparedCommits): Promise<FailedJob[]> {
  const { branch, head, target, baseCommits } = commits;
  const pipelines = await findPipelines(forge, [{ ref: branch, commit: head }, { commit: head }]);
  const failedJobs = pipelines.some(isUnfinished) ? [] : await listFailedJobs(forge, pipelines);
  if (failedJobs.length === 0) return [];

  const baseFilters = [...new Set(baseCommits)].map((commit) => ({ ref: target, commit }));
  const basePipelines = await findPipelines(forge, baseFilters);
  // One result suffices, because the head of a busy branch always has a running pipeline.
  if (basePipelines.length > 0 && basePipelines.every(isUnfinished)) return [];
  const baseNames = new Set((await listFailedJobs(forge, basePipelines)).map(({ name }) => name));
  return failedJobs.filter(({ name }) => !baseNames.has(name));
}

async function findPipelines(forge: Forge, filters: { ref?: string; commit: string }[]): Promise<Pipeline[]> {
  const pipelines = [];
  for (const filter of filters) pipelines.push(await forge.findLatestPipeline(filter));
  return pipelines.flatMap((pipeline) => pipeline ?? []);
}

async function listFailedJobs(forge: Forge, pipelines: Pipeline[]): Promise<FailedJob[]> {
  const jobs = [];
  for (const { id, state } of pipelines) if (state === 'failed') jobs.push(...(await forge.listFailedJobs(id)));
  return [...new Map(jobs.map((job) => [job.name, job])).values()];
}

/** The end of each job's log. `redact` runs first, because truncation could split a secret. */
export async function readLogAttachments(
  jobs: FailedJob[],
  redact: (text: string) => string,
): Promise<Feedback['attachments']> {
  const maxLength = Math.floor(MAX_TOTAL_LOG_LENGTH / Math.min(jobs.length, MAX_LOG_COUNT));
  const attachments = [];
  for (const job of jobs.slice(0, MAX_LOG_COUNT)) {
    const log = await readJobLog(job);
    const tail = redact(stripVTControlCharacters(log)).slice(-maxLength);
    // The cut may split a surrogate pair.
    attachments.push({ name: job.name, text: tail.replace(/^\p{Surrogate}/u, '') });
  }
  const otherNames = jobs.slice(MAX_LOG_COUNT).map(({ name }) => name);
  if (otherNames.length > 0) attachments.push({ name: 'Other failed jobs', text: otherNames.join('\n') });
  return attachments;
}
