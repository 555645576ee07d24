// The user's own OpenCode settings and logins.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { AgentSpec } from '../../engine/spec.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getConfigHome, getUserHome } from '../../platform/sandbox/paths.ts';
import { parseCommentedJson, readSettings } from '../installation.ts';

/** OpenCode serves many providers, so it also receives these keys of the other CLIs. */
export const KEY_VARIABLES = [
  'OPENCODE_API_KEY',
  'OPENCODE_AUTH_CONTENT',
  'ANTHROPIC_API_KEY',
  'OPENAI_API_KEY',
  'GEMINI_API_KEY',
  'GOOGLE_API_KEY',
];

const McpServer = z.looseObject({
  command: z.array(z.string()).optional(),
  environment: z.record(z.string(), z.unknown()).optional(),
});
export type McpServer = z.infer<typeof McpServer>;

const Config = z.looseObject({
  model: z.string().optional(),
  agent: z.looseObject({ build: z.looseObject({ model: z.string().optional() }).optional() }).optional(),
  provider: z.record(z.string(), z.unknown()).optional(),
  mcp: z.record(z.string(), McpServer).optional(),
  instructions: z.array(z.string()).optional(),
  skills: z.looseObject({ paths: z.array(z.string()).optional() }).optional(),
});
export type Config = z.infer<typeof Config>;

const Logins = z.record(z.string(), z.object({ type: z.string() }));
const RecentModels = z.object({
  recent: z.array(z.object({ providerID: z.string(), modelID: z.string() })).default([]),
});

/** The parts of all of the user's configuration files that codearmy needs. */
export interface UserSettings {
  model?: string;
  providerIds: string[];
  servers: Record<string, McpServer>;
  skillPaths: string[];
}

export function getDirectories(env: Env) {
  const getPath = (root: string | undefined, defaultRoot: string) =>
    join(root || join(getUserHome(env), defaultRoot), 'opencode');
  return {
    config: join(getConfigHome(env), 'opencode'),
    data: getPath(env.XDG_DATA_HOME, '.local/share'),
    state: getPath(env.XDG_STATE_HOME, '.local/state'),
    cache: getPath(env.XDG_CACHE_HOME, '.cache'),
  };
}

export const listConfigDirectories = (env: Env): string[] =>
  [getDirectories(env).config, join(getUserHome(env), '.opencode'), env.OPENCODE_CONFIG_DIR || []].flat();

/** In order of increasing precedence. */
export function listConfigFiles(env: Env): string[] {
  const listFiles = (directory: string) => ['opencode.json', 'opencode.jsonc'].map((name) => join(directory, name));
  const [directory = '', ...otherDirectories] = listConfigDirectories(env);
  const globalFiles = [join(directory, 'config.json'), ...listFiles(directory)];
  return [globalFiles, env.OPENCODE_CONFIG || [], otherDirectories.flatMap(listFiles)].flat();
}

/** The configuration in the environment. OpenCode would reject an invalid one, which is treated as empty here. */
export function readInlineConfig(env: Env): Config {
  try {
    return Config.parse(parseCommentedJson(env.OPENCODE_CONFIG_CONTENT ?? '{}'));
  } catch {
    return {};
  }
}

export async function readUserSettings(env: Env): Promise<UserSettings> {
  const files = listConfigFiles(env).filter(existsSync);
  const fileConfigs = await Promise.all(files.map((file) => readSettings(file, parseCommentedJson, Config)));
  const configs = [...fileConfigs, readInlineConfig(env)];
  const servers: UserSettings['servers'] = {};
  for (const [name, server] of configs.flatMap(({ mcp = {} }) => Object.entries(mcp)))
    servers[name] = { ...servers[name], ...server };
  const findLast = (select: (config: Config) => string | undefined) => configs.map(select).findLast(Boolean);
  return {
    model: findLast(({ agent }) => agent?.build?.model) ?? findLast(({ model }) => model),
    providerIds: configs.flatMap(({ provider = {} }) => Object.keys(provider)),
    servers,
    skillPaths: configs.findLast(({ skills }) => skills?.paths)?.skills?.paths ?? [],
  };
}

/** The type of each stored login, such as `oauth` or `api`, by provider. */
export const readLogins = (env: Env) => readSettings(join(getDirectories(env).data, 'auth.json'), JSON.parse, Logins);

/** The `provider/model` that `spec` uses, if that is known. OpenCode's output does not name it. */
export async function findModel(spec: AgentSpec, env: Env): Promise<string | undefined> {
  if (spec.args.some((arg) => /^(-m|--model|--agent)/.test(arg))) return undefined;
  const model = spec.model ?? (await readUserSettings(env)).model;
  if (model) return model;
  const { recent } = await readSettings(join(getDirectories(env).state, 'model.json'), JSON.parse, RecentModels);
  return recent[0] && `${recent[0].providerID}/${recent[0].modelID}`;
}
