/** A step that has not claimed its reserved permit by then has already finished, and needs none. */
const ADOPTION_TIMEOUT_MS = 10_000;

/** A FIFO semaphore that limits the running agents of all runs in a home to `max_agents`. */
export class AgentSemaphore {
  readonly #readLimit: () => number;
  #limit = 1;
  #activeCount = 0;
  #reservedTags = new Set<string>();
  readonly #waiters = new Map<string, () => void>();

  constructor(readLimit: () => number) {
    this.#readLimit = readLimit;
  }

  /** Reserves permits for the agents that a previous worker started, until their steps adopt them. */
  reservePermits(tags: string[]): void {
    this.#reservedTags = new Set(tags);
    setTimeout(() => {
      this.#reservedTags.clear();
      this.#drainQueue();
    }, ADOPTION_TIMEOUT_MS).unref();
  }

  /**
   * Runs `work` with a permit. If `mustWait` is false (the process is already running), it is granted even above the
   * limit.
   */
  async withPermit<T>(tag: string, mustWait: boolean, work: (hasWaited: boolean) => Promise<T>): Promise<T> {
    this.#drainQueue();
    this.#reservedTags.delete(tag);
    const hasWaited = mustWait && this.#isFull;
    if (hasWaited) await new Promise<void>((resolve) => this.#waiters.set(tag, resolve));
    else this.#activeCount += 1;
    try {
      return await work(hasWaited);
    } finally {
      this.#activeCount -= 1;
      this.#drainQueue();
    }
  }

  /** Grants a permit to the queued `tag`. A stopped step gets one above the limit, since it starts no process. */
  grantPermit(tag: string): void {
    const resolve = this.#waiters.get(tag);
    if (!resolve) return;
    this.#waiters.delete(tag);
    this.#activeCount += 1;
    resolve();
  }

  get #isFull(): boolean {
    return this.#activeCount + this.#reservedTags.size >= this.#limit;
  }

  #drainQueue(): void {
    this.#limit = this.#readLimit();
    for (const tag of this.#waiters.keys()) if (!this.#isFull) this.grantPermit(tag);
  }
}
