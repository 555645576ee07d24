import { hash } from 'node:crypto';
import { basename } from 'node:path';
import { findForge } from '../engine/forges.ts';
import type { Policy } from '../engine/policy.ts';
import type { AgentSpec, RunSpec } from '../engine/spec.ts';
import type { KindConfig } from './kind-config.ts';

/** Call it before `stripRoleEnv`: the roles' variables distinguish providers. */
export function createPolicy(runSpec: RunSpec, { getPolicy, unusedKeys }: KindConfig): Policy {
  const { kind, config, repos, approvePlan, allowRedBase } = runSpec;
  const { parallel, parallelChecks, limits, budget } = config;
  const createCandidate = (spec: AgentSpec, index: number, agents: AgentSpec[]) => {
    // A fallback to another model of the same account is meant for a per-model limit, so it gets its own provider id.
    const isDuplicateProvider = agents
      .slice(0, index)
      .some((previous) => getProviderId(previous) === getProviderId(spec));
    const provider = isDuplicateProvider ? `${getProviderId(spec)}/${spec.model ?? index}` : getProviderId(spec);
    return { name: spec.agent, provider, model: spec.model, modelIsDefault: spec.modelIsDefault };
  };
  const roles = Object.entries(config.roles).map(([role, agents]) => [role, agents.map(createCandidate)]);
  return {
    kind,
    parallel,
    parallelChecks,
    stack: unusedKeys.includes('stack') ? undefined : config.stack,
    limits,
    budget,
    approvePlan,
    allowRedBase,
    prices: config.prices,
    hasForge: findForge(config) && true,
    forge: findForge(config)?.id,
    hostLostMs: config.hosts?.lostMs,
    roles: Object.fromEntries(roles),
    hasDebuggerModel: config.hasDebuggerModel,
    ...getPolicy?.(runSpec),
    capacities: Object.fromEntries(
      Object.entries(config.resources ?? {}).map(([name, resource]) => [name, resource.capacity]),
    ),
    repos: repos.map(({ name, setup, verify }) => ({
      name,
      hasSetup: setup.length > 0,
      hasChecks: verify.length > 0,
      checksDigest: computeDigest(verify),
    })),
  };
}

/** The same CLI with different arguments or variables may use a different account. */
function getProviderId({ agent, command, args, env }: AgentSpec): string {
  const identity = [...(command ?? []), ...args, ...Object.entries(env).sort()];
  if (identity.length === 0) return agent;
  return `${basename(command?.[0] ?? agent)}-${computeDigest(identity)}`;
}

const computeDigest = (value: unknown): string => hash('sha256', JSON.stringify(value)).slice(0, 6);
