import { ApplicationFailure } from '@temporalio/activity';
import type { RunEvent } from '../engine/events.ts';
import { MAX_PAYLOAD_CHARACTERS, SUPERSEDED } from '../engine/protocol.ts';
import { type GetRunWriter, SupersededError } from './run-writer.ts';

/** The local activities that read and write a run record. `epoch` is the Temporal run id of the calling workflow. */
export function createRecordActivities(getWriter: GetRunWriter) {
  /** The serialized state of each run whose workflow is still reading its pages. */
  const snapshots = new Map<string, { epoch: string; json: string }>();
  return {
    /** Returns one page of the state's JSON. Reading page 0 makes `epoch` the record's only writer. */
    async readState(runId: string, epoch: string, pageIndex: number): Promise<{ json: string; hasMore: boolean }> {
      if (pageIndex === 0) {
        snapshots.set(runId, { epoch, json: await getWriter(runId).beginEpoch(epoch).catch(throwActivityError) });
      }
      const snapshot = snapshots.get(runId);
      if (snapshot?.epoch !== epoch) {
        throwActivityError(new SupersededError(`Cannot read page ${pageIndex}: epoch ${epoch} has no state snapshot`));
      }
      const endIndex = (pageIndex + 1) * MAX_PAYLOAD_CHARACTERS;
      const hasMore = endIndex < snapshot.json.length;
      if (!hasMore) snapshots.delete(runId);
      return { json: snapshot.json.slice(endIndex - MAX_PAYLOAD_CHARACTERS, endIndex), hasMore };
    },

    appendEvents(runId: string, epoch: string, events: RunEvent[]): Promise<void> {
      const writer = getWriter(runId);
      const parsedEvents = events.map((event) => writer.schemas.event.parse(event));
      return writer.appendEvents(epoch, parsedEvents).catch(throwActivityError);
    },
  };
}

/** Rethrows `error`. A `SupersededError` becomes the non-retryable failure that makes the workflow continue as new. */
function throwActivityError(error: unknown): never {
  throw error instanceof SupersededError ? ApplicationFailure.nonRetryable(error.message, SUPERSEDED) : error;
}
