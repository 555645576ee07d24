// Translates a role's `skills`, `subagents`, `mcp` and `hooks` for Codex.
import { basename, dirname, join } from 'node:path';
import type { Env } from '../../platform/process/spawn.ts';
import { getUserHome } from '../../platform/sandbox/paths.ts';
import type { Agent, AgentCall } from '../agent.ts';
import { listRepositorySkills, resolveSetup, SKILL_FILE } from '../setup.ts';
import { buildConfigFlag, type Config, getCodexHome, readUserConfig } from './config.ts';
import { listUserHooks } from './hooks.ts';

const REPOSITORY_SKILL_DIRECTORIES = ['.agents/skills', '.codex/skills'];
/** How deep Codex searches a directory for skills. */
const MAX_SKILL_DEPTH = 6;

export const setupSupport: Agent['setupSupport'] = {
  skills: {
    toggles: [true, false],
    listNames: async (scope) => [
      ...(await listSkillFiles(listUserSkillDirectories(scope.env))).map(getSkillName),
      ...(await listRepositorySkills(scope, REPOSITORY_SKILL_DIRECTORIES)),
    ],
  },
  subagents: { toggles: [true, false] },
  mcp: { listNames: async ({ env }) => Object.keys((await readUserConfig(env)).mcp_servers) },
  hooks: { toggles: [true, false], listNames: async ({ env }) => (await listUserHooks(env)).map(({ event }) => event) },
};

/** The options that turn off what the setup of `call` omits. Older versions reject some of them. */
export function listRestrictions(call: AgentCall): string[][] {
  const { skills, subagents } = resolveSetup(call);
  return [
    // A skill may declare MCP servers, which Codex would install.
    ['--disable', 'skill_mcp_dependency_install'],
    ...(skills ? [] : [buildConfigFlag('skills.include_instructions', false)]),
    ...(subagents ? [] : [buildConfigFlag('agents.enabled', false)]),
  ];
}

/** Turns off each skill that a list omits. The skills of plugins have no stable path, so plugins are turned off. */
export async function buildSkillFlags(call: AgentCall): Promise<string[]> {
  const { skills } = resolveSetup(call);
  if (!Array.isArray(skills)) return [];
  const files = await listSkillFiles([
    ...listUserSkillDirectories(call.env),
    ...REPOSITORY_SKILL_DIRECTORIES.map((directory) => join(call.worktree, directory)),
  ]);
  const rules = files.map((path) => ({ path, enabled: skills.includes(getSkillName(path)) }));
  return ['--disable', 'plugins', ...buildConfigFlag('skills.config', rules)];
}

/** These entries are merged with the user's, so no definition is in an argument. Codex withholds its key itself. */
export function buildServerFlags(call: AgentCall, config: Config): string[] {
  const { mcp } = resolveSetup(call);
  const servers: Record<string, object> = {};
  for (const name of Object.keys(config.mcp_servers)) servers[name] = { enabled: false };
  for (const name of mcp) {
    const approvalMode = config.mcp_servers[name]?.default_tools_approval_mode ?? 'approve';
    // Codex neither waits for a server nor reports its failure, unless it is required.
    servers[name] = { enabled: true, required: true, default_tools_approval_mode: approvalMode };
  }
  return buildConfigFlag('mcp_servers', servers);
}

const listUserSkillDirectories = (env: Env) => [
  join(getCodexHome(env), 'skills'),
  join(getUserHome(env), '.agents/skills'),
  '/etc/codex/skills',
];

async function listSkillFiles(directories: string[]): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  const listFiles = (cwd: string) =>
    glob(`**/${SKILL_FILE}`, { cwd, dot: true, absolute: true, deep: MAX_SKILL_DEPTH });
  return (await Promise.all(directories.map(listFiles))).flat().sort();
}

const getSkillName = (file: string) => basename(dirname(file));
