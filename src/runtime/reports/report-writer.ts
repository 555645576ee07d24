import type { RunEvent } from '../../engine/events.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { getLogger } from '../../platform/process/logger.ts';
import { isRecordMissing } from '../../store/find.ts';
import { PLAN_PAGE, updatePlanPage } from '../../store/plan-page.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { RunKind } from '../run-kind.ts';
import type { ReportGroup } from './catalog.ts';
import { createReportContext } from './context.ts';
import { removeStalePages, writePage } from './files.ts';
import { getCheckpointPath, renderCheckpointPage } from './pages/checkpoint.ts';
import { yieldToEventLoop } from './yield.ts';

export const PAGE_ERROR_MESSAGE = 'Cannot write a report page';

/** Writes are debounced, with a maximum wait so that a long burst of events still updates the pages. */
const DEBOUNCE_MS = 400;
const MAX_DEBOUNCE_WAIT_MS = 4000;
const RETRY_DELAY_MS = 5000;
/** Expensive report groups get at most 1 / `THROTTLE_FACTOR` of the worker's time. */
const THROTTLE_FACTOR = 40;

/**
 * Keeps the run's pages in sync with the record, off the critical path. It never throws: pages can be
 * regenerated, so a failed write is logged and retried.
 */
export class ReportWriter {
  readonly #record: RunRecord;
  readonly #kind: RunKind;
  /** The `cacheKey` of each report group when it was last written, by name. */
  readonly #cacheKeys = new Map<string, string>();
  readonly #pendingCheckpoints = new Map<string, string>();
  #generation: string | undefined;
  #flushQueue = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #throttleMs = 0;
  /** The arrival time of the oldest event since the last flush. */
  #pendingSince: number | undefined;
  #lastError: string | undefined;
  #isDisposed = false;

  constructor(record: RunRecord, kind: RunKind) {
    this.#record = record;
    this.#kind = kind;
  }

  /** Call after each event is applied. The flush determines the changed pages from the state. */
  scheduleFlush(): void {
    const now = Date.now();
    this.#pendingSince ??= now;
    const waitedMs = now - this.#pendingSince;
    if (waitedMs > MAX_DEBOUNCE_WAIT_MS) return;
    this.#stopTimer();
    this.#startTimer(this.#kind.hasPolledReports ? 0 : Math.max(DEBOUNCE_MS, this.#throttleMs - waitedMs));
  }

  /** Must be awaited before the next event is applied. */
  async writeCheckpoint(event: RunEvent): Promise<void> {
    await this.#runOrRetryLater(async () => {
      const { renderCheckpoint } = await this.#kind.loadReports();
      const context = createReportContext(this.#record);
      this.#pendingCheckpoints.set(
        getCheckpointPath(event),
        renderCheckpoint?.(context, event) ?? renderCheckpointPage(context, event),
      );
    });
    await this.flush();
  }

  flush(): Promise<void> {
    this.#pendingSince = undefined;
    this.#stopTimer();
    this.#flushQueue = this.#flushQueue.then(() => this.#runOrRetryLater(() => this.#writeChangedPages()));
    return this.#flushQueue;
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#stopTimer();
  }

  async #writeChangedPages(): Promise<void> {
    const reports = await this.#kind.loadReports();
    const context = createReportContext(this.#record);
    const { state, language } = context;
    const root = this.#record.paths.record;
    const getGeneration = () => `${language} ${state.plans.length}`;
    const generation = getGeneration();
    if (generation !== this.#generation) {
      if (!reports.keepsOrphanedPages) removeStalePages(root, state);
      this.#cacheKeys.clear();
      this.#generation = generation;
    }
    for (const [file, text] of this.#pendingCheckpoints) {
      await this.#runOrRetryLater(() => {
        this.#writePage(file, text);
        this.#pendingCheckpoints.delete(file);
      });
    }

    let expensiveMs = 0;
    let startTime = performance.now();
    const staleNames = new Set(this.#cacheKeys.keys());
    for (const group of reports.listReportGroups(context)) {
      staleNames.delete(group.name);
      if (this.#cacheKeys.get(group.name) === group.cacheKey) continue;
      expensiveMs += performance.now() - startTime;
      startTime = performance.now();
      await this.#runOrRetryLater(() => this.#writeGroup(group));
      if (group.isExpensive) expensiveMs += performance.now() - startTime;
      await yieldToEventLoop();
      // A plan adopted during the yield may have dropped the remaining tasks.
      if (getGeneration() !== generation) return this.#writeChangedPages();
      startTime = performance.now();
    }
    for (const name of staleNames) this.#cacheKeys.delete(name);
    this.#throttleMs = (expensiveMs + performance.now() - startTime) * THROTTLE_FACTOR;
  }

  async #writeGroup({ name, cacheKey, render }: ReportGroup): Promise<void> {
    for (const [path, text] of Object.entries(await render())) this.#writePage(path, text);
    this.#cacheKeys.set(name, cacheKey);
  }

  /** A write must not recreate a run directory that is being deleted. */
  #writePage(path: string, text: string | undefined): void {
    const { paths } = this.#record;
    if (isRecordMissing(paths)) return;
    if (path === PLAN_PAGE && text !== undefined) {
      const { planEditKept } = createReportContext(this.#record).messages;
      const addNotes = (names: string[]) => text + names.map((name) => `\n> ${planEditKept(name)}\n`).join('');
      updatePlanPage(paths, addNotes, (fullText) => writePage(paths.record, path, fullText));
    } else writePage(paths.record, path, text);
  }

  async #runOrRetryLater(work: () => void | Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      // Logs each cause once, since a full disk fails every page.
      const [cause] = getErrorMessage(error).split(',');
      if (cause !== this.#lastError) getLogger().error({ run: this.#record.paths.id, error }, PAGE_ERROR_MESSAGE);
      this.#lastError = cause;
      this.#startTimer(Math.max(RETRY_DELAY_MS, this.#throttleMs));
    }
  }

  #startTimer(delayMs: number): void {
    if (!this.#isDisposed) this.#timer ??= setTimeout(() => this.flush(), delayMs).unref();
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
