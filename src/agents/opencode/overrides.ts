// The configuration with which one call runs. It is merged over the user's own.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isSecretName } from '../../lib/secret-name.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getUserHome } from '../../platform/sandbox/paths.ts';
import type { Agent, AgentCall } from '../agent.ts';
import { buildUnsetPrefix, isRestricted, listRepositorySkills, listSkills, resolveSetup } from '../setup.ts';
import {
  listConfigDirectories,
  type McpServer,
  readInlineConfig,
  readUserSettings,
  type UserSettings,
} from './settings.ts';

/** An agent of codearmy's own, because the rules of one that the user configures could follow and override its rules. */
export const AGENT_NAME = 'codearmy';

const OWN_SKILL_DIRECTORIES = ['.opencode/skill', '.opencode/skills'];
const SHARED_SKILL_DIRECTORIES = ['.claude/skills', '.agents/skills'];
const READ_TOOLS = ['read', 'grep', 'glob', 'list', 'webfetch', 'websearch', 'todowrite', 'external_directory'];

/** OpenCode's hooks are plugins, which run in its process with its keys. */
export const setupSupport: Agent['setupSupport'] = {
  skills: {
    toggles: [true, false],
    listNames: async (scope) => [
      ...listUserSkills(scope.env),
      ...(await listRepositorySkills(scope, [...OWN_SKILL_DIRECTORIES, ...SHARED_SKILL_DIRECTORIES])),
    ],
  },
  subagents: { toggles: [true, false] },
  mcp: { listNames: async ({ env }) => Object.keys((await readUserSettings(env)).servers) },
};

export function buildCallConfig(call: AgentCall, settings: UserSettings): object {
  const inline = readInlineConfig(call.env);
  const listExisting = (names: string[]) => names.map((name) => join(call.worktree, name)).filter(existsSync);
  const permission = buildPermissions(call);
  // A subagent has its own rules, and would edit for a read-only role.
  const subagents = call.readOnly ? { general: { permission }, explore: { permission } } : {};
  return {
    ...inline,
    agent: { ...inline.agent, ...subagents, [AGENT_NAME]: { mode: 'primary', model: settings.model, permission } },
    // Turning off the repository's configuration also turns off its instruction file and its own skills.
    instructions: [...(inline.instructions ?? []), ...listExisting(['AGENTS.md', 'CLAUDE.md']).slice(0, 1)],
    skills: { ...inline.skills, paths: [...settings.skillPaths, ...listExisting(OWN_SKILL_DIRECTORIES)] },
    mcp: selectServers(call, settings),
    // A language server may be a program in the repository.
    ...(isRestricted(call) && { lsp: false }),
    // codearmy keeps the worktree's history itself.
    snapshot: false,
    share: 'disabled',
    autoupdate: false,
  };
}

/** The last matching rule applies, and these follow the user's. `--auto` approves what the user's rules would ask. */
function buildPermissions(call: AgentCall): object {
  const { skills, subagents, mcp } = resolveSetup(call);
  const allowedTools = [
    ...READ_TOOLS,
    ...(skills ? ['skill'] : []),
    ...mcp.map((name) => `${name.replace(/[^\w-]/g, '_')}_*`),
  ];
  return {
    // OpenCode's rules for commands do not see every redirection, so only the sandbox can confine a shell.
    ...(isRestricted(call) && buildAllowList(allowedTools)),
    ...(call.readOnly && { edit: 'deny' }),
    ...(skills !== true && { skill: skills ? buildAllowList(skills) : 'deny' }),
    ...(!subagents && { task: 'deny' }),
    // The user's own subagents have rules that codearmy does not set.
    ...(subagents && isRestricted(call) && { task: buildAllowList(['general', 'explore']) }),
  };
}

const buildAllowList = (patterns: string[]) => ({
  '*': 'deny',
  ...Object.fromEntries(patterns.map((pattern) => [pattern, 'allow'])),
});

function selectServers(call: AgentCall, { servers }: UserSettings): object {
  const { mcp } = resolveSetup(call);
  const inlineServers = readInlineConfig(call.env).mcp ?? {};
  const entries = [...new Set([...Object.keys(servers), ...mcp])].map((name) => {
    // A server that the user has removed since the run started is reported as one that failed to start.
    const server = servers[name] ?? { type: 'local', command: ['false'] };
    if (!mcp.includes(name)) return [name, { enabled: false }];
    return [name, { ...inlineServers[name], ...buildCommandOverride(call.env, server), enabled: true }];
  });
  return Object.fromEntries(entries);
}

/**
 * OpenCode passes its whole environment to a server, and any secret in it may be a provider's key. A variable that
 * `server` sets itself is kept.
 */
function buildCommandOverride(env: Env, { command, environment = {} }: McpServer): object {
  if (!command) return {};
  const names = [...Object.keys(env).filter(isSecretName), 'OPENCODE_CONFIG_CONTENT'];
  return { type: 'local', command: [...buildUnsetPrefix(names.filter((name) => !(name in environment))), ...command] };
}

const listUserSkills = (env: Env): string[] =>
  [
    ...SHARED_SKILL_DIRECTORIES.map((directory) => join(getUserHome(env), directory)),
    ...listConfigDirectories(env).flatMap((directory) => [join(directory, 'skill'), join(directory, 'skills')]),
  ].flatMap(listSkills);
