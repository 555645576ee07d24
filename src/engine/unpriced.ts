// Agents whose calls have no price, and so would escape `budget.usd`.
import type { RunState, UnpricedUsage } from './state.ts';
import type { Step } from './steps.ts';
import type { Usage } from './usage.ts';
import { addTokens, calculateCost, findUserPrice } from './usage.ts';

/** `budget.tokens` bounds the calls that `budget.usd` cannot. */
export const requiresPrices = ({ usd, tokens }: RunState['policy']['budget']): boolean =>
  usd !== undefined && tokens === undefined;

/** A configured agent that must not be called, because `budget.usd` could not be enforced. */
export function findUnpricedAgent({ policy, unpricedUsage }: RunState): { role: string; model?: string } | undefined {
  if (!requiresPrices(policy.budget)) return undefined;
  const isUnresolved = ({ role, provider, configuredModel, model }: UnpricedUsage) =>
    !findUserPrice(policy.prices ?? {}, [configuredModel, model]) &&
    policy.roles[role]?.some((candidate) => candidate.provider === provider && candidate.model === configuredModel);
  return policy.unpricedAgents?.[0] ?? unpricedUsage?.find(isUnresolved);
}

export function recordUnpricedUsage(state: RunState, { agent, key }: Step, { usd, unpriced }: Usage): void {
  if (!agent) return;
  const role = agent.modelRole ?? agent.role;
  const candidate = state.policy.roles[role]?.[agent.choice];
  if (!unpriced || !candidate) return;
  const { model, tokens } = unpriced;
  if (!tokens) {
    // No price can be applied later, so the run is held until `resume`.
    const note =
      `The ${role} (${model ?? agent.name}) reported neither a cost nor tokens, so the dollar budget cannot be enforced. ` +
      'Have it report its cost, or tokens for a model under `prices`; or set `budget.tokens`.';
    if (requiresPrices(state.policy.budget)) state.hold ??= { code: 'agent', note, step: key };
    return;
  }
  const { provider, model: configuredModel } = candidate;
  const callCount = usd === null ? 1 : 0;
  state.unpricedUsage ??= [];
  const existing = state.unpricedUsage.find(
    (entry) =>
      entry.role === role &&
      entry.provider === provider &&
      entry.configuredModel === configuredModel &&
      entry.model === model,
  );
  if (existing) {
    existing.tokens = addTokens(existing.tokens, tokens);
    existing.callCount += callCount;
  } else {
    state.unpricedUsage.push({ role, provider, configuredModel, model, tokens, callCount });
  }
}

/** Under a dollar budget, charges earlier calls whose model has been given a price since. */
export function chargeUnpricedUsage(state: RunState): void {
  const { budget, prices } = state.policy;
  if (!state.unpricedUsage || !prices || budget.usd === undefined) return;
  for (const entry of state.unpricedUsage) {
    const price = findUserPrice(prices, [entry.configuredModel, entry.model]);
    if (!price) continue;
    for (const spend of [state.spend, ...(state.spendByRole ?? []).filter(({ role }) => role === entry.role)]) {
      spend.usd += calculateCost(entry.tokens, price);
      spend.unpriced -= entry.callCount;
    }
    state.unpricedUsage = state.unpricedUsage.filter((other) => other !== entry);
  }
}
