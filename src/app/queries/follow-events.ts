import { createReadStream, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { getRunPaths } from '../../platform/home/paths.ts';
import { resolveRun } from '../../store/find.ts';
import { type CallerContext, parseInput } from '../context.ts';

const POLL_INTERVAL_MS = 100;

export const FollowEventsInput = z.object({
  id: z.string(),
  after: z.coerce.number<number>().int().min(0).default(0).describe('The `seq` of the last event that is known'),
});

/** Yields each stored event with its `seq`. A run can be reopened, so only `signal` ends the stream. */
export function followEvents({ home, signal }: CallerContext, input: z.input<typeof FollowEventsInput>) {
  const { id, after } = parseInput(FollowEventsInput, input);
  return readEvents(getRunPaths(home, resolveRun(home, id)).events, after, signal);
}

async function* readEvents(file: string, after: number, signal: AbortSignal | undefined) {
  for (let offset = 0; !signal?.aborted; await sleep(POLL_INTERVAL_MS)) {
    const size = statSync(file, { throwIfNoEntry: false })?.size;
    if (size === undefined) return;
    if (size <= offset) continue;
    const input = createReadStream(file, { start: offset, end: size - 1 });
    try {
      for await (const line of createInterface({ input })) {
        const end = offset + Buffer.byteLength(line) + 1;
        // The line has no newline yet: it is still being written, or is torn and will be replaced.
        if (end > size) break;
        offset = end;
        const event: { seq: number } | undefined = line.trim() ? JSON.parse(line) : undefined;
        if (event && event.seq > after) yield { id: event.seq, data: event };
      }
    } finally {
      input.destroy();
    }
  }
}
