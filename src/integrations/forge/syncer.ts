import { existsSync, mkdirSync, watch } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { findForge } from '../../engine/forges.ts';
import { computeBackoffMs } from '../../engine/selectors.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { patch } from '../../lib/patch.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import { createErrorHandler, getLogger } from '../../platform/process/logger.ts';
import { listModels, type RunKinds } from '../../runtime/run-kind.ts';
import { wasDeleted } from '../../store/find.ts';
import {
  clearSyncRequest,
  getSyncRequestDirectory,
  listRunsWithPendingSync,
  readSyncRequestTime,
  requestSync,
} from '../../store/forge/pending.ts';
import { type ForgeSyncState, getSyncStateOwner, readSyncState, saveSyncState } from '../../store/forge/sync-state.ts';
import { RunRecord } from '../../store/run-record.ts';
import { ForgeError, isPermanentForgeError } from './errors.ts';
import type { Forge } from './forge.ts';
import { openRunForge } from './open.ts';
import { ForgeReconciler } from './reconciler.ts';
import { createForgeRedactor } from './token.ts';
import { loadViews } from './views.ts';

/** Coalesces a burst of events into one edit of the status comment. */
const MIN_INTERVAL_MS = 5000;
const MAX_RETRY_DELAY_MS = 300_000;

interface TrackedRun {
  syncState: ForgeSyncState;
  /** Set only for a run that has no workflow. */
  record?: RunRecord;
  reconciler?: ForgeReconciler;
  /** The run's `seq` when the last attempt started. */
  attemptedSeq?: number;
  /** The time of the last sync request that was seen. */
  requestedAt?: number;
  nextAttemptAt: number;
  failureCount: number;
}

/** The only writer to forges. It reads run records outside the workflows, so a forge outage blocks no agent. */
export class Syncer {
  readonly #home: HomePaths;
  readonly #kinds: RunKinds;
  readonly #listLiveRuns: () => RunRecord[];
  readonly #drainComments: (id: string) => Promise<void>;
  readonly #trackedRuns = new Map<string, TrackedRun>();
  readonly #inFlightIds = new Set<string>();

  constructor(
    home: HomePaths,
    kinds: RunKinds,
    listLiveRuns: () => RunRecord[],
    drainComments: (id: string) => Promise<void>,
  ) {
    this.#home = home;
    this.#kinds = kinds;
    this.#listLiveRuns = listLiveRuns;
    this.#drainComments = drainComments;
    mkdirSync(getSyncRequestDirectory(home), { recursive: true });
    watch(getSyncRequestDirectory(home), () => this.syncPendingRuns()).on(
      'error',
      createErrorHandler('Cannot watch for sync requests'),
    );
  }

  /** Starts the syncs that are due, without waiting for them. */
  syncPendingRuns(): void {
    const liveRecords = new Map(this.#listLiveRuns().map((record) => [record.paths.id, record]));
    try {
      const pendingIds = listRunsWithPendingSync(this.#home);
      for (const { spec, state, paths } of liveRecords.values()) {
        if (findForge(spec.config) && !state.ended && !pendingIds.includes(paths.id)) requestSync(paths);
      }
      for (const id of pendingIds.filter((pendingId) => !this.#inFlightIds.has(pendingId))) {
        this.#inFlightIds.add(id);
        this.#syncIfDue(id, liveRecords.get(id))
          .catch((error) => {
            getLogger().error({ run: id, error }, 'Cannot sync with the forge');
            return sleep(MIN_INTERVAL_MS);
          })
          .finally(() => this.#inFlightIds.delete(id));
      }
    } catch (error) {
      getLogger().error({ error }, 'Cannot list the runs to sync');
    }
  }

  async #syncIfDue(id: string, liveRecord: RunRecord | undefined): Promise<void> {
    const paths = getRunPaths(this.#home, id);
    const existing = this.#trackedRuns.get(id);
    const isDeleted = wasDeleted(paths) || !existsSync(paths.runtime);
    const record = isDeleted
      ? undefined
      : (liveRecord ?? existing?.record ?? new RunRecord(paths, listModels(this.#kinds)));
    if (record && !liveRecord) record.refresh();
    const requestedAt = record && readSyncRequestTime(paths);
    // `pr` rewrites the spec, and then requests a sync.
    if (requestedAt !== existing?.requestedAt) record?.reloadSpec();
    if (!record || !findForge(record.spec.config)) return this.#untrackRun(id);

    const tracked: TrackedRun =
      existing?.syncState.owner === getSyncStateOwner(record)
        ? existing
        : { syncState: readSyncState(record), nextAttemptAt: 0, failureCount: 0 };
    this.#trackedRuns.set(id, patch(tracked, { record: liveRecord ? undefined : record, requestedAt }));
    const { syncState } = tracked;
    const isBehind = syncState.seq !== record.state.seq || syncState.problem !== undefined;
    const hasJustStopped =
      (record.state.isAwaitingInput || record.state.ended) && tracked.attemptedSeq !== record.state.seq;
    if (readSyncRequestTime(paths) > syncState.triedAt)
      await this.#syncRun(record, patch(tracked, { reconciler: undefined }));
    else if (isBehind && (hasJustStopped || Date.now() >= tracked.nextAttemptAt)) await this.#syncRun(record, tracked);
    else if (record.state.ended && (!isBehind || syncState.problem?.isPermanent)) this.#untrackRun(id);
  }

  async #syncRun(record: RunRecord, tracked: TrackedRun): Promise<void> {
    const { syncState } = tracked;
    const [startedAt, requestedAt] = [Date.now(), readSyncRequestTime(record.paths)];
    const isFullSync = !tracked.reconciler;
    tracked.attemptedSeq = record.state.seq;
    try {
      const forge = await openRunForge(record);
      if (forge && tracked.reconciler?.forge !== forge) tracked.reconciler = new ForgeReconciler(forge);
      await tracked.reconciler?.reconcile(record, await loadViews(this.#kinds[record.spec.kind]), syncState);
      // The issue now states that polling has stopped, so process the comments that were posted before that.
      const { finalSync, ended } = record.state;
      if (record.model.stopsPollingWhenEnded && finalSync && !finalSync.isDone && !ended)
        await this.#drainComments(record.paths.id);
      syncState.problem = undefined;
      tracked.failureCount = 0;
      tracked.nextAttemptAt = Date.now() + this.#computeSyncInterval(forge);
    } catch (error) {
      const note = createForgeRedactor(record.paths)(getErrorMessage(error));
      if (note !== syncState.problem?.note)
        getLogger().error({ run: record.paths.id, error: note }, 'Cannot sync with the forge');
      syncState.problem = {
        note,
        isPermanent: isPermanentForgeError(error),
        since: syncState.problem?.since ?? startedAt,
      };
      const delayMs =
        (error instanceof ForgeError && error.retryAfterMs) ||
        computeBackoffMs(tracked.failureCount++, 1000, MAX_RETRY_DELAY_MS);
      tracked.reconciler = undefined;
      tracked.nextAttemptAt = Date.now() + delayMs;
    }
    // Only a full sync satisfies a sync request: an incremental one relies on cached comments.
    if (isFullSync) syncState.triedAt = Math.max(startedAt, requestedAt);
    await saveSyncState(record, syncState);
  }

  #computeSyncInterval(forge: Forge | undefined): number {
    if (!forge) return MIN_INTERVAL_MS;
    const runCount = this.#listLiveRuns().filter(({ spec }) => spec.config[forge.provider.id]).length;
    return Math.max(MIN_INTERVAL_MS, runCount * forge.provider.syncIntervalPerRunMs);
  }

  #untrackRun(id: string): void {
    this.#trackedRuns.delete(id);
    clearSyncRequest(getRunPaths(this.#home, id));
  }
}
