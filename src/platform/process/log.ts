import { copyFileSync, readFileSync, truncateSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { getFileSize } from '../fs/files.ts';
import { formatLogLine } from './logger.ts';

const MAX_LOG_BYTES = 5_000_000;
const MAX_LINE_COUNT = 12;

/** Copies and truncates instead of renaming, because `logFile` is the service's stdout and cannot be reopened. */
export function rotateLog(logFile: string): void {
  if (getFileSize(logFile) <= MAX_LOG_BYTES) return;
  try {
    copyFileSync(logFile, `${logFile}.1`);
  } catch {
    // On a full disk, freeing space takes priority over keeping the old log.
  }
  truncateSync(logFile);
}

/** The last lines written after byte `offset`, as text without stack frames. */
export function readLogSince(logFile: string, offset: number): string {
  return stripVTControlCharacters(readFileSync(logFile).subarray(offset).toString())
    .split('\n')
    .flatMap((line) => formatLogLine(line).split('\n'))
    .filter((line) => line.trim() && !/^\s+at /.test(line))
    .slice(-MAX_LINE_COUNT)
    .join('\n');
}
