import { listCustomRoles, type Role } from '../engine/roles.ts';
import type { AgentSpec, Config } from '../engine/spec.ts';
import { omitUndefined } from '../lib/omit-undefined.ts';
import type { ValidationIssue } from '../lib/schema-fields.ts';
import type { Layer } from './config-file.ts';
import type { RoleLayer } from './role-schema.ts';
import { createValidationError } from './yaml.ts';

const createClaudeSpec = (model: string, effort?: string): AgentSpec => ({
  agent: 'claude',
  model,
  modelIsDefault: true,
  ...(effort && { effort }),
  args: [],
  env: {},
});

/** It names no model: Codex's models are retired often, and the CLI's own default is always a current one. */
const createCodexSpec = (effort?: string): AgentSpec => ({
  agent: 'codex',
  ...(effort && { effort }),
  args: [],
  env: {},
});

const OPUS = createClaudeSpec('opus[1m]', 'high');
const GPT = createCodexSpec('xhigh');

/** They are used only if neither Claude Code nor Codex is installed, each with its own default model. */
const OTHER_SUBSTITUTES = (['gemini', 'opencode'] as const).map((agent): AgentSpec => ({ agent, args: [], env: {} }));

const DEFAULT_AGENTS = {
  planner: { preferred: OPUS, substitute: createCodexSpec('high') },
  plan_reviewer: { preferred: GPT, substitute: OPUS },
  executor: { preferred: createClaudeSpec('claude-sonnet-4-6'), substitute: createCodexSpec() },
  reviewer: { preferred: GPT, substitute: OPUS },
};

/** For each role, the role whose settings it inherits. */
export type RoleInheritance = Record<Role, keyof typeof DEFAULT_AGENTS>;

export const DEFAULT_ROLE_INHERITANCE: RoleInheritance = {
  planner: 'planner',
  plan_reviewer: 'plan_reviewer',
  executor: 'executor',
  debugger: 'executor',
  reviewer: 'reviewer',
  architect: 'planner',
  acceptor: 'planner',
};

/** The built-in roles, and those that `layers` define for tasks to name. */
export const getDefaultRoleInheritance = (layers: Layer[]): RoleInheritance => ({
  ...DEFAULT_ROLE_INHERITANCE,
  ...Object.fromEntries(layers.flatMap(({ roles }) => listCustomRoles(roles)).map((role) => [role, 'executor'])),
});

export const choosesDebuggerModel = (layers: Layer[]): boolean =>
  listRoleOverrides('debugger', layers).some(choosesAgent);

/** For each role that has a default agent, the equivalent specs on the other CLIs, in order of preference. */
export type SubstituteAgents = Partial<Record<Role, AgentSpec[]>>;

export function resolveRoles(
  layers: Layer[],
  roleInheritance = getDefaultRoleInheritance(layers),
): { roles: Config['roles']; substituteAgents: SubstituteAgents } {
  const roles: Config['roles'] = {};
  const substituteAgents: SubstituteAgents = {};
  for (const [role, parentRole] of Object.entries(roleInheritance)) {
    const isDisabled = layers.map((layer) => layer.roles?.[role]).findLast((value) => value !== undefined) === false;
    const { preferred, substitute } = DEFAULT_AGENTS[parentRole];
    const overrides = [...new Set([parentRole, role])].flatMap((name) => listRoleOverrides(name, layers));
    const primary = overrides.reduce(applyOverride, preferred);
    const fallbackOverride = overrides.findLast(({ spec }) => spec.fallback);
    roles[role] = isDisabled ? [] : [primary, ...resolveFallbacks(primary, fallbackOverride)];
    if (!isDisabled && !overrides.some(choosesAgent))
      substituteAgents[role] = [substitute, ...OTHER_SUBSTITUTES].map((spec) => overrides.reduce(applyOverride, spec));
  }
  return { roles, substituteAgents };
}

interface RoleOverride {
  spec: RoleLayer;
  layer: Layer;
  path: ValidationIssue['path'];
}

function listRoleOverrides(role: Role, layers: Layer[]): RoleOverride[] {
  return layers.flatMap((layer) => {
    const spec = layer.roles?.[role];
    return typeof spec === 'object' ? [{ spec, layer, path: ['roles', role] }] : [];
  });
}

/** `model`, `args` and `env` are specific to one CLI, so they select it just as `agent` does. */
const choosesAgent = ({ spec }: RoleOverride) =>
  Boolean(spec.agent || spec.command || spec.model || spec.args || spec.env);

function applyOverride(base: AgentSpec, { spec: { fallback, ...fields }, layer, path }: RoleOverride): AgentSpec {
  const agent = fields.agent ?? (fields.command ? 'command' : base.agent);
  // The model, arguments and variables of one ACP program do not apply to another.
  const isOtherProgram = agent === 'acp' && fields.command && fields.command[0] !== base.command?.[0];
  const inherited = agent === base.agent && !isOtherProgram ? base : stripAgentSettings(base, fields);
  const spec = { ...inherited, ...fields, agent, env: { ...inherited.env, ...fields.env } };
  if (fields.model) delete spec.modelIsDefault;
  const needsCommand = agent === 'command' || agent === 'acp';
  if (needsCommand === Boolean(spec.command)) return spec;
  const message = needsCommand
    ? `"agent: ${agent}" needs "command: [program, args...]"`
    : `"command" cannot go with "agent: ${agent}"; keep one`;
  throw createValidationError(layer.source, [{ path, message }]);
}

/** A fallback targets another provider, so it must not inherit the environment that selects the primary one. */
function resolveFallbacks(primary: AgentSpec, override: RoleOverride | undefined): AgentSpec[] {
  if (!override?.spec.fallback) return [];
  return override.spec.fallback.flatMap((spec, index) => {
    const next = { spec, layer: override.layer, path: [...override.path, 'fallback', index] };
    const agent = applyOverride(stripAgentSettings(primary, spec), next);
    return [agent, ...resolveFallbacks(agent, next)];
  });
}

/**
 * The instructions and the setup keys belong to the role rather than to its agent. A `command` in `override` does not
 * inherit the setup keys, which it could neither honour nor unset.
 */
function stripAgentSettings(base: AgentSpec, override: RoleLayer): AgentSpec {
  const { agent, instructions, skills, subagents, mcp, hooks } = base;
  const setup = override.command ? {} : omitUndefined({ skills, subagents, mcp, hooks });
  return { agent, args: [], env: {}, ...(instructions && { instructions }), ...setup };
}
