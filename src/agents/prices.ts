import type { Price } from '../engine/spec.ts';
import { addTokens, calculateCost, countTokens, findUserPrice, type Tokens, type Usage } from '../engine/usage.ts';
import { lazyRequire } from '../platform/lazy-require.ts';
import { getLogger } from '../platform/process/logger.ts';
import type { AgentResult, Charge } from './agent.ts';

/** Below the threshold of every long-context price tier. */
const BASE_TIER_TOKEN_COUNT = 10_000;

/** The package prices from its bundled data. It makes requests only after `updatePrices`, which is never called. */
const loadPriceList = (): typeof import('@pydantic/genai-prices') => lazyRequire('@pydantic/genai-prices');

/**
 * The cost of a call: by the user's `prices`, else as its CLI reports, else by the bundled price list. The user's
 * price wins because, behind a gateway, a CLI prices another vendor's model from its own list.
 * Returns `undefined` for a call that the provider rejected before it used anything.
 */
export function calculateUsage(
  result: AgentResult,
  requestedModel: string | undefined,
  prices: Record<string, Price>,
): Usage | undefined {
  const { exitReason, usd, tokens, hasUnreportedUsage, charges = [{ usd, tokens }] } = result;
  const tokenCount = countTokens(tokens);
  const wasRejected = exitReason.kind === 'failed' ? result.isProviderError : exitReason.kind !== 'replied';
  if (wasRejected && !usd && tokenCount === 0 && !hasUnreportedUsage) return undefined;

  const usage: Usage = { usd: null, tokens: tokenCount };
  for (const charge of charges) {
    const model = charge.model ?? result.model ?? requestedModel;
    const cost = calculateChargeCost(charge, model, findUserPrice(prices, [requestedModel, model, result.model]));
    if (cost !== undefined) usage.usd = (usage.usd ?? 0) + cost;
    else if (charge.tokens && countTokens(charge.tokens) > 0)
      usage.unpriced = { model, tokens: addTokens(usage.unpriced?.tokens, charge.tokens) };
  }
  const hasNoUsage = usage.usd === null && tokenCount === 0;
  if (hasNoUsage && exitReason.kind === 'replied' && (hasUnreportedUsage || (result.model ?? requestedModel)))
    usage.unpriced = { model: result.model ?? requestedModel };
  return usage;
}

export const hasListPrice = (model: string): boolean =>
  calculateListCost(model, { input: 1, cached: 0, output: 1 }) !== undefined;

function calculateChargeCost(charge: Charge, model: string | undefined, price: Price | undefined): number | undefined {
  const { usd, tokens, isSingleRequest, allowsEstimate } = charge;
  if (tokens && price) return calculateCost(tokens, price);
  if (usd !== undefined || !tokens || !model) return usd;
  const cost = calculateListCost(model, tokens, isSingleRequest);
  const relatedModel = cost === undefined && allowsEstimate ? findNewestInFamily(model) : undefined;
  return relatedModel ? calculateListCost(relatedModel, tokens, isSingleRequest) : cost;
}

function calculateListCost(model: string, tokens: Tokens, isSingleRequest = false): number | undefined {
  const { input, cached, output, cacheWrite = 0, cacheWriteOneHour = 0 } = tokens;
  // The size of one request selects the price tier, so a sum of requests is scaled down to the base tier. Division by
  // a power of two is exact, which keeps the cache counts from exceeding the input count.
  const scale = isSingleRequest ? 1 : 2 ** Math.max(0, Math.ceil(Math.log2((input + cached) / BASE_TIER_TOKEN_COUNT)));
  const usage = {
    input_tokens: (input + cached) / scale,
    cache_read_tokens: cached / scale,
    cache_write_tokens: cacheWrite / scale,
    cache_write_1h_tokens: cacheWriteOneHour / scale,
    output_tokens: output / scale,
  };
  try {
    // `vendor/model` is OpenRouter's naming scheme.
    const price = loadPriceList().calcPrice(usage, model, model.includes('/') ? { providerId: 'openrouter' } : {});
    return price ? price.total_price * scale : undefined;
  } catch (error) {
    // It throws on inconsistent counts, which a gateway may report. The call is then unpriced.
    getLogger().warn({ model, error }, 'Cannot calculate the price of a call');
    return undefined;
  }
}

/** The newest listed Claude model of the same family as `model`, such as the newest Opus. */
function findNewestInFamily(model: string): string | undefined {
  const [family] = /claude-[a-z]+-/.exec(model) ?? [];
  if (!family) return undefined;
  const models = loadPriceList().findProvider({ providerId: 'anthropic' })?.models ?? [];
  return models
    .map(({ id }) => id)
    .filter((id) => id.startsWith(family))
    .sort(new Intl.Collator('en', { numeric: true }).compare)
    .at(-1);
}
