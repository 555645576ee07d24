// The user's own Gemini CLI settings and login.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import * as z from 'zod';
import { isFile, readTextIfExists } from '../../platform/fs/files.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getUserHome } from '../../platform/sandbox/paths.ts';
import { parseCommentedJson, readSettings } from '../installation.ts';

export const CREDENTIAL_VARIABLES = [
  'GEMINI_API_KEY',
  'GOOGLE_API_KEY',
  'GOOGLE_CLOUD_ACCESS_TOKEN',
  'GEMINI_CLI_CUSTOM_HEADERS',
];
export const ENCRYPTED_LOGIN_FILE = 'gemini-credentials.json';
export const LOGIN_FILES = ['oauth_creds.json', 'google_accounts.json', 'mcp-oauth-tokens.json', ENCRYPTED_LOGIN_FILE];

const createSectionSchema = <Shape extends z.ZodRawShape>(shape: Shape) => z.looseObject(shape).optional();
const stringListSchema = z.array(z.string()).optional();
const HookGroups = z.array(z.looseObject({ hooks: z.array(z.looseObject({ command: z.string() })) })).catch([]);

const Settings = z.looseObject({
  advanced: createSectionSchema({}),
  context: createSectionSchema({
    fileName: z.union([z.string(), z.array(z.string())]).optional(),
    fileFiltering: createSectionSchema({}),
  }),
  experimental: createSectionSchema({}),
  general: createSectionSchema({}),
  hooks: z.record(z.string(), HookGroups).default({}),
  hooksConfig: createSectionSchema({}),
  mcpServers: z.record(z.string(), z.looseObject({ env: createSectionSchema({}) })).default({}),
  model: createSectionSchema({ name: z.string().optional() }).catch(undefined),
  modelConfigs: createSectionSchema({ customOverrides: z.array(z.unknown()).optional() }),
  policyPaths: stringListSchema,
  security: createSectionSchema({ auth: createSectionSchema({ selectedType: z.string().optional() }) }),
  skills: createSectionSchema({ disabled: stringListSchema }),
  tools: createSectionSchema({}),
});
export type Settings = z.infer<typeof Settings>;

/** The directory that contains `.gemini` and `.agents`. */
export const getHomeParent = (env: Env) => env.GEMINI_CLI_HOME || getUserHome(env);
export const getGeminiHome = (env: Env) => join(getHomeParent(env), '.gemini');

export const readUserSettings = (env: Env): Promise<Settings> =>
  readSettings(join(getGeminiHome(env), 'settings.json'), parseCommentedJson, Settings);

/** `env` with Gemini CLI's own variables from the user's `.env` file, which a call's private home does not have. */
export function addUserVariables(env: Env): Env {
  const text = readTextIfExists(join(getGeminiHome(env), '.env')) ?? readTextIfExists(join(getHomeParent(env), '.env'));
  const entries = Object.entries(parseEnv(text ?? '')).filter(([name]) => /^(GEMINI|GOOGLE)_/.test(name));
  return { ...(Object.fromEntries(entries) as Env), ...env };
}

/** An empty value for each variable in the dotenv `file` that matches `pattern`. Gemini CLI skips one that is set. */
export function buildBlankVariables(file: string, pattern = /./): Env {
  const names = (isFile(file) && readFileSync(file, 'utf8').match(/[\w.-]+(?=\s*=|:\s)/g)) || [];
  return Object.fromEntries(names.filter((name) => pattern.test(name)).map((name) => [name, '']));
}

/** The way in which Gemini CLI authenticates. A key in `roleEnv` overrides the choice in `settings`. */
export function findAuthType(env: Env, roleEnv: Env, settings: Settings): string | undefined {
  const selectedType = roleEnv.GEMINI_API_KEY ? 'gemini-api-key' : settings.security?.auth?.selectedType;
  if (selectedType) return selectedType;
  if (env.GOOGLE_GENAI_USE_GCA === 'true') return 'oauth-personal';
  if (env.GOOGLE_GENAI_USE_VERTEXAI === 'true') return 'vertex-ai';
  if (env.GEMINI_API_KEY) return 'gemini-api-key';
  return [env.CLOUD_SHELL, env.GEMINI_CLI_USE_COMPUTE_ADC].includes('true') ? 'compute-default-credentials' : undefined;
}

/** False only if the login is known to be missing: one in the system's keychain cannot be seen. */
export function mayBeLoggedIn(env: Env, authType: string | undefined): boolean {
  if (authType !== 'oauth-personal') return authType !== undefined;
  const { GOOGLE_CLOUD_ACCESS_TOKEN, GOOGLE_APPLICATION_CREDENTIALS, GEMINI_FORCE_ENCRYPTED_FILE_STORAGE } = env;
  if (GOOGLE_CLOUD_ACCESS_TOKEN || GOOGLE_APPLICATION_CREDENTIALS || GEMINI_FORCE_ENCRYPTED_FILE_STORAGE) return true;
  return existsSync(join(getGeminiHome(env), 'oauth_creds.json'));
}
