import { computeBackoffMs } from '../../engine/selectors.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { patch } from '../../lib/patch.ts';
import { isStopNotification, type Notification, requiresUserAction } from '../../runtime/reports/notifications.ts';
import type { DeliveryCursor } from '../../store/chat.ts';

export interface Destination {
  /** The minimum interval between messages, during which notifications are batched. If unset, each is sent alone. */
  minIntervalMs?: number;
  /** After this many failures a message is dropped, so that it cannot block later ones. */
  maxAttempts: number;
  deliver(notifications: Notification[]): Promise<void>;
}

/** The shorter interval for a stop or a question, which need user action. */
const URGENT_INTERVAL_MS = 1000;
const MAX_AGE_MS = 24 * 3_600_000;

/** The pending notifications of one destination. `save` persists `cursor`. */
export class Outbox {
  readonly #cursor: DeliveryCursor;
  readonly #destination: Destination;
  readonly #save: () => Promise<void>;
  #pending: Notification[] = [];
  #isFlushing = false;
  #failureCount = 0;
  #lastAttemptAt = Number.NEGATIVE_INFINITY;

  constructor(cursor: DeliveryCursor, destination: Destination, save: () => Promise<void>) {
    this.#cursor = cursor;
    this.#destination = destination;
    this.#save = save;
  }

  get isEmpty(): boolean {
    return this.#pending.length === 0 && !this.#isFlushing;
  }

  add(notifications: Notification[]): void {
    this.#pending.push(...notifications.filter(({ seq }) => seq > this.#cursor.told));
  }

  /** Sends the batches that are due. Rejects if a delivery fails; a later call retries it. */
  async flush(): Promise<void> {
    if (this.#isFlushing) return;
    this.#isFlushing = true;
    try {
      for (let batch = this.#getDueBatch(); batch.length > 0; batch = this.#getDueBatch()) await this.#sendBatch(batch);
    } finally {
      this.#isFlushing = false;
    }
  }

  #getDueBatch(): Notification[] {
    const { minIntervalMs } = this.#destination;
    const [first, last] = [this.#pending[0], this.#pending.at(-1)];
    if (!first || !last) return [];
    const isUrgent = isStopNotification(last) || this.#pending.some(requiresUserAction);
    const intervalMs = minIntervalMs === undefined ? 0 : isUrgent ? URGENT_INTERVAL_MS : minIntervalMs;
    const delayMs = this.#failureCount > 0 ? computeBackoffMs(this.#failureCount - 1, 1000, 300_000) : intervalMs;
    if (Date.now() - this.#lastAttemptAt < delayMs) return [];
    const lastSeq = Math.max(first.seq, this.#cursor.sending ?? (minIntervalMs === undefined ? first : last).seq);
    return this.#pending.filter(({ seq }) => seq <= lastSeq);
  }

  async #sendBatch(batch: Notification[]): Promise<void> {
    const lastSeq = batch.at(-1)?.seq ?? 0;
    const updateCursor = (cursor: DeliveryCursor) => {
      this.#pending = this.#pending.filter(({ seq }) => seq > cursor.told);
      patch(this.#cursor, { sending: undefined, trouble: undefined, ...cursor });
      return this.#save();
    };
    await updateCursor({ ...this.#cursor, sending: lastSeq });
    try {
      await this.#destination.deliver(batch);
    } catch (error) {
      this.#lastAttemptAt = Date.now();
      const isAbandoned =
        ++this.#failureCount >= this.#destination.maxAttempts || batch.every(({ at }) => Date.now() - at > MAX_AGE_MS);
      if (isAbandoned) this.#failureCount = 0;
      await updateCursor({ ...(isAbandoned ? { told: lastSeq } : this.#cursor), trouble: getErrorMessage(error) });
      throw error;
    }
    [this.#lastAttemptAt, this.#failureCount] = [Date.now(), 0];
    await updateCursor({ told: lastSeq });
  }
}
