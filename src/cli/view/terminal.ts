import type { RunEvent } from '../../engine/events.ts';
import type { LogEntry } from '../../runtime/reports/log-entry.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { createColorizer, type Style } from './colors.ts';
import { formatHangingIndent } from './layout.ts';
import type { LiveArea } from './live-area.ts';
import { createProgressFormatter } from './progress.ts';
import { wrapToTerminal } from './wrap.ts';

const SYMBOLS: Record<Exclude<LogEntry['level'], 'trace' | 'detail'>, [Style, string]> = {
  info: ['cyan', '›'],
  good: ['green', '✓'],
  warn: ['yellow', '!'],
  bad: ['red', '✗'],
};

/** Prints log entries as permanent lines, above a live area that is redrawn on each tick. */
export function createTerminalView(record: RunRecord, stream: NodeJS.WriteStream) {
  const colorize = createColorizer(stream);
  const pendingLines: string[] = [];
  const formatProgress = createProgressFormatter(record);
  let area: LiveArea | undefined;
  let isClosed = false;
  // Only a terminal needs these libraries.
  void import('./live-area.ts').then(({ createLiveArea }) => {
    if (!isClosed) area = createLiveArea(record, stream, colorize);
  });

  const flushLines = () => {
    if (pendingLines.length === 0) return;
    area?.clear();
    stream.write(`${pendingLines.splice(0).join('\n')}\n`);
  };
  return {
    event(event: RunEvent) {
      for (const { level, text } of formatProgress(event)) {
        if (level === 'detail') continue;
        const time = new Date(event.at).toTimeString().slice(0, 5);
        const prefix = `${colorize('dim', time)} ${colorize(...SYMBOLS[level])} `;
        pendingLines.push(
          wrapToTerminal(prefix + formatHangingIndent(' '.repeat(8), text).join('\n').trimStart(), stream, 8),
        );
      }
    },
    tick() {
      flushLines();
      area?.draw();
    },
    close() {
      flushLines();
      area?.clear();
      area = undefined;
      isClosed = true;
    },
  };
}
