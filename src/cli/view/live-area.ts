import truncate from 'cli-truncate';
import { createLogUpdate } from 'log-update';
import { createActivityReader } from '../../app/queries/activity.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { Colorizer } from './colors.ts';
import { renderFrame } from './frame.ts';

export type LiveArea = ReturnType<typeof createLiveArea>;

export function createLiveArea(record: RunRecord, stream: NodeJS.WriteStream, colorize: Colorizer) {
  // A hidden cursor would stay hidden after a `kill -9`.
  const update = createLogUpdate(stream, { showCursor: true });
  const readActivity = createActivityReader(record);
  return {
    draw() {
      // The last row holds the cursor, and some terminals wrap a line that touches the edge.
      const [width, height] = [Math.max(1, stream.columns - 1), Math.max(1, stream.rows - 1)];
      const lines = renderFrame(record, { width, height, colorize, readActivity, now: Date.now() });
      update(lines.map((line) => truncate(line, width)).join('\n'));
    },
    clear: () => update.clear(),
  };
}
