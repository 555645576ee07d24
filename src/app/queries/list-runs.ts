import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { formatRunStatusReason } from '../../engine/explain.ts';
import { listNeeds, NEED_TYPES } from '../../engine/needs.ts';
import { countTasksByStatus } from '../../engine/progress.ts';
import { computeRunStatus, getKnownCost } from '../../engine/status.ts';
import { MODELS } from '../../kinds/models.ts';
import { getErrorMessage, ignoreErrors } from '../../lib/errors.ts';
import { formatIsoTime, toSingleLine } from '../../lib/text.ts';
import { getRunPaths, type HomePaths, type RunPaths } from '../../platform/home/paths.ts';
import { listRuns as listRunIds } from '../../store/find.ts';
import { RunRecord } from '../../store/run-record.ts';
import type { CallerContext } from '../context.ts';
import { findLandedResults, listRepoResults, RepoResult } from './find-landed-results.ts';

/** One row of `list`. A damaged run has only its id, directory and reason. */
const CachedSummary = z.object({
  id: z.string(),
  kind: z.string().optional(),
  title: z.string().optional(),
  state: z.enum(['planning', 'running', 'paused', 'needs_human', 'completed', 'failed', 'aborted', 'damaged']),
  reason: z.string().nullable(),
  branch: z.string().optional(),
  dir: z.string(),
  tasks_done: z.number().optional(),
  tasks_total: z.number().optional(),
  spend: z.object({ usd: z.number(), tokens: z.number(), calls: z.number(), unpriced: z.number() }).optional(),
  updatedAt: z.number(),
  repos: z.array(z.object({ name: z.string(), source: z.string() })),
  needs: z.array(
    z.object({ type: z.enum(NEED_TYPES), task: z.string().nullable(), step: z.string().nullable(), text: z.string() }),
  ),
  /** Set for a completed run. */
  results: z.array(RepoResult).optional(),
});
type CachedSummary = z.infer<typeof CachedSummary>;
/** `landed` is null unless the run has completed, and its repositories' state is known. */
export type RunSummary = Omit<CachedSummary, 'results'> & { landed: boolean | null };

const MAX_NEED_COUNT = 20;

/** Keyed by the run's directory and its files' size and mtime, so that an entry is never stale. */
const SummaryCache = z.record(z.string(), CachedSummary);

/** Lists every run, most recently active first. */
export async function listRuns({ home, env }: CallerContext): Promise<RunSummary[]> {
  const summaries = readSummaries(home);
  const completedRuns = summaries.flatMap(({ id, results }) => (results ? { id, results } : []));
  const landedById = await findLandedResults(home, completedRuns, cleanEnvironment(env));
  return summaries.map(({ results, ...run }) => ({ ...run, landed: landedById.get(run.id) ?? null }));
}

/** Replaying a large record is slow, so summaries are cached. A missing, corrupt or unwritable cache is ignored. */
function readSummaries(home: HomePaths): CachedSummary[] {
  const cacheFile = join(home.runtime, 'list-cache.json');
  const cached = ignoreErrors(() => SummaryCache.parse(JSON.parse(readFileSync(cacheFile, 'utf8')))) ?? {};
  const nextCache: typeof cached = {};
  const runs = listRunIds(home).map((id) => {
    const paths = getRunPaths(home, id);
    const [events, spec] = [statSync(paths.events), statSync(paths.spec)];
    const key = `${paths.record} ${events.size} ${events.mtimeMs} ${spec.mtimeMs}`;
    const { summary, isCacheable } = cached[key]
      ? { summary: cached[key], isCacheable: true }
      : readSummary(paths, events.mtimeMs);
    if (isCacheable) nextCache[key] = summary;
    return summary;
  });
  if (Object.keys(nextCache).some((key) => !cached[key]))
    ignoreErrors(() => writeFileSync(cacheFile, JSON.stringify(nextCache)));
  return runs.sort((a, b) => b.updatedAt - a.updatedAt);
}

/** An entry of `list --json`. */
export const getSummaryJson = ({ spend, updatedAt, ...run }: RunSummary) => ({
  ...run,
  cost_usd: spend ? getKnownCost(spend) : null,
  updated_at: formatIsoTime(updatedAt),
});

function readSummary(paths: RunPaths, modifiedAt: number): { summary: CachedSummary; isCacheable: boolean } {
  const { id, record: dir } = paths;
  try {
    const record = new RunRecord(paths, MODELS);
    const { state, spec } = record;
    const { done, total } = countTasksByStatus(state);
    const summary = {
      id,
      kind: spec.kind,
      title: spec.title,
      state: computeRunStatus(state),
      reason: formatRunStatusReason(state, 'en', Date.now()),
      branch: spec.repos[0].branch,
      dir,
      tasks_done: done,
      tasks_total: total,
      spend: state.spend,
      updatedAt: state.updatedAt,
      repos: spec.repos.map(({ name, source }) => ({ name, source })),
      needs: listNeeds(state).slice(0, MAX_NEED_COUNT),
      results: state.ended === 'completed' ? listRepoResults(record) : undefined,
    };
    // A reason that names an outage expires without a new event.
    const isCacheable =
      state.ended !== undefined || Object.values(state.outages).every(({ until }) => until < Date.now());
    return { summary, isCacheable };
  } catch (error) {
    const reason = toSingleLine(getErrorMessage(error));
    return {
      summary: { id, state: 'damaged', reason, dir, updatedAt: modifiedAt, repos: [], needs: [] },
      isCacheable: false,
    };
  }
}
