import { join } from 'node:path';
import * as z from 'zod';
import { findForge } from '../../engine/forges.ts';
import { listJsonNames, tryReadJson, writeJson } from '../../platform/fs/json-file.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import type { RunRecord } from '../run-record.ts';

const Link = z.object({ number: z.number(), url: z.string() });

const SyncedMergeRequest = Link.extend({
  /** The last pushed commit, and a digest of the last written fields. A user's later edits are preserved. */
  commit: z.string(),
  digest: z.string(),
  labels: z.array(z.string()),
  isClosedByUs: z.boolean(),
  isDraft: z.boolean().optional(),
  title: z.string().optional(),
});
export type SyncedMergeRequest = z.infer<typeof SyncedMergeRequest>;

/** The progress of a run's sync. Only the service writes it. If it is lost, it is rebuilt from the forge's markers. */
const ForgeSyncState = z.object({
  /** Distinguishes it from the state of an earlier run with the same id, or of another project or issue. */
  owner: z.string(),
  issue: Link.optional(),
  mergeRequests: z.record(z.string(), SyncedMergeRequest),
  /** The forge reflects all events up to this one. */
  seq: z.number(),
  /** When the last full sync started, whether it succeeded or not. */
  triedAt: z.number(),
  problem: z.object({ note: z.string(), isPermanent: z.boolean(), since: z.number() }).optional(),
});
export type ForgeSyncState = z.infer<typeof ForgeSyncState>;

export function readSyncState(record: RunRecord): ForgeSyncState {
  const owner = getSyncStateOwner(record);
  const stored = tryReadJson(getSyncStateFile(record), ForgeSyncState);
  return stored?.owner === owner ? stored : { owner, mergeRequests: {}, seq: 0, triedAt: 0 };
}

export function getSyncStateOwner({ spec, state }: RunRecord): string {
  const { url, project, issue } = findForge(spec.config) ?? {};
  return [state.createdAt, url, project, issue].join(' ');
}

export const saveSyncState = (record: RunRecord, syncState: ForgeSyncState): Promise<void> =>
  writeJson(getSyncStateFile(record), syncState);

/** The issue and merge requests on which users can comment on the run. */
export const listForgeThreads = (record: RunRecord) => listSyncedThreads(readSyncState(record));

/** The first has the status comment. */
export function listSyncedThreads({ issue, mergeRequests }: ForgeSyncState) {
  return [
    ...(issue ? [{ kind: 'issue' as const, number: issue.number }] : []),
    ...Object.values(mergeRequests).map(({ number }) => ({ kind: 'merge_request' as const, number })),
  ];
}

export const listSyncedRuns = (home: HomePaths): string[] => listJsonNames(home.forge);

const getSyncStateFile = ({ paths }: RunRecord): string => join(paths.home.forge, `${paths.id}.json`);
