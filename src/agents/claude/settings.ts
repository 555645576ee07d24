// The user's own settings for Claude Code.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Env } from '../../platform/process/spawn.ts';
import { getUserHome } from '../../platform/sandbox/paths.ts';
import type { AgentCall, SetupScope } from '../agent.ts';
import { HookTable } from '../hooks.ts';
import { readSettings } from '../installation.ts';

export const KEY_VARIABLES = [
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  'CLAUDE_CODE_OAUTH_TOKEN',
  'ANTHROPIC_FOUNDRY_API_KEY',
];
export const CREDENTIAL_VARIABLES = [...KEY_VARIABLES, 'ANTHROPIC_CUSTOM_HEADERS'];

const MANAGED_SETTINGS_PATHS = [
  '/etc/claude-code',
  '/Library/Application Support/ClaudeCode',
  '/Library/Managed Preferences/com.anthropic.claudecode.plist',
];

const Settings = z.object({
  apiKeyHelper: z.string().optional(),
  env: z.record(z.string(), z.unknown().transform(String)).default({}),
  permissions: z.object({ allow: z.array(z.string()).optional() }).optional(),
  hooks: HookTable.catch({}),
  enabledPlugins: z.record(z.string(), z.unknown()).catch({}),
});
export type Settings = z.infer<typeof Settings>;

const McpServer = z.looseObject({
  command: z.string().optional(),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.unknown()).optional(),
});
export type McpServer = z.infer<typeof McpServer>;

const McpScope = z.object({ mcpServers: z.record(z.string(), McpServer.catch({})).catch({}) });
const State = McpScope.extend({
  projects: z.record(z.string(), McpScope).catch({}),
  env: Settings.shape.env.catch({}),
});

export const getClaudeHome = (env: Env) => env.CLAUDE_CONFIG_DIR || join(getUserHome(env), '.claude');
export const getSettingsFile = (env: Env) => join(getClaudeHome(env), 'settings.json');
export const getStateFile = (env: Env) => join(env.CLAUDE_CONFIG_DIR || getUserHome(env), '.claude.json');
export const readUserSettings = (env: Env) => readSettings(getSettingsFile(env), JSON.parse, Settings);
const readState = (env: Env) => readSettings(getStateFile(env), JSON.parse, State);

/** Whether Claude Code may get variables from settings other than those of `readUserSettings`. */
export async function hasOtherSettings({ env, spec }: AgentCall): Promise<boolean> {
  if (spec.args.some((arg) => /^--(managed-)?setting/.test(arg)) || MANAGED_SETTINGS_PATHS.some(existsSync))
    return true;
  return Object.keys((await readState(env)).env).length > 0;
}

/** The servers that the user added for all projects or for `checkout`, by name. */
export async function readUserServers({
  env,
  checkout = '',
}: Pick<SetupScope, 'env' | 'checkout'>): Promise<Record<string, McpServer>> {
  const { mcpServers, projects } = await readState(env);
  return { ...mcpServers, ...projects[checkout]?.mcpServers };
}
