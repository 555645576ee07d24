import type { RunEvent } from '../../engine/events.ts';
import { getKind } from '../../kinds/index.ts';
import { formatIsoTime } from '../../lib/text.ts';
import { createLogEntries } from '../../runtime/reports/event-log-entries.ts';
import type { LogEntry } from '../../runtime/reports/log-entry.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { formatHangingIndent } from './layout.ts';

/** Returns a function that gives an event's log entries, without trace entries and consecutive duplicates. */
export function createProgressFormatter(
  record: RunRecord,
): (event: RunEvent) => (LogEntry & { level: Exclude<LogEntry['level'], 'trace'> })[] {
  let previousText = '';
  return (event) =>
    createLogEntries(record, getKind(record.spec), event).flatMap(({ level, text }) => {
      // Every task in flight reports the same outage.
      if (level === 'trace' || (text === previousText && event.type !== 'control')) return [];
      previousText = text;
      return { level, text };
    });
}

export const formatTimestampedLines = (at: number, text: string): string[] =>
  formatHangingIndent(`${formatIsoTime(at)} `, text);
