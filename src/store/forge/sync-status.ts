import { findForge } from '../../engine/forges.ts';
import type { RunRecord } from '../run-record.ts';
import { readSyncState } from './sync-state.ts';

/** The run's forge URLs and its sync lag. The field names are a public interface. */
export function getForgeSyncStatus(record: RunRecord) {
  const { state, spec } = record;
  if (!findForge(spec.config)) return undefined;
  const { issue, mergeRequests, seq, problem } = readSyncState(record);
  // The events that follow the final sync only close the record.
  const targetSeq = state.ended && state.finalSync?.isDone ? state.finalSync.seq : state.seq;
  const pendingEventCount = Math.max(0, targetSeq - seq);
  const since = problem?.since ?? (pendingEventCount > 0 ? state.updatedAt : undefined);
  return {
    issue: issue?.url ?? null,
    merge_requests: Object.values(mergeRequests).map(({ url }) => url),
    events_behind: pendingEventCount,
    lag_seconds: since === undefined ? 0 : Math.max(0, Math.round((Date.now() - since) / 1000)),
    problem: problem?.note ?? null,
  };
}
