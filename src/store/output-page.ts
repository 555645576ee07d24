import { truncateMiddle } from '../lib/excerpt.ts';
import { getFileSize, readFileRange } from '../platform/fs/files.ts';
import type { OutputStream } from './output-formatter.ts';

const MAX_PAGE_BYTES = 2 ** 20;
const MAX_PAGE_LINES = 300;
const MAX_TEXT_LENGTH = 20_000;
const NEWLINE = 10;

export interface OutputEntry {
  type: 'output' | 'message' | 'tool';
  text: string;
  /** A tool's result. */
  detail?: string;
}

/**
 * Reads the last whole lines before the byte offset `end`, and returns the offset `start` at which they begin. Part of
 * a line is never returned, because it could hold part of a secret. So a line of over `MAX_PAGE_BYTES` is skipped.
 */
export function readOutputPage(stream: OutputStream, end: number, isFinished: boolean) {
  const size = getFileSize(stream.file);
  const windowEnd = Math.min(end, size);
  const windowStart = Math.max(0, windowEnd - MAX_PAGE_BYTES);
  const bytes = readFileRange(stream.file, windowStart, windowEnd);
  const endIndex = isFinished && windowEnd === size ? bytes.length : bytes.lastIndexOf(NEWLINE) + 1;
  let startIndex = endIndex;
  for (let lineCount = 0; lineCount < MAX_PAGE_LINES && startIndex > 0; lineCount++) {
    const lineStart = bytes.subarray(0, startIndex - 1).lastIndexOf(NEWLINE) + 1;
    if (lineStart === 0 && windowStart > 0) break;
    startIndex = lineStart;
  }
  if (startIndex === endIndex) return { start: windowStart, entries: [] };
  const text = bytes.toString('utf8', startIndex, endIndex).replace(/\r?\n$/, '');
  return { start: windowStart + startIndex, entries: parseEntries(stream, text) };
}

function parseEntries(stream: OutputStream, text: string): OutputEntry[] {
  const { read, joinChunks, readTranscriptEntry, readToolResult } = stream;
  const truncateValue = (value: string) => truncateMiddle(value, MAX_TEXT_LENGTH);
  if (!readTranscriptEntry) return [{ type: 'output', text: read(text).map(truncateValue).join('\n') }];
  const entries: OutputEntry[] = [];
  let pendingCalls: OutputEntry[] = [];
  for (const line of (joinChunks?.(text) ?? text).split('\n')) {
    const parsed = readTranscriptEntry(line);
    if (parsed?.text) {
      const entry: OutputEntry = { type: parsed.isToolCall ? 'tool' : 'message', text: truncateValue(parsed.text) };
      entries.push(entry);
      pendingCalls = parsed.isToolCall ? [...pendingCalls, entry] : [];
    }
    const result = truncateValue(readToolResult?.(line).join('\n') ?? '');
    if (!result) continue;
    // The results of parallel calls arrive in any order, so each becomes an entry of its own.
    if (pendingCalls[0] && pendingCalls.length === 1) pendingCalls[0].detail = result;
    else entries.push({ type: 'tool', text: `→ ${result}` });
    pendingCalls = [];
  }
  return entries;
}
