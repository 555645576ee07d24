/** The current time of one decision. `wakeAt` is the earliest future time that was passed to `hasReached`. */
export class Clock {
  wakeAt: number | undefined;
  readonly #now: number;

  constructor(now: number) {
    this.#now = now;
  }

  hasReached(time: number): boolean {
    if (time <= this.#now) return true;
    this.wakeAt = Math.min(time, this.wakeAt ?? time);
    return false;
  }
}
