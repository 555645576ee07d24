// A step's role says what it does. Its model role is the key under `roles` whose agent and model do it.
import { isBuiltInRole, type Role } from './roles.ts';
import { listAgentCandidates } from './selectors.ts';
import type { AgentSpec, Config } from './spec.ts';
import type { RunState } from './state.ts';
import type { AgentStep } from './steps.ts';
import type { Task } from './task.ts';

type StepAgent = Pick<AgentStep['agent'], 'role' | 'modelRole' | 'choice'>;

export const getModelRole = ({ role, modelRole }: Omit<StepAgent, 'choice'>): Role => modelRole ?? role;

/** The roles whose agents may make the next call of `role` for `task`, in order of preference. */
export function listModelRoles(state: RunState, role: Role, task?: Task): Role[] {
  const usesTaskRole = role === 'executor' || (role === 'debugger' && !state.policy.hasDebuggerModel);
  if (!task || !usesTaskRole) return [role];
  // `resume --config` may have disabled the role that the task names.
  const taskRole = task.modelRole && listAgentCandidates(state, task.modelRole).length > 0 ? task.modelRole : role;
  return role === 'debugger' && isLastAttempt(state, task) && canUsePlanner(state, taskRole)
    ? ['planner', taskRole]
    : [taskRole];
}

/** An interrupted session on another host has to resume there, and the planner runs only on the coordinator. */
const isLastAttempt = ({ policy }: RunState, task: Task): boolean =>
  task.failureCount === policy.limits.failures && task.reason?.code !== 'question' && !task.interrupted?.host;

/**
 * A run with a given plan does not check the planner's login, and a planner's `command` may be unable to edit files. So
 * the planner must share the provider of `role`, or be an agent CLI that this run has called.
 */
function canUsePlanner(state: RunState, role: Role): boolean {
  const [planner] = listAgentCandidates(state, 'planner');
  const [agent] = listAgentCandidates(state, role);
  if (!planner || !agent) return false;
  return planner.provider === agent.provider || (planner.name !== 'command' && Boolean(state.attempts.planner));
}

/** The settings of a step's agent. A built-in model role lends only its model: instructions and tools stay. */
export function findAgentSpec({ roles }: Pick<Config, 'roles'>, agent: StepAgent): AgentSpec | undefined {
  const spec = roles[getModelRole(agent)]?.[agent.choice];
  const ownSpec = roles[agent.role]?.[0];
  if (!spec || !ownSpec || !agent.modelRole || !isBuiltInRole(agent.modelRole)) return spec;
  // The names of skills and servers are specific to one CLI.
  if (spec.agent !== ownSpec.agent) {
    const { instructions, subagents } = ownSpec;
    const skills = Array.isArray(ownSpec.skills) ? false : ownSpec.skills;
    return { ...spec, instructions, skills, subagents, mcp: undefined, hooks: undefined };
  }
  const { model, modelIsDefault, effort, command, args, env } = spec;
  return { ...ownSpec, model, modelIsDefault, effort, command, args, env };
}
