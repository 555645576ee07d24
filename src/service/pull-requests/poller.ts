import { getForgeProjectRepo } from '../../config/forge.ts';
import { findForge } from '../../engine/forges.ts';
import type { WebhookEvent } from '../../integrations/forge/forge.ts';
import { getModifiedTime } from '../../platform/fs/files.ts';
import { readSyncState, type SyncedMergeRequest } from '../../store/forge/sync-state.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { MAX_POLL_INTERVAL_MS, POLL_INTERVAL_MS, PollSchedule } from '../poll-schedule.ts';
import { PullRequestDriver } from './driver.ts';

/** With more pull requests than this the interval grows, so that the request rate stays constant. */
const FULL_RATE_RUN_COUNT = 20;

interface TrackedRun {
  schedule: PollSchedule;
  driver: PullRequestDriver;
  /** The local state at the last poll. A change makes the next one due. */
  version?: string;
}

/** Polls the pull request of each run. A webhook only makes a poll due, so a repeated delivery has no effect. */
export class PullRequestPoller {
  readonly #listRuns: () => RunRecord[];
  readonly #trackedRuns = new Map<string, TrackedRun>();

  constructor(listRuns: () => RunRecord[]) {
    this.#listRuns = listRuns;
  }

  /** Starts the polls that are due, without waiting for them. */
  async poll(event?: WebhookEvent): Promise<void> {
    const records = this.#listRuns().filter(({ spec }) => findForge(spec.config));
    for (const [id, { schedule }] of this.#trackedRuns)
      if (!schedule.isRunning && !records.some(({ spec }) => spec.id === id)) this.#trackedRuns.delete(id);

    for (const record of records) {
      const { paths, state } = record;
      const { mergeRequests, problem } = readSyncState(record);
      const request = mergeRequests.result;
      if (!request) continue;
      const tracked = this.#trackedRuns.get(paths.id) ?? {
        schedule: new PollSchedule(),
        driver: new PullRequestDriver(),
      };
      this.#trackedRuns.set(paths.id, tracked);
      const endSeq = state.ended && state.seq;
      const version = [getModifiedTime(paths.spec), endSeq, request.number, request.commit, problem?.since].join(' ');
      if (version !== tracked.version || (event && matchesEvent(record, request, event)))
        tracked.schedule.requestPoll();
      tracked.version = version;
      tracked.schedule.startIfDue(() => this.#pollRun(record, request, tracked.driver), { run: paths.id });
    }
  }

  async #pollRun(record: RunRecord, request: SyncedMergeRequest, driver: PullRequestDriver): Promise<number> {
    const delayMs = await driver.drive(record, request);
    if (delayMs !== undefined) return delayMs;
    const { state, paths } = record;
    const idleMs = state.ended ? Date.now() - Math.max(state.updatedAt, getModifiedTime(paths.spec)) : 0;
    const activeCount = [...this.#trackedRuns.values()].filter((tracked) => tracked.driver.isActive).length;
    const minIntervalMs = POLL_INTERVAL_MS * Math.max(1, activeCount / FULL_RATE_RUN_COUNT);
    return Math.max(minIntervalMs, Math.min(idleMs / 100, MAX_POLL_INTERVAL_MS));
  }
}

function matchesEvent({ spec }: RunRecord, { number, commit }: SyncedMergeRequest, event: WebhookEvent): boolean {
  if ('thread' in event) return event.thread.kind === 'merge_request' && event.thread.number === number;
  return event.pipeline.commit === commit || event.pipeline.ref === getForgeProjectRepo(spec).branch;
}
