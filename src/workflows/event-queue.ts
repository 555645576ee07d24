import { condition, sleep } from '@temporalio/workflow';
import type { NewEvent } from '../engine/events.ts';

/** The events from signals and finished activities that the event loop has not applied yet. */
export class EventQueue {
  readonly #events: NewEvent[] = [];
  readonly #timerDeadlines = new Set<number>();
  #hasTimerFired = false;

  push(event: NewEvent): void {
    this.#events.push(event);
  }

  /** Removes and returns all events, oldest first. */
  takeEvents(): NewEvent[] {
    this.#hasTimerFired = false;
    return this.#events.splice(0);
  }

  /** Resolves when the queue has an event, and no later than `deadline` (epoch milliseconds). */
  async waitForEvent(deadline: number | undefined): Promise<void> {
    // Timers are never cancelled: doing so in each iteration would double the size of the history.
    if (deadline !== undefined && ![...this.#timerDeadlines].some((existing) => existing <= deadline)) {
      this.#timerDeadlines.add(deadline);
      const onTimerFired = () => {
        this.#timerDeadlines.delete(deadline);
        this.#hasTimerFired = true;
      };
      const summary = `until ${new Date(deadline).toISOString()}`;
      sleep(Math.max(1, deadline - Date.now()), { summary }).then(onTimerFired, onTimerFired);
    }
    await condition(() => this.#hasTimerFired || this.#events.length > 0);
  }
}
