import * as z from 'zod';
import type { Price } from './spec.ts';

export const Tokens = z.object({
  /** Includes cache writes, and excludes cache reads. */
  input: z.number().nonnegative(),
  /** Cache reads. */
  cached: z.number().nonnegative().default(0),
  output: z.number().nonnegative(),
  /** The part of `input` that was written to the cache, and the part of that with a lifetime of one hour. */
  cacheWrite: z.number().optional(),
  cacheWriteOneHour: z.number().optional(),
});
export type Tokens = z.infer<typeof Tokens>;

export const countTokens = (tokens: Tokens | undefined): number =>
  tokens ? tokens.input + tokens.cached + tokens.output : 0;

export const addTokens = (sum: Tokens | undefined, addend: Tokens): Tokens => ({
  input: (sum?.input ?? 0) + addend.input,
  cached: (sum?.cached ?? 0) + addend.cached,
  output: (sum?.output ?? 0) + addend.output,
  cacheWrite: (sum?.cacheWrite ?? 0) + (addend.cacheWrite ?? 0) || undefined,
  cacheWriteOneHour: (sum?.cacheWriteOneHour ?? 0) + (addend.cacheWriteOneHour ?? 0) || undefined,
});

/** The price of the first of `models` that `prices` lists. */
export function findUserPrice(prices: Record<string, Price>, models: (string | undefined)[]): Price | undefined {
  const model = models.find((name) => name !== undefined && Object.hasOwn(prices, name));
  return model === undefined ? undefined : prices[model];
}

export function calculateCost({ input, cached, output, cacheWrite = 0 }: Tokens, price: Price): number {
  const inputCost = (input - cacheWrite) * price.input + cacheWrite * (price.cacheWrite ?? price.input);
  return (inputCost + cached * price.cached + output * price.output) / 1e6;
}

export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return a ?? b;
  const usd = a.usd === null && b.usd === null ? null : (a.usd ?? 0) + (b.usd ?? 0);
  return { usd, tokens: a.tokens + b.tokens, unpriced: b.unpriced ?? a.unpriced };
}

/** A null `usd` means that the cost is unknown, not zero. */
export const Usage = z.object({
  usd: z.number().nullable(),
  tokens: z.number(),
  /** The use of a model that `usd` omits: for lack of a price or, if `tokens` is unset, of any usage report. */
  unpriced: z.object({ model: z.string().optional(), tokens: Tokens.optional() }).optional(),
});
export type Usage = z.infer<typeof Usage>;
