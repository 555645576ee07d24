import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import type { Env } from '../../platform/process/spawn.ts';
import { getCredentialPaths } from '../../platform/sandbox/paths.ts';
import type { Agent, AgentCall } from '../agent.ts';
import { describeMissingCli } from '../cli-errors.ts';
import { isInstalled, prepareReadOnlyHomePaths, probeCli } from '../installation.ts';
import { type FlagProbe, selectAcceptedOptions } from '../optional-flags.ts';
import { parseEvent } from '../output.ts';
import { toStrictSchema } from '../schema.ts';
import { buildConfigFlag, type Config, CREDENTIAL_VARIABLES, getCodexHome, readUserConfig } from './config.ts';
import { CLI, LOGIN_HINT, readResult, readToolResult, readTranscriptEntry } from './events.ts';
import { buildHookFlags } from './hooks.ts';
import { buildRepositoryFlags } from './instructions.ts';
import { recordTurnIndex } from './rollout.ts';
import { buildServerFlags, buildSkillFlags, listRestrictions, setupSupport } from './setup.ts';

const LOGIN_STATUS_ARGS = ['login', 'status'];

/** Codex validates features and settings before it runs any subcommand. */
const FLAG_PROBE: FlagProbe = {
  program: 'codex',
  args: ['features', 'list'],
  isRejected: (stderr) => /^error/im.test(stderr),
};

const LOADED_FROM_HOME = {
  'config.toml': '',
  'hooks.json': '{}\n',
  'AGENTS.md': '',
  'AGENTS.override.md': '',
  '.env': '',
  agents: null,
  plugins: null,
  rules: null,
  skills: null,
};

/** The user's `config.toml` configures the provider, so it is loaded, without the features that run programs or block. */
const ISOLATION_FLAGS = [
  '--ignore-rules',
  ...buildConfigFlag('approval_policy', 'never'),
  ...buildConfigFlag('notify', []),
  // Removes the API key from the environment of the commands that Codex runs.
  ...buildConfigFlag('shell_environment_policy.ignore_default_excludes', false),
];

const BOUNDED_RETRIES_FLAG = ['--disable', 'unbounded_connection_retries'];

const Catalog = z.object({
  models: z.array(z.object({ slug: z.string(), priority: z.number(), visibility: z.string() })),
});

export const codex: Agent = {
  credentials: CREDENTIAL_VARIABLES,
  listLoginFiles: (env) => ['auth.json', 'config.toml', '.env'].map((name) => join(getCodexHome(env), name)),
  loginStatusArgs: LOGIN_STATUS_ARGS,
  setupSupport,

  async inspect(spec, env) {
    const billing = getBillingMode(env, await readUserConfig(env), spec.args);
    if (!(await isInstalled('codex', env))) return { installed: false, billing, errorMessage: describeMissingCli(CLI) };
    if (billing !== 'login') return { installed: true, billing };
    const { stdout, stderr } = await probeCli('codex', LOGIN_STATUS_ARGS, env);
    if (/using an API key/.test(stdout + stderr)) return { installed: true, billing: 'API key' };
    const isLoggedOut = /^Not logged in/m.test(stdout + stderr) && !(await mayHaveOtherKeys(env));
    return {
      installed: true,
      billing,
      errorMessage: isLoggedOut ? `Codex is not logged in. ${LOGIN_HINT}` : undefined,
    };
  },

  async findBilledModel(spec, env) {
    const { model, isKnown } = await findSelectedModel(spec, env);
    return isKnown ? (model ?? (await listCatalogModels(env))[0]) : undefined;
  },

  async listDefaultModels(spec, env) {
    const { model, isKnown } = await findSelectedModel(spec, env);
    return isKnown && !model ? listCatalogModels(env) : [];
  },

  async launch(call) {
    const { spec, env, session } = call;
    const config = await readUserConfig(env);
    const schemaFile = join(call.scratch, 'schema.json');
    await writeFile(schemaFile, toStrictSchema(call.reply));
    await recordTurnIndex(call);
    const readOnlyPaths = call.sandboxed ? await prepareReadOnlyHomePaths(getCodexHome(env), LOADED_FROM_HOME) : [];
    const options = await selectAcceptedOptions(FLAG_PROBE, [BOUNDED_RETRIES_FLAG, ...listRestrictions(call)], env);
    return {
      command: [
        ...['codex', 'exec', '--json', '--skip-git-repo-check', '--output-schema', schemaFile],
        ...buildSandboxFlags(call),
        ...ISOLATION_FLAGS,
        ...options.flat(),
        ...buildServerFlags(call, config),
        ...(await buildHookFlags(call, config)),
        ...(await buildSkillFlags(call)),
        ...buildRepositoryFlags(call, config),
        ...(spec.model ? ['--model', spec.model] : []),
        ...(spec.effort ? buildConfigFlag('model_reasoning_effort', spec.effort) : []),
        ...spec.args,
        ...(session ? ['resume', session] : []),
        '-',
      ],
      env,
      write: [getCodexHome(env)],
      readOnly: [...readOnlyPaths, ...(usesKeyStore(config) ? getCredentialPaths(env) : [])],
      hide: [],
    };
  },

  buildResumeCommand: ({ session, directory, env }) => [
    ...(env.CODEX_HOME ? ['env', `CODEX_HOME=${env.CODEX_HOME}`] : []),
    ...['codex', 'resume', session, '-C', directory],
    // The session would otherwise keep `danger-full-access`, which only codearmy's own sandbox made safe.
    ...['-s', 'workspace-write', '-a', 'on-request'],
    ...buildConfigFlag('projects', { [directory]: { trust_level: 'untrusted' } }),
  ],

  read: readResult,
  readTranscriptEntry,
  readToolResult,
};

function getBillingMode(env: Env, config: Config, args: string[]): string {
  const hasProviderArgs = args.some((arg) => /^(-p|--profile|--oss)|model_provider|base_url/.test(arg));
  if (hasProviderArgs || config.model_provider !== 'openai') return 'custom provider';
  if (config.openai_base_url || env.OPENAI_BASE_URL) return 'gateway';
  return env.CODEX_API_KEY ? 'API key' : 'login';
}

/** The model that `spec` or the user's settings select, if any. It is unknown if an argument or a profile may. */
async function findSelectedModel(
  { model, args }: AgentCall['spec'],
  env: Env,
): Promise<{ model?: string; isKnown: boolean }> {
  if (args.some((arg) => /^(-[mp]|--(model|profile|oss))|\b(model|profile)\s*=/.test(arg))) return { isKnown: false };
  if (model) return { model, isKnown: true };
  const config = await readUserConfig(env);
  return { model: config.model, isKnown: !config.profile && !existsSync('/etc/codex') };
}

/** With no model selected, Codex uses the first of these. */
async function listCatalogModels(env: Env): Promise<string[]> {
  const { models = [] } = parseEvent((await probeCli('codex', ['debug', 'models'], env)).stdout, Catalog) ?? {};
  return models
    .filter(({ visibility }) => visibility === 'list')
    .sort((a, b) => a.priority - b.priority)
    .map(({ slug }) => slug);
}

/** `codex login status` does not detect these credentials. */
async function mayHaveOtherKeys(env: Env): Promise<boolean> {
  const dotEnv = await readFile(join(getCodexHome(env), '.env'), 'utf8').catch(() => '');
  return Boolean(env.CODEX_ACCESS_TOKEN) || dotEnv.trim() !== '' || existsSync('/etc/codex');
}

const usesKeyStore = (config: Config) =>
  config.cli_auth_credentials_store !== 'file' ||
  /bedrock|gcp|vertex/.test(config.model_provider) ||
  Object.values(config.model_providers).some(({ auth }) => auth);

function buildSandboxFlags({ sandboxed, readOnly, writable }: AgentCall): string[] {
  if (sandboxed) return ['--sandbox', 'danger-full-access'];
  if (readOnly) return ['--sandbox', 'read-only'];
  // With network access disabled, Codex's sandbox also breaks Node's subprocesses.
  const network = buildConfigFlag('sandbox_workspace_write.network_access', true);
  return ['--sandbox', 'workspace-write', ...network, ...writable.flatMap((directory) => ['--add-dir', directory])];
}
