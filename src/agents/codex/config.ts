// The user's own settings for Codex, and the flags that override them.
import { join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';
import { isMap } from '../../lib/schema-fields.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getUserHome } from '../../platform/sandbox/paths.ts';
import { readSettings } from '../installation.ts';

export const CREDENTIAL_VARIABLES = ['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN', 'OPENAI_API_KEY', 'AZURE_OPENAI_API_KEY'];

const Provider = z.object({
  auth: z.unknown().optional(),
  env_key: z.string().optional(),
  env_http_headers: z.record(z.string(), z.string()).default({}),
});

const Config = z.object({
  model: z.string().optional(),
  profile: z.string().optional(),
  model_provider: z.string().default('openai'),
  openai_base_url: z.string().optional(),
  model_providers: z.record(z.string(), Provider).default({}),
  cli_auth_credentials_store: z.string().default('file'),
  developer_instructions: z.string().default(''),
  project_doc_fallback_filenames: z.array(z.string()).default([]),
  project_doc_max_bytes: z.number().optional(),
  mcp_servers: z.record(z.string(), z.object({ default_tools_approval_mode: z.string().optional() })).default({}),
  projects: z.record(z.string(), z.unknown()).optional(),
  agents: z.record(z.string(), z.unknown()).default({}),
});
export type Config = z.infer<typeof Config>;

export const getCodexHome = (env: Env) => env.CODEX_HOME || join(getUserHome(env), '.codex');

export const readUserConfig = (env: Env) => readSettings(join(getCodexHome(env), 'config.toml'), parseToml, Config);

export const buildConfigFlag = (key: string, value: unknown): string[] => ['-c', `${key}=${formatInlineToml(value)}`];

/** smol-toml writes only whole documents, and `-c` takes one value. */
function formatInlineToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(formatInlineToml)}]`;
  if (!isMap(value)) return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  const entries = Object.entries(value).filter(([, item]) => item !== undefined && item !== null);
  return `{${entries.map(([key, item]) => `${formatInlineToml(key)}=${formatInlineToml(item)}`)}}`;
}
