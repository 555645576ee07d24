import { hash } from 'node:crypto';
import { findForge } from '../../engine/forges.ts';
import { isPollingStopped } from '../../engine/status.ts';
import { ForgeError } from '../../integrations/forge/errors.ts';
import type { Thread } from '../../integrations/forge/forge.ts';
import { openRunForge } from '../../integrations/forge/open.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { listForgeThreads } from '../../store/forge/sync-state.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { COMMENT_POLL_INTERVAL_MS, MAX_POLL_INTERVAL_MS, PollSchedule } from '../poll-schedule.ts';
import { closeThread, processThread, type WatchedThread } from './thread.ts';

/**
 * Polls the runs' threads for commands. A webhook only triggers an early poll, so there is one code path, commands keep
 * their order, and a lost, repeated or forged delivery has no effect.
 */
export class CommentPoller {
  readonly #home: HomePaths;
  readonly #listRuns: () => RunRecord[];
  readonly #schedules = new Map<string, PollSchedule>();

  constructor(home: HomePaths, listRuns: () => RunRecord[]) {
    this.#home = home;
    this.#listRuns = listRuns;
  }

  async poll(requestedThread?: Thread): Promise<void> {
    const threads = groupRunsByThread(this.#listRuns());
    for (const [key, watched] of threads) {
      if (watched.runs.every(isPollingStopped)) {
        threads.delete(key);
        continue;
      }
      const schedule = this.#getSchedule(key);
      const { kind, number } = watched.thread;
      if (requestedThread?.kind === kind && requestedThread.number === number) schedule.requestPoll();
      schedule.startIfDue(() => this.#readThread(watched), { run: watched.runs[0].spec.id });
    }
    for (const [key, { isRunning }] of this.#schedules) {
      if (!threads.has(key) && !isRunning && this.#schedules.delete(key)) await closeThread(this.#home, key);
    }
  }

  /** Processes all pending comments of run `id`, since no poll may follow. Throws a transient error, for a retry. */
  async catchUp(id: string): Promise<void> {
    for (const [key, watched] of groupRunsByThread(this.#listRuns())) {
      if (!watched.runs.some(({ spec }) => spec.id === id)) continue;
      const error = await this.#getSchedule(key).runNow(() => this.#readThread(watched), { run: id });
      if (error instanceof ForgeError && !error.isPermanent) throw error;
    }
  }

  #getSchedule(key: string): PollSchedule {
    const schedule = this.#schedules.get(key) ?? new PollSchedule();
    this.#schedules.set(key, schedule);
    return schedule;
  }

  async #readThread(watched: WatchedThread): Promise<number> {
    const forge = await openRunForge(watched.runs[0]);
    if (forge) await processThread(this.#home, forge, watched);
    return computePollInterval(watched);
  }
}

/** The interval grows with the time since the runs ended, as commands become less likely. */
function computePollInterval({ runs }: WatchedThread): number {
  const idleMs = Math.min(...runs.map(({ state }) => (state.ended ? Date.now() - state.updatedAt : 0)));
  return Math.max(COMMENT_POLL_INTERVAL_MS, Math.min(idleMs / 20, MAX_POLL_INTERVAL_MS));
}

/** Runs that share an issue share its poll, so that a command reaches one of them. */
function groupRunsByThread(runs: RunRecord[]): Map<string, WatchedThread> {
  const watched = new Map<string, WatchedThread>();
  for (const record of runs) {
    const config = findForge(record.spec.config);
    if (!config) continue;
    const siteHash = computeShortHash(config.url);
    for (const thread of listForgeThreads(record)) {
      const key = `${siteHash}-${computeShortHash(config.project.toLowerCase())}-${thread.kind}-${thread.number}`;
      if (!watched.get(key)?.runs.push(record)) watched.set(key, { key, siteHash, thread, runs: [record] });
    }
  }
  return watched;
}

const computeShortHash = (text: string): string => hash('sha256', text).slice(0, 8);
