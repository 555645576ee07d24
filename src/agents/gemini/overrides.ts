// The settings and the policy with which one call runs.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stringify as formatToml } from 'smol-toml';
import type { Selection } from '../../engine/agent-setup.ts';
import type { Agent, AgentCall } from '../agent.ts';
import { selectHooks } from '../hooks.ts';
import { isRestricted, listRepositorySkills, listSkills, resolveSetup } from '../setup.ts';
import { CREDENTIAL_VARIABLES, getGeminiHome, getHomeParent, readUserSettings, type Settings } from './settings.ts';

const SKILL_DIRECTORIES = ['.gemini/skills', '.agents/skills'];
const READ_COMMANDS = ['git diff', 'git log', 'git show', 'git status'];

/** Gemini 3 models take a level, and Gemini 2.5 models a token budget. Any other `effort` is the highest. */
const THINKING_BY_EFFORT: Record<string, { thinkingLevel: string; thinkingBudget: number }> = {
  minimal: { thinkingLevel: 'LOW', thinkingBudget: 512 },
  low: { thinkingLevel: 'LOW', thinkingBudget: 2048 },
  medium: { thinkingLevel: 'MEDIUM', thinkingBudget: 8192 },
};
const HIGHEST_THINKING = { thinkingLevel: 'HIGH', thinkingBudget: 24_576 };

export const setupSupport: Agent['setupSupport'] = {
  skills: {
    toggles: [true, false],
    listNames: async (scope) => [
      ...listSkillsUnder(getHomeParent(scope.env)),
      ...(await listRepositorySkills(scope, SKILL_DIRECTORIES)),
    ],
  },
  subagents: { toggles: [true, false] },
  mcp: { listNames: async ({ env }) => Object.keys((await readUserSettings(env)).mcpServers) },
  hooks: { toggles: [true, false], listNames: async ({ env }) => Object.keys((await readUserSettings(env)).hooks) },
};

/** The user's `settings`, with every feature that `call` did not request turned off. */
export function buildCallSettings(
  call: AgentCall,
  settings: Settings,
  authType: string | undefined,
  policyFile: string,
) {
  const { skills, subagents, mcp, hooks } = resolveSetup(call);
  const { advanced, context, experimental, general, hooksConfig, modelConfigs, security, tools } = settings;
  const userPolicyPaths = settings.policyPaths ?? [join(getGeminiHome(call.env), 'policies')];
  return {
    ...settings,
    // The repository's `.env` could redirect the API.
    advanced: { ...advanced, ignoreLocalEnv: true },
    context: {
      ...context,
      fileName: selectInstructionFiles(call.worktree, settings),
      includeDirectories: [...call.writable, ...(call.session ? [call.scratch] : [])],
      // Otherwise any `@word` in a prompt attaches a file whose name contains that word.
      fileFiltering: { ...context?.fileFiltering, enableRecursiveFileSearch: false },
    },
    experimental: { ...experimental, enableAgents: subagents, autoMemory: false },
    general: {
      // The default is four minutes of retries. codearmy's own backoff does not occupy a slot.
      maxAttempts: 4,
      ...general,
      checkpointing: { enabled: false },
      // Leaving plan mode approves every later tool call.
      plan: { enabled: false },
    },
    hooks: selectHooks(settings.hooks, hooks, withholdCredentials),
    hooksConfig: { ...hooksConfig, enabled: hooks !== false },
    ide: { enabled: false },
    mcp: {},
    mcpServers: Object.fromEntries(mcp.map((name) => [name, selectServer(settings, name)])),
    modelConfigs: {
      ...modelConfigs,
      customOverrides: [...(modelConfigs?.customOverrides ?? []), ...buildEffortOverrides(call.spec.effort)],
    },
    policyPaths: [policyFile, ...(isRestricted(call) ? [] : userPolicyPaths)],
    security: {
      ...security,
      auth: { ...security?.auth, selectedType: authType },
      // Its sandbox cannot nest in codearmy's.
      toolSandboxing: call.sandboxed ? false : security?.toolSandboxing,
    },
    skills: { enabled: skills !== false, disabled: listOmittedSkills(call, settings, skills) },
    tools: { ...tools, allowed: isRestricted(call) ? undefined : tools?.allowed },
  };
}

export function buildPolicy(call: AgentCall): string {
  const rules: object[] = [];
  if (call.readOnly) rules.push({ toolName: ['write_file', 'replace'], decision: 'deny', priority: 999 });
  if (isRestricted(call)) {
    rules.push(
      { toolName: 'run_shell_command', commandPrefix: READ_COMMANDS, decision: 'allow', priority: 900 },
      { toolName: 'run_shell_command', argsPattern: '--out', decision: 'deny', priority: 950 },
      { toolName: 'web_fetch', decision: 'allow', priority: 900 },
      ...resolveSetup(call).mcp.map((mcpName) => ({ mcpName, toolName: '*', decision: 'allow', priority: 900 })),
    );
  }
  return formatToml({ rule: rules });
}

/** The names of the instruction files in the user's settings. */
export const listUserInstructionFiles = (settings: Settings): string[] => [settings.context?.fileName ?? []].flat();

/** Gemini CLI always reads `GEMINI.md`. Another agent's file is used only in a repository that has none of its own. */
function selectInstructionFiles(worktree: string, settings: Settings): string[] {
  const ownNames = [...listUserInstructionFiles(settings), 'GEMINI.md'];
  const firstName = [...ownNames, 'AGENTS.md', 'CLAUDE.md'].find((name) => existsSync(join(worktree, name)));
  return [...new Set([...ownNames, firstName ?? []].flat())];
}

function buildEffortOverrides(effort: string | undefined): object[] {
  if (!effort) return [];
  const { thinkingLevel, thinkingBudget } = THINKING_BY_EFFORT[effort] ?? HIGHEST_THINKING;
  const configsByAlias = { 'chat-base-3': { thinkingLevel }, 'chat-base-2.5': { thinkingBudget } };
  return Object.entries(configsByAlias).map(([model, thinkingConfig]) => ({
    match: { model },
    modelConfig: { generateContentConfig: { thinkingConfig } },
  }));
}

/** Gemini CLI itself withholds its key from a server, but not a gateway's headers. */
function selectServer(settings: Settings, name: string): object {
  const server = settings.mcpServers[name] ?? { command: 'false' };
  return { ...server, env: { GEMINI_CLI_CUSTOM_HEADERS: '', ...server.env } };
}

/** A hook is a shell command, which would inherit the key. */
const withholdCredentials = (hook: { command: string }) => ({
  ...hook,
  command: `unset ${CREDENTIAL_VARIABLES.join(' ')}; ${hook.command}`,
});

function listOmittedSkills({ env, worktree }: AgentCall, settings: Settings, skills: Selection) {
  if (!Array.isArray(skills)) return settings.skills?.disabled;
  return [getHomeParent(env), worktree].flatMap(listSkillsUnder).filter((name) => !skills.includes(name));
}

const listSkillsUnder = (root: string): string[] =>
  SKILL_DIRECTORIES.flatMap((directory) => listSkills(join(root, directory)));
