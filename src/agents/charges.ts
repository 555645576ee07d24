import { addTokens, type Tokens } from '../engine/usage.ts';
import type { Charge } from './agent.ts';

export const sumTokens = (charges: Charge[]): Tokens | undefined =>
  charges.reduce<Tokens | undefined>((sum, { tokens }) => (tokens ? addTokens(sum, tokens) : sum), undefined);

/** Undefined unless the CLI has reported the cost of each of `charges`. */
export const sumCosts = (charges: Charge[]): number | undefined =>
  charges.length > 0 && charges.every(({ usd }) => usd !== undefined)
    ? charges.reduce((sum, { usd = 0 }) => sum + usd, 0)
    : undefined;

/** `input` includes `cached`. Unlike a reported count of output tokens, the rest of `total` includes reasoning. */
export const splitTokens = ({ total, input, cached }: { total: number; input: number; cached: number }): Tokens => ({
  input: Math.max(0, input - cached),
  cached,
  output: Math.max(0, total - input),
});
