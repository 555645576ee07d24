import { type FileHandle, open } from 'node:fs/promises';
import * as z from 'zod';
import { getErrorCode } from '../lib/errors.ts';
import { collapseWhitespace } from '../lib/text.ts';
import { readFileTail } from '../platform/fs/files.ts';
import { readFileExcerpt } from '../platform/process/output.ts';
import type { Agent, AgentOutput } from './agent.ts';

/** Far above the size of any model message. A longer line is tool output. */
const MAX_LINE_BYTES = 8 * 2 ** 20;
const MAX_LOG_BYTES = 128 * 1024;
const TAIL_BYTES = 4000;
const NEWLINE = 0x0a;

/** For a field whose unexpected value must not invalidate its event. */
export const optionalTextSchema = z.string().optional().catch(undefined);

/** The lines of a JSONL `file` that match `schema`. Unlike `readline`, it never buffers more than `MAX_LINE_BYTES`. */
export async function* readEvents<T>(file: string, schema: z.ZodType<T>): AsyncGenerator<T> {
  let pieces: Buffer[] = [];
  let byteCount = 0;
  const appendPiece = (chunk: Buffer) => {
    byteCount += chunk.length;
    if (byteCount > MAX_LINE_BYTES) pieces = [];
    else pieces.push(chunk);
  };
  const endLine = () => {
    const line = Buffer.concat(pieces).toString();
    pieces = [];
    byteCount = 0;
    return parseEvent(line, schema);
  };
  const chunks: AsyncIterable<Buffer> | [] = (await openIfExists(file))?.createReadStream() ?? [];
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      appendPiece(chunk.subarray(start, end));
      start = end + 1;
      const event = endLine();
      if (event) yield event;
    }
    appendPiece(chunk.subarray(start));
  }
  const lastEvent = endLine();
  if (lastEvent) yield lastEvent;
}

/** Undefined if `line` is truncated, or is an event type that `schema` does not list. */
export function parseEvent<T>(line: string, schema: z.ZodType<T>): T | undefined {
  if (!line.startsWith('{')) return undefined;
  try {
    return schema.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}

export const readOutputTail = (file: string): string => readFileTail(file, TAIL_BYTES).toString().trim();

/** The start and the end of stderr, where a CLI logs the errors that its events omit. */
export const readErrorLog = ({ stderrFile }: AgentOutput): Promise<string> =>
  readFileExcerpt(stderrFile, MAX_LOG_BYTES).catch(() => '');

export const describeExit = (exit: number | null): string =>
  exit === null ? 'was stopped before it finished' : `exited with code ${exit}`;

/**
 * Formats one `line` of an agent's stdout for display. Undefined omits the line. Control characters are kept, because
 * the caller still has to strip ANSI sequences and mask secrets.
 */
export const formatOutputLine = ({ readTranscriptEntry }: Agent, line: string): string | undefined =>
  collapseWhitespace(readTranscriptEntry ? (readTranscriptEntry(line)?.text ?? '') : line) || undefined;

const openIfExists = (file: string): Promise<FileHandle | undefined> =>
  open(file).catch((error) => (getErrorCode(error) === 'ENOENT' ? undefined : Promise.reject(error)));
