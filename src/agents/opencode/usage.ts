import * as z from 'zod';
import type { Env } from '../../platform/process/spawn.ts';
import type { Charge } from '../agent.ts';
import { probeCli } from '../installation.ts';

const QUERY_TIMEOUT_MS = 100_000;

/** The usage of one request. */
export const RequestUsage = z.object({
  cost: z.number().catch(0),
  tokens: z.object({
    input: z.number(),
    output: z.number(),
    reasoning: z.number().default(0),
    cache: z.object({ read: z.number(), write: z.number() }),
  }),
});

const Message = RequestUsage.extend({ modelID: z.string() });
const Rows = z.array(z.object({ data: z.string().transform((json) => Message.parse(JSON.parse(json))) }));

/** `model` is without its provider, as in the price list. */
export function createCharge({ cost, tokens }: z.infer<typeof RequestUsage>, model: string | undefined): Charge {
  const { input, output, reasoning, cache } = tokens;
  return {
    model,
    // The cost is also 0 on a subscription, and for a model whose price OpenCode does not know.
    usd: cost || undefined,
    tokens: { input: input + cache.write, cached: cache.read, output: output + reasoning, cacheWrite: cache.write },
    isSingleRequest: true,
  };
}

/**
 * The requests of the subagents that `session` has run since its message `firstMessageId`. Stdout omits them, so they
 * are read from OpenCode's database. Undefined if that fails. Both ids must contain only word characters.
 */
export async function readSubagentCharges(
  env: Env,
  session: string,
  firstMessageId: string,
): Promise<Charge[] | undefined> {
  const query = `
    with recursive child(id) as (
      select id from session where parent_id = '${session}'
      union select session.id from session join child on parent_id = child.id)
    select json_object(
      'modelID', data ->> 'modelID', 'cost', data ->> 'cost', 'tokens', data -> 'tokens') as data
    from message
    where session_id in child and data ->> 'role' = 'assistant'
      and time_created >= (select time_created from message where id = '${firstMessageId}')`;
  const { stdout } = await probeCli('opencode', ['db', '--pure', '--format', 'json', query], env, QUERY_TIMEOUT_MS);
  try {
    return Rows.parse(JSON.parse(stdout)).map(({ data }) => createCharge(data, data.modelID));
  } catch {
    return undefined;
  }
}
