import { resolve } from 'node:path';
import type { Readiness } from '../../agents/agent.ts';
import { buildAgentEnvironment } from '../../agents/environment.ts';
import { AGENTS } from '../../agents/index.ts';
import { isInstalled } from '../../agents/installation.ts';
import { findCheckout, validateSetup } from '../../agents/setup.ts';
import type { Settings } from '../../config/config.ts';
import { listCandidateAgents, useInstalledAgents } from '../../config/substitute-agents.ts';
import type { Role } from '../../engine/roles.ts';
import type { AgentSpec, RunSpec } from '../../engine/spec.ts';
import { InputError } from '../../lib/errors.ts';
import { listFilesAt } from '../../platform/git/source.ts';
import type { Clone } from '../../platform/git/types.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { validateSandbox } from '../../platform/sandbox/index.ts';

/** Validates the agents of `roles` and the host before any paid call. Returns a lookup of each agent's billing. */
export async function runPreflightChecks(
  { config, repos }: RunSpec,
  env: Env,
  roles: Role[],
  resolvePath: (path: string) => string,
  findClone: (repoName: string) => string | undefined,
): Promise<(agent: AgentSpec) => string> {
  const agents = roles.flatMap((role) => config.roles[role] ?? []);
  const cwd = repos[0].isUrl ? resolve(resolvePath('.')) : repos[0].source;
  const [getReadiness, ...hostErrors] = await Promise.all([
    inspectAgents(agents, env, cwd),
    config.sandbox && validateSandbox(env),
    validatePsInstalled(env),
  ]);
  const clones = repos.map((repo) => ({ dir: findClone(repo.name) ?? repo.source, repo, env }));
  for (const [role, roleAgents] of Object.entries(config.roles)) {
    for (const agent of roleAgents) {
      const readiness = roles.includes(role) ? getReadiness(agent) : undefined;
      const errorMessage = readiness?.errorMessage ?? (await validateAgentSetup(agent, env, clones));
      if (errorMessage) throw new InputError(`The ${role} cannot work: ${errorMessage}`);
    }
  }
  const errorMessage = hostErrors.find(Boolean);
  if (errorMessage) throw new InputError(errorMessage);
  return (agent) => getReadiness(agent)?.billing ?? 'checked when first needed';
}

/** Validates the `skills`, `subagents`, `mcp` and `hooks` of `agent` for a run on `clones`. */
export function validateAgentSetup(agent: AgentSpec, env: Env, clones: Clone[]): Promise<string | undefined> {
  return validateSetup(AGENTS[agent.agent], agent, {
    env: buildAgentEnvironment(agent, env),
    checkout: findCheckout(clones.map(({ repo }) => repo)),
    listRepositoryFiles: async () =>
      (await Promise.all(clones.map((clone) => listFilesAt(clone, clone.repo.baseCommit, true)))).flat(),
  });
}

/** Equal for agents that differ only in their model. */
export const getInstallationKey = ({ agent, command, env, args }: AgentSpec): string =>
  JSON.stringify([agent, command?.[0], env, args]);

/** Inspects each distinct installation once. */
export async function inspectAgents(
  agents: AgentSpec[],
  env: Env,
  cwd: string,
): Promise<(agent: AgentSpec) => Readiness | undefined> {
  const installations = [...new Map(agents.map((spec) => [getInstallationKey(spec), spec]))];
  const inspectAgent = (spec: AgentSpec) => AGENTS[spec.agent].inspect(spec, buildAgentEnvironment(spec, env), cwd);
  const readinessByKey = new Map(
    await Promise.all(installations.map(async ([key, spec]) => [key, await inspectAgent(spec)] as const)),
  );
  return (agent) => readinessByKey.get(getInstallationKey(agent));
}

export async function resolveInstalledAgents(
  settings: Settings,
  env: Env,
): Promise<ReturnType<typeof useInstalledAgents>> {
  const entries = listCandidateAgents(settings).map(async (name) => [name, await isInstalled(name, env)] as const);
  return useInstalledAgents(settings, Object.fromEntries(await Promise.all(entries)));
}

export const validatePsInstalled = async (env: Env): Promise<string | undefined> =>
  (await isInstalled('ps', env))
    ? undefined
    : '`ps` is missing, and codearmy finds its agents with it. Install procps.';
