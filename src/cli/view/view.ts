import { createActivityReader } from '../../app/queries/activity.ts';
import type { RunEvent } from '../../engine/events.ts';
import { getKind } from '../../kinds/index.ts';
import { truncateText } from '../../lib/text.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { createProgressFormatter, formatTimestampedLines } from './progress.ts';
import { createTerminalView } from './terminal.ts';

interface ProgressView {
  /** Call it for each new event, just after the event is applied to the state. */
  event(event: RunEvent): void;
  /** Call it a few times a second. */
  tick(): void;
  /** Erases the live area, so that other output can follow. */
  close(): void;
}

/** Shows a run's progress. */
export function createView(record: RunRecord, stream: NodeJS.WriteStream = process.stderr): ProgressView {
  // A terminal that does not know its size cannot be drawn on.
  if (stream.isTTY && stream.columns > 0 && stream.rows > 0 && process.env.TERM !== 'dumb')
    return createTerminalView(record, stream);
  return createLineView(record, (text) => stream.write(`${text}\n`));
}

/** Passes progress to `printText` as timestamped lines. */
export function createLineView(record: RunRecord, printText: (text: string) => void): ProgressView {
  const formatProgress = createProgressFormatter(record);
  const readActivity = createActivityReader(record);
  let previousActivity = '';
  return {
    event(event) {
      const lines = formatProgress(event).flatMap(({ text }) => formatTimestampedLines(event.at, text));
      if (lines.length > 0) printText(lines.join('\n'));
    },
    tick() {
      const running = Object.values(record.state.inFlight).find(({ step }) => step.agent);
      const activity =
        running && getKind(record.spec).view?.showsAgentActivity ? truncateText(readActivity(running).text, 200) : '';
      if (activity && activity !== previousActivity)
        printText(formatTimestampedLines(Date.now(), `  ${activity}`).join('\n'));
      previousActivity = activity;
    },
    close() {},
  };
}
