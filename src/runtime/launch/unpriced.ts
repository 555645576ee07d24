import { buildAgentEnvironment } from '../../agents/environment.ts';
import { AGENTS } from '../../agents/index.ts';
import { hasListPrice } from '../../agents/prices.ts';
import type { KindConfig } from '../../config/kind-config.ts';
import { STATUS_MESSAGES } from '../../engine/explain-messages.ts';
import type { Policy } from '../../engine/policy.ts';
import type { Role } from '../../engine/roles.ts';
import type { AgentSpec, Config, RunSpec } from '../../engine/spec.ts';
import type { RunState } from '../../engine/state.ts';
import { requiresPrices } from '../../engine/unpriced.ts';
import { findUserPrice } from '../../engine/usage.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { Field } from '../reports/views.ts';
import { getInstallationKey } from './preflight.ts';

/**
 * If the budget requires prices, replaces a CLI's default model that has none with the next model that it offers and
 * that has one. A model that the user chose is never replaced.
 */
export async function usePricedDefaults(config: Config, env: Env): Promise<{ config: Config; notes: string[] }> {
  if (!requiresPrices(config.budget)) return { config, notes: [] };
  const modelsByInstallation = new Map<string, Promise<string[]> | undefined>();
  const notes = new Set<string>();
  const selectModel = async (spec: AgentSpec): Promise<AgentSpec> => {
    if (spec.model) return spec;
    const key = getInstallationKey(spec);
    const agentEnv = buildAgentEnvironment(spec, env);
    if (!modelsByInstallation.has(key))
      modelsByInstallation.set(key, AGENTS[spec.agent].listDefaultModels?.(spec, agentEnv));
    const models = (await modelsByInstallation.get(key)) ?? [];
    const model = models.find((name) => hasPrice(config, name));
    if (!model || model === models[0]) return spec;
    notes.add(
      `${spec.agent} uses ${model}: the budget needs a price, and its default, ${models[0]}, has none. Add one under \`prices\` to use that.`,
    );
    return { ...spec, model, modelIsDefault: true };
  };
  const roles = await Promise.all(
    Object.entries(config.roles).map(async ([role, specs]) => [role, await Promise.all(specs.map(selectModel))]),
  );
  return { config: { ...config, roles: Object.fromEntries(roles) }, notes: [...notes] };
}

const hasPrice = ({ prices }: Config, model: string): boolean =>
  findUserPrice(prices, [model]) !== undefined || hasListPrice(model);

/** Those of `roles` whose calls are known in advance to have no price, if the run's budget requires one. */
export async function findUnpricedAgents(
  { config }: RunSpec,
  env: Env,
  roles: Role[],
): Promise<Policy['unpricedAgents']> {
  if (!requiresPrices(config.budget)) return undefined;
  const modelBySpec = new Map<string, string | undefined>();
  const unpricedAgents = [];
  for (const role of roles) {
    for (const spec of config.roles[role] ?? []) {
      const key = JSON.stringify([spec.agent, spec.model, spec.args, spec.env]);
      const agentEnv = buildAgentEnvironment(spec, env);
      if (!modelBySpec.has(key)) modelBySpec.set(key, await AGENTS[spec.agent].findBilledModel?.(spec, agentEnv));
      const model = modelBySpec.get(key);
      if (model && !hasPrice(config, model)) unpricedAgents.push({ role, model });
    }
  }
  return unpricedAgents;
}

/** The roles to check when a run is resumed: all but those that it may never call again. */
export function listRolesToPrice(
  { optionalRoles = [] }: KindConfig,
  { config }: RunSpec,
  { policy }: RunState,
): Role[] {
  const wasUnpriced = (role: Role) => policy.unpricedAgents?.some((agent) => agent.role === role);
  return Object.keys(config.roles).filter((role) => !optionalRoles.includes(role) || wasUnpriced(role));
}

/** A line for the summary at the start, which is all that `--detach` and `--dry-run` show. */
export function formatUnpricedNote([agent]: Policy['unpricedAgents'] = []): Field[] {
  if (!agent) return [];
  return [['Note', `The run stops before its first call: ${STATUS_MESSAGES.en.noPrice(agent.role, agent.model)}`]];
}
