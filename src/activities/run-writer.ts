import { appendFileSync, closeSync, constants, fdatasync, fstatSync, ftruncateSync, openSync } from 'node:fs';
import { isDeepStrictEqual, promisify } from 'node:util';
import pLimit from 'p-limit';
import { acceptsCommands } from '../engine/chat.ts';
import type { RunEvent } from '../engine/events.ts';
import { computeRunStatus } from '../engine/status.ts';
import { getKind } from '../kinds/index.ts';
import { MODELS } from '../kinds/models.ts';
import type { RunPaths } from '../platform/home/paths.ts';
import { createErrorHandler } from '../platform/process/logger.ts';
import { ReportWriter } from '../runtime/reports/report-writer.ts';
import { commitRecord } from '../store/commit.ts';
import { hasPendingControl, readInboxMessages } from '../store/pending-controls.ts';
import { RunRecord } from '../store/run-record.ts';
import { removeRetiredShellEnv, retireShellEnv } from '../store/secrets.ts';
import { cacheState } from '../store/state-cache.ts';

/** The workflow's state no longer matches the run record, so the workflow must read the record again. */
export class SupersededError extends Error {}

export type GetRunWriter = (runId: string) => RunRecordWriter;

/** The only writer of a run's record. */
export class RunRecordWriter extends RunRecord {
  readonly #reportWriter: ReportWriter;
  readonly #writeMutex = pLimit(1);
  readonly #commitMutex = pLimit(1);
  #epoch: string | undefined;
  #lastBatch: RunEvent[] = [];
  /** Events that are applied to the state but not yet on disk. They stay here while the disk is full. */
  #pendingLines = '';
  /** The event log has lost lines that this writer had read, so the writer must be replaced. */
  isStale = false;
  #cachedSeq = 0;
  #committedSeq = 0;

  constructor(paths: RunPaths) {
    super(paths, MODELS, null);
    // The log may have been truncated or restored since the cache was written, and an idle run does not refresh it.
    cacheState(paths, { bytes: this.bytes, state: this.state });
    this.#reportWriter = new ReportWriter(this, getKind(this.spec));
  }

  /** Whether every event in the state is on disk. */
  get isWritten(): boolean {
    return this.#pendingLines === '';
  }

  /** Makes `epoch` the only one that may append. Returns the current state as JSON. */
  beginEpoch(epoch: string): Promise<string> {
    return this.#writeMutex(async () => {
      this.#epoch = epoch;
      await this.#flush();
      return JSON.stringify(this.state);
    });
  }

  /**
   * Appends `events`. Repeating the last call is idempotent. Any other overlap throws `SupersededError`: a retried
   * workflow task may see more signals and decide differently, so that its state diverges from the record.
   */
  appendEvents(epoch: string, events: RunEvent[]): Promise<void> {
    return this.#writeMutex(async () => {
      const isRepeat = isDeepStrictEqual(events, this.#lastBatch);
      const expectedSeq = this.state.seq + 1;
      if (epoch !== this.#epoch || (!isRepeat && events[0]?.seq !== expectedSeq)) {
        throw new SupersededError(
          `Append rejected: got epoch ${epoch} and seq ${events[0]?.seq}, ` +
            `expected epoch ${this.#epoch} and seq ${expectedSeq}`,
        );
      }
      this.#lastBatch = events;
      for (const event of isRepeat ? [] : events) {
        this.ingestEvent(event);
        this.#pendingLines += `${JSON.stringify(event)}\n`;
        this.#reportWriter.scheduleFlush();
        const isStop = event.type === 'parked' || event.type === 'ended';
        if (event.type === 'ended' && !this.#acceptsRemoteFollowup()) retireShellEnv(this.paths);
        if (isStop || event.type === 'phase_finished') await this.#reportWriter.writeCheckpoint(event);
        // Precedes the flush, so that a reader who sees the run stop finds its reports written and committed.
        if (isStop) await this.#commitRecord(`Stop: ${computeRunStatus(this.state)}`, this.#pendingLines);
      }
      await this.#flush();
      const phaseEvent = events.findLast((event) => event.type === 'phase_finished');
      // A commit reads the whole record, so a run with compacted state commits only after growing by 25%.
      const isCommitDue = !this.state.compacted?.before || this.state.seq > 1.25 * this.#committedSeq;
      if (phaseEvent && isCommitDue && !this.state.isAwaitingInput && !this.state.ended)
        void this.#commitRecord(`Finish phase ${phaseEvent.phase}`, '');
    });
  }

  close(): void {
    this.#reportWriter.dispose();
  }

  #commitRecord(message: string, pendingLines: string): Promise<void> {
    const commit = { message, pendingLines, eventCount: this.state.seq - this.#committedSeq };
    this.#committedSeq = this.state.seq;
    // A failure must not stop the run: reports are derived from the events, and the next commit includes them.
    return this.#commitMutex(() => commitRecord(this, commit)).catch(
      createErrorHandler('Cannot commit the run record', { run: this.paths.id }),
    );
  }

  async #flush(): Promise<void> {
    if (this.isWritten) return;
    // Every step waits for this. Only `fdatasync` is slow enough to justify the thread pool's latency.
    const fileDescriptor = openSync(this.paths.events, constants.O_WRONLY | constants.O_APPEND);
    try {
      const { size } = fstatSync(fileDescriptor);
      this.isStale ||= size < this.bytes;
      if (this.isStale) {
        throw new SupersededError(`The event log was truncated: it has ${size} bytes, expected ${this.bytes}`);
      }
      // Removes a partial line left by a crash or a full disk.
      if (size > this.bytes) ftruncateSync(fileDescriptor, this.bytes);
      appendFileSync(fileDescriptor, this.#pendingLines);
      await promisify(fdatasync)(fileDescriptor);
    } finally {
      closeSync(fileDescriptor);
    }
    this.bytes += Buffer.byteLength(this.#pendingLines);
    this.#pendingLines = '';
    // A control that was sent just before the end may reopen the run.
    if (this.state.ended && !hasPendingControl(this, readInboxMessages(this.paths))) removeRetiredShellEnv(this.paths);
    this.#cacheStateIfDue();
  }

  /** A chat or a forge cannot supply an environment, so it is kept for as long as they are listened to. */
  #acceptsRemoteFollowup(): boolean {
    return this.state.ended === 'completed' && 'followup' in this.model.controls && acceptsCommands(this.spec.config);
  }

  /** The interval grows with the task count, so that the amortized cost for each event is constant. */
  #cacheStateIfDue(): void {
    const { state, bytes } = this;
    const eventInterval = state.phases.reduce((interval, phase) => interval + phase.tasks.length / 20, 20);
    if (state.seq - this.#cachedSeq < eventInterval && !state.isAwaitingInput && !state.ended) return;
    this.#cachedSeq = state.seq;
    cacheState(this.paths, { bytes, state });
  }
}
