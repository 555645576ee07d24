import type { RunEvent } from '../engine/events.ts';
import type { RunModel } from '../engine/model.ts';
import type { RunPaths } from '../platform/home/paths.ts';
import { RunRecord } from './run-record.ts';

/** Replays a record from its first event. `visit` is called after each event is applied, also on `refresh`. */
export function replayRecord(
  paths: RunPaths,
  models: readonly RunModel[],
  visit: (record: RunRecord, event: RunEvent) => void,
): RunRecord {
  class ReplayedRecord extends RunRecord {
    protected override ingestEvent(event: RunEvent): void {
      super.ingestEvent(event);
      visit(this, event);
    }
  }
  return new ReplayedRecord(paths, models, null);
}
