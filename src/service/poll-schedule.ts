import { computeBackoffMs } from '../engine/selectors.ts';
import { ForgeError } from '../integrations/forge/errors.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { getLogger } from '../platform/process/logger.ts';

export const COMMENT_POLL_INTERVAL_MS = Number(process.env.CODEARMY_COMMENT_POLL_MS) || 15_000;
/** For pull requests and labels. */
export const POLL_INTERVAL_MS = 4 * COMMENT_POLL_INTERVAL_MS;
export const MAX_POLL_INTERVAL_MS = 600_000;
const MAX_RETRY_DELAY_MS = 120_000;

/** Returns the delay until the next poll. */
type Poll = () => Promise<number>;

/** Runs one poll of a forge at a time, when it is due, and backs off after a failure. */
export class PollSchedule {
  #dueAt = 0;
  #isRequested = false;
  #failureCount = 0;
  /** Resolves to the error if the poll fails. */
  #runningPoll: Promise<unknown> | undefined;

  get isRunning(): boolean {
    return this.#runningPoll !== undefined;
  }

  /** Makes the next poll due, even if one is running now. */
  requestPoll(): void {
    this.#isRequested = true;
  }

  /** `logFields` identify `poll` in the log. */
  startIfDue(poll: Poll, logFields: object): void {
    if (this.#isRequested || Date.now() >= this.#dueAt) void this.#startUnlessRunning(poll, logFields);
  }

  /** Waits for a poll that starts after this call. Resolves to its error if it fails. */
  async runNow(poll: Poll, logFields: object): Promise<unknown> {
    await this.#runningPoll;
    return this.#startUnlessRunning(poll, logFields);
  }

  #startUnlessRunning(poll: Poll, logFields: object): Promise<unknown> {
    this.#runningPoll ??= this.#runPoll(poll, logFields).finally(() => {
      this.#runningPoll = undefined;
    });
    return this.#runningPoll;
  }

  async #runPoll(poll: Poll, logFields: object): Promise<unknown> {
    this.#isRequested = false;
    try {
      const delayMs = await poll();
      this.#dueAt = Date.now() + delayMs;
      this.#failureCount = 0;
    } catch (error) {
      if (this.#failureCount === 0)
        getLogger().error({ ...logFields, error: getErrorMessage(error) }, 'Cannot poll the forge');
      const retryAfterMs = error instanceof ForgeError ? error.retryAfterMs : undefined;
      this.#dueAt = Date.now() + (retryAfterMs ?? computeBackoffMs(this.#failureCount, 1000, MAX_RETRY_DELAY_MS));
      this.#failureCount += 1;
      return error;
    }
  }
}
