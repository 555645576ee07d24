import { ForgeError } from './errors.ts';

/** At most `count` creating requests in any `windowMs`. */
interface CreationLimit {
  count: number;
  windowMs: number;
}

/** Throws for a request that would exceed a rate limit. Nothing is queued, so a retry sends the latest content. */
export class RateLimiter {
  readonly #forgeName: string;
  readonly #limits: CreationLimit[];
  #blockedUntil = 0;
  #creationTimestamps: number[] = [];

  constructor(forgeName: string, limits: CreationLimit[]) {
    this.#forgeName = forgeName;
    this.#limits = limits;
  }

  acquirePermit(isCreation: boolean): void {
    const now = Date.now();
    const resetTimes = this.#limits.map(({ count, windowMs }) => (this.#creationTimestamps.at(-count) ?? 0) + windowMs);
    const retryAfterMs = Math.max(this.#blockedUntil, ...(isCreation ? resetTimes : [])) - now;
    if (retryAfterMs > 0)
      throw new ForgeError(`Waiting for ${this.#forgeName}'s rate limit.`, { status: 429, retryAfterMs });
    const maxCount = Math.max(...this.#limits.map(({ count }) => count));
    if (isCreation) this.#creationTimestamps = [...this.#creationTimestamps, now].slice(-maxCount);
  }

  blockRequests(durationMs: number): void {
    this.#blockedUntil = Date.now() + durationMs;
  }
}
