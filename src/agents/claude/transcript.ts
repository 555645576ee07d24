// On stdout, a message has the output token count from the start of its stream. The final count is in the result, which
// an interrupted call never prints, and in the session's transcript.

import { join } from 'node:path';
import * as z from 'zod';
import type { Env } from '../../platform/process/spawn.ts';
import { readEvents } from '../output.ts';
import { getClaudeHome } from './settings.ts';

const Entry = z.object({
  type: z.literal('assistant'),
  message: z.object({ id: z.string(), usage: z.object({ output_tokens: z.number() }) }),
});

/** The output token count of each message of `session` and of its subagents, by message id. */
export async function readOutputTokenCounts(env: Env, session: string): Promise<Map<string | undefined, number>> {
  const { glob, escapePath } = await import('tinyglobby');
  const name = escapePath(session);
  const files = await glob([`*/${name}.jsonl`, `*/${name}/subagents/**/*.jsonl`], {
    cwd: join(getClaudeHome(env), 'projects'),
    absolute: true,
  });
  const counts = new Map<string | undefined, number>();
  for (const file of files) {
    for await (const { message } of readEvents(file, Entry)) counts.set(message.id, message.usage.output_tokens);
  }
  return counts;
}
