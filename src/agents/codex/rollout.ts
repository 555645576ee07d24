// Codex logs each conversation in a "rollout" file. Its stdout lacks the model, the usage of one call alone or of a
// failed call, and the exact time when a limit resets.

import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import type { Env } from '../../platform/process/spawn.ts';
import type { AgentCall, Charge } from '../agent.ts';
import { optionalTextSchema, readEvents } from '../output.ts';
import { getCodexHome } from './config.ts';

export const Usage = z
  .object({
    input_tokens: z.number(),
    cached_input_tokens: z.number().default(0),
    cache_write_input_tokens: z.number().default(0),
    output_tokens: z.number(),
  })
  .transform((usage) => ({
    input: Math.max(0, usage.input_tokens - usage.cached_input_tokens),
    cached: usage.cached_input_tokens,
    output: usage.output_tokens,
    cacheWrite: usage.cache_write_input_tokens || undefined,
  }));

const RateLimitWindow = z.object({ used_percent: z.number(), resets_at: z.number() }).optional().catch(undefined);

/** The first entry. A subagent's rollout has the `session_id` of the conversation that started it. */
const Header = z.object({ payload: z.object({ session_id: optionalTextSchema }) });

const Entry = z.discriminatedUnion('type', [
  z.object({ type: z.literal('turn_context'), payload: z.object({ model: z.string() }) }),
  z.object({
    type: z.literal('token_usage_record'),
    payload: z.object({
      usage: Usage,
      model: optionalTextSchema,
      thread_id: optionalTextSchema,
      root_turn_id: optionalTextSchema,
    }),
  }),
  z.object({
    type: z.literal('event_msg'),
    payload: z.object({
      type: z.string(),
      turn_id: optionalTextSchema,
      rate_limits: z.object({ primary: RateLimitWindow, secondary: RateLimitWindow }).nullish(),
    }),
  }),
]);

/** One call's part of a conversation. */
interface Turn {
  id?: string;
  model?: string;
  /** One for each request. */
  charges: Charge[];
  resetsAt?: number;
}

/**
 * Saves the index that the turn of `call` will have, so that `findTurn` can distinguish it from the session's other
 * turns.
 */
export async function recordTurnIndex(call: AgentCall): Promise<void> {
  if (call.session) await writeFile(getTurnIndexFile(call), String((await readTurns(call.env, call.session)).length));
}

export async function findTurn(call: AgentCall, session: string): Promise<Turn | undefined> {
  const index = call.session === session ? await readFile(getTurnIndexFile(call), 'utf8').catch(() => '') : '0';
  return (await readTurns(call.env, session))[Number.parseInt(index, 10)];
}

/** The requests of the subagents that `turn` started, at any depth. Codex leaves them out of the turn's usage. */
export async function listSubagentCharges(env: Env, session: string, turn: Turn): Promise<Charge[]> {
  const charges: Charge[] = [];
  for (const file of turn.id ? await listRollouts(env, '*') : []) {
    // Thread ids increase with time, so most rollouts need not be opened.
    const threadId = file.slice(0, -'.jsonl'.length).slice(-session.length);
    if (threadId <= session || (await readSessionId(file)) !== session) continue;
    for await (const { type, payload } of readEvents(file, Entry)) {
      if (type === 'token_usage_record' && payload.thread_id === threadId && payload.root_turn_id === turn.id)
        charges.push({ model: payload.model, tokens: payload.usage, isSingleRequest: true });
    }
  }
  return charges;
}

async function readSessionId(file: string): Promise<string | undefined> {
  for await (const { payload } of readEvents(file, Header)) return payload.session_id;
  return undefined;
}

async function listRollouts(env: Env, threadPattern: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  return glob(`**/rollout-*-${threadPattern}.jsonl`, { cwd: join(getCodexHome(env), 'sessions'), absolute: true });
}

const getTurnIndexFile = (call: AgentCall) => join(call.scratch, 'earlier-turns');

async function readTurns(env: Env, session: string): Promise<Turn[]> {
  const [file] = await listRollouts(env, session);
  const turns: Turn[] = [];
  for await (const { type, payload } of file ? readEvents(file, Entry) : []) {
    if (type === 'event_msg' && payload.type === 'task_started') turns.push({ id: payload.turn_id, charges: [] });
    const turn = turns.at(-1) ?? { charges: [] };
    if (type === 'turn_context') turn.model = payload.model;
    if (type === 'token_usage_record') turn.charges.push({ tokens: payload.usage, isSingleRequest: true });
    if (type === 'event_msg' && payload.rate_limits) {
      const resetTimes = Object.values(payload.rate_limits).map((limit) =>
        limit && limit.used_percent >= 100 ? limit.resets_at : 0,
      );
      turn.resetsAt = Math.max(0, ...resetTimes) * 1000 || undefined;
    }
  }
  return turns;
}
