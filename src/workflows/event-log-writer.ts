import { proxyLocalActivities, sleep, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { NewEvent, RunEvent } from '../engine/events.ts';
import type { RunModel } from '../engine/model.ts';
import { paginate } from '../engine/paginate.ts';
import { SUPERSEDED } from '../engine/protocol.ts';
import { applyEvent } from '../engine/reducers/apply-event.ts';
import type { RunState } from '../engine/state.ts';

// Retries are unlimited, so a full disk blocks the workflow: no step starts until its event is written.
const { readState, appendEvents } = proxyLocalActivities<Activities>({
  startToCloseTimeout: '10 minutes',
  retry: { initialInterval: '100ms', maximumInterval: '5s', nonRetryableErrorTypes: [SUPERSEDED] },
});

/** The results of one workflow task share a message of at most 4 MB. */
const MAX_PAGES_PER_WORKFLOW_TASK = 4;

/** The workflow's side of the run record: the state, and the events that are applied to it but not yet on disk. */
export class EventLogWriter {
  readonly state: RunState;
  readonly #model: RunModel;
  readonly #runId: string;
  readonly #pendingEvents: RunEvent[] = [];

  /** Reads the state of the run `runId`. Reading the first page makes this workflow the record's only writer. */
  static async open(model: RunModel, runId: string): Promise<EventLogWriter> {
    let json = '';
    for (let pageIndex = 0, hasMore = true; hasMore; pageIndex++) {
      // A timer ends the workflow task.
      if (pageIndex > 0 && pageIndex % MAX_PAGES_PER_WORKFLOW_TASK === 0) await sleep(1);
      const page = await readState(runId, workflowInfo().runId, pageIndex);
      json += page.json;
      hasMore = page.hasMore;
    }
    return new EventLogWriter(model, runId, JSON.parse(json));
  }

  private constructor(model: RunModel, runId: string, state: RunState) {
    this.#runId = runId;
    this.#model = model;
    this.state = state;
  }

  /** Numbers `event`, applies it to the state and buffers it until `flush`. */
  addEvent(event: NewEvent): void {
    const numberedEvent = { seq: this.state.seq + 1, at: Date.now(), ...event };
    applyEvent(this.#model, this.state, numberedEvent);
    this.#pendingEvents.push(numberedEvent);
  }

  /** Resolves when all buffered events are on disk. */
  async flush(): Promise<void> {
    for (const events of paginate(this.#pendingEvents.splice(0))) {
      await appendEvents(this.#runId, workflowInfo().runId, events);
    }
  }
}
