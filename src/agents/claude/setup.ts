// Translates a role's `skills`, `subagents`, `mcp` and `hooks` for Claude Code.
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { quoteShellArgument } from '../../platform/process/quote.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { Agent, AgentCall } from '../agent.ts';
import { writePrivateFile } from '../call-files.ts';
import { type HookHandler, listHookEvents, selectHooks } from '../hooks.ts';
import { buildUnsetPrefix, listRepositorySkills, listSkills, resolveSetup } from '../setup.ts';
import { expandProjectDirectory, getProjectRoot, listDefinitions, SKILLS_DIRECTORY } from './project-root.ts';
import {
  CREDENTIAL_VARIABLES,
  getClaudeHome,
  type McpServer,
  readUserServers,
  readUserSettings,
  type Settings,
} from './settings.ts';

const WITHHELD_VARIABLES = [...CREDENTIAL_VARIABLES, 'AWS_BEARER_TOKEN_BEDROCK'];
const HOOK_PLUGIN = 'codearmy-hooks';
/** Runs its arguments in the worktree if the working directory is `$0`. A command of the Bash tool keeps its own. */
const ENTER_WORKTREE_SCRIPT = 'if [ . -ef "$0" ]; then cd "$CLAUDE_PROJECT_DIR" || exit; fi; exec "$@"';

export const setupSupport: Agent['setupSupport'] = {
  skills: {
    toggles: [true, false],
    listNames: async (scope) => [
      ...listUserSkills(scope.env),
      ...(await listRepositorySkills(scope, [SKILLS_DIRECTORY])),
    ],
  },
  subagents: { toggles: [true, false] },
  mcp: { listNames: async (scope) => Object.keys(await readUserServers(scope)) },
  hooks: { toggles: [true, false], listNames: async ({ env }) => listHookEvents((await readUserSettings(env)).hooks) },
};

/** Whether `call` needs attachments: Claude Code lists skills and loads nested instructions through them. */
export function needsAttachments(call: AgentCall): boolean {
  const { skills, subagents, mcp } = resolveSetup(call);
  return !call.readOnly || skills !== false || subagents || mcp.length > 0;
}

/** With attachments, `@/any/path` in a prompt would inline that file, which may be outside the worktree. */
export const escapePrompt = (prompt: string, call: AgentCall): string =>
  needsAttachments(call) ? prompt.replace(/(?<=^|[\s。、？！])@(?="?([/~]|\S*\.\.\/))/g, '\\@') : prompt;

/** The built-in tools that the setup of `call` adds. */
export function listSetupTools(call: AgentCall): string[] {
  const { skills, subagents } = resolveSetup(call);
  return [skills ? 'Skill' : [], subagents ? 'Agent' : []].flat();
}

/** The permission rules that allow every tool of the servers of `call`. */
export const listServerRules = (call: AgentCall): string[] =>
  resolveSetup(call).mcp.map((name) => `mcp__${name.replace(/[^\w-]/g, '_')}`);

/** The settings that turn off the skills which a list omits. The project root has only those that it names. */
export async function buildSkillSettings(call: AgentCall, settings: Settings): Promise<object> {
  const { skills } = resolveSetup(call);
  if (!Array.isArray(skills)) return {};
  const commandFiles = await listDefinitions(join(getClaudeHome(call.env), 'commands'));
  const commands = commandFiles.map((path) => path.replace(/\.md$/, '').replaceAll('/', ':'));
  const omittedNames = [...listUserSkills(call.env), ...commands].filter((name) => !skills.includes(name));
  return {
    disableBundledSkills: true,
    skillOverrides: Object.fromEntries(omittedNames.map((name) => [name, 'off'])),
    // `skillOverrides` does not apply to the skills of a plugin.
    enabledPlugins: Object.fromEntries(Object.keys(settings.enabledPlugins).map((name) => [name, false])),
  };
}

/** The definitions go in a file, because they may contain tokens. */
export async function buildServerFlags(call: AgentCall): Promise<string[]> {
  const { mcp } = resolveSetup(call);
  if (mcp.length === 0) return [];
  const servers = await readUserServers(call);
  // A server that the user has removed since the run started is reported as one that failed to start.
  const entries = mcp.map((name) => [name, withholdCredentials(call, servers[name] ?? { command: 'false' })]);
  const config = JSON.stringify({ mcpServers: Object.fromEntries(entries) });
  return ['--mcp-config', writePrivateFile(call, 'mcp.json', config)];
}

/** Makes Claude Code start every shell command, including those of hooks, without its credentials. */
export function buildHookEnv(call: AgentCall): Env {
  const { env } = call;
  if (!resolveSetup(call).hooks) return {};
  // Commands of the Bash tool also pass through the prefix, and are written for the shell that this rule selects.
  const shell = [env.CLAUDE_CODE_SHELL, env.SHELL].find((path) => /(ba|z)sh$/.test(path ?? '')) ?? 'bash';
  const program = env.CLAUDE_CODE_SHELL_PREFIX ? [env.CLAUDE_CODE_SHELL_PREFIX] : [shell, '-c'];
  const command = [...buildChildPrefix(call), ...program].map(quoteShellArgument).join(' ');
  return { CLAUDE_CODE_SHELL_PREFIX: writePrivateFile(call, 'shell.sh', `#!/bin/sh\nexec ${command} "$1"\n`) };
}

/**
 * Claude Code cannot turn off single hooks, and starts one that has `args` without the shell prefix. In those two
 * cases, a policy turns off the hooks in the user's settings, and a plugin supplies the selected ones.
 */
export function buildHookFlags(call: AgentCall, settings: Settings): string[] {
  const { hooks } = resolveSetup(call);
  if (hooks === false) return [];
  // Claude Code creates a plugin's data directory before it runs its hooks, but `plugins` is read-only in the sandbox.
  for (const id of call.sandboxed ? [...Object.keys(settings.enabledPlugins), `${HOOK_PLUGIN}@inline`] : [])
    mkdirSync(join(getClaudeHome(call.env), 'plugins/data', id.replace(/[^\w-]/g, '-')), { recursive: true });
  const groups = Object.values(settings.hooks).flat();
  const hasArgs = groups.some((group) => group.hooks.some(({ args }) => args));
  if (hooks === true && !hasArgs) return ['--include-hook-events'];
  const wrapHandler = (handler: HookHandler) => (handler.args ? withholdCredentials(call, handler) : handler);
  const table = JSON.stringify({ hooks: selectHooks(settings.hooks, hooks, wrapHandler) });
  const pluginDirectory = dirname(dirname(writePrivateFile(call, `${HOOK_PLUGIN}/hooks/hooks.json`, table)));
  const policy = JSON.stringify({ strictPluginOnlyCustomization: ['hooks'] });
  return ['--include-hook-events', '--managed-settings', policy, '--plugin-dir', pluginDirectory];
}

const listUserSkills = (env: Env) => listSkills(join(getClaudeHome(env), 'skills'));

/** Claude Code passes its whole environment to a child. A variable that `definition` sets itself is kept. */
function withholdCredentials(call: AgentCall, definition: McpServer): McpServer {
  if (!definition.command) return definition;
  const [command, ...args] = buildChildPrefix(call, Object.keys(definition.env ?? {}));
  const words = [definition.command, ...(definition.args ?? [])];
  return {
    ...definition,
    command,
    args: [...args, ...words.map((word) => expandProjectDirectory(word, call.worktree))],
  };
}

/**
 * Claude Code starts a hook or a server in the project root, which has none of the repository's files, and sets
 * `CLAUDE_PROJECT_DIR` to it.
 */
const buildChildPrefix = (call: AgentCall, keptVariables: string[] = []): string[] => [
  ...buildUnsetPrefix(WITHHELD_VARIABLES.filter((name) => !keptVariables.includes(name))),
  `CLAUDE_PROJECT_DIR=${call.worktree}`,
  ...['/bin/sh', '-c', ENTER_WORKTREE_SCRIPT, getProjectRoot(call)],
];
