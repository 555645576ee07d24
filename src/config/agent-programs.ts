import { isAbsolute, join, normalize, resolve } from 'node:path';
import type { AgentSpec, RunSpec } from '../engine/spec.ts';
import { isFile } from '../platform/fs/files.ts';

const NON_REVIEWING_ROLES = ['planner', 'plan_reviewer', 'executor', 'debugger'];

/**
 * An agent runs in the worktree, where an executor could modify its reviewer's program. So a relative program path is
 * resolved against the user's checkout, and any other repository file in a reviewing role's command is protected.
 */
export function resolveAgentProgramPaths(spec: RunSpec): RunSpec {
  const { config } = spec;
  const { source, isUrl } = spec.repos[0];
  const isInRepo = (argument: string) =>
    !isAbsolute(argument) && (isUrl ? /^\.?[\w-]*\/|\.\w+$/.test(argument) : isFile(join(source, argument)));
  const resolveProgram = (agent: AgentSpec): AgentSpec => {
    const [program = '', ...args] = agent.command ?? [];
    return program.includes('/') && !isUrl ? { ...agent, command: [resolve(source, program), ...args] } : agent;
  };
  const roles = Object.fromEntries(
    Object.entries(config.roles).map(([role, agents]) => [role, agents.map(resolveProgram)]),
  );
  const reviewers = Object.entries(roles).flatMap(([role, agents]) =>
    NON_REVIEWING_ROLES.includes(role) ? [] : agents,
  );
  const scripts = reviewers.flatMap(({ command = [] }) =>
    command.filter(isInRepo).map((argument) => normalize(argument)),
  );
  return { ...spec, config: { ...config, roles, protected: [...new Set([...config.protected, ...scripts])] } };
}
