import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import type { AgentSpec } from '../../engine/spec.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getCredentialPaths } from '../../platform/sandbox/paths.ts';
import type { Agent } from '../agent.ts';
import { describeMissingCli } from '../cli-errors.ts';
import { isInstalled, prepareReadOnlyHomePaths } from '../installation.ts';
import { resolveSetup } from '../setup.ts';
import { appendReplySchema } from '../text-reply.ts';
import { CLI, LOGIN_HINT, readResult, readToolResult, readTranscriptEntry } from './events.ts';
import { AGENT_NAME, buildCallConfig, setupSupport } from './overrides.ts';
import { getBarrierRoot, prepareBarrierDirectory } from './plugin-barrier.ts';
import {
  findModel,
  getDirectories,
  KEY_VARIABLES,
  listConfigDirectories,
  listConfigFiles,
  readLogins,
  readUserSettings,
} from './settings.ts';

const CLOUD_PROVIDER = /bedrock|vertex/;
const PROVIDER_VARIABLE =
  /_(API_KEY|API_TOKEN|AUTH_CONTENT)$|^(HF_TOKEN|AWS_(PROFILE|ACCESS_KEY_ID|BEARER_TOKEN_BEDROCK))$/;
const HOME_VARIABLES = ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'OPENCODE_CONFIG', 'OPENCODE_DB'];

/** OpenCode exits if it can neither find nor create this file in a configuration directory. */
const CONFIG_IGNORE_FILE = { '.gitignore': 'node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n' };

/** A session keeps the directory in which it began, until an import moves it to the current one. */
const RESUME_SCRIPT =
  'f=$(mktemp) && opencode export "$0" >"$f" && opencode import "$f" && rm "$f" && opencode --session "$0" --agent build';

export const opencode: Agent = {
  credentials: KEY_VARIABLES,
  listLoginFiles: (env) => [getDirectories(env).data, ...listConfigFiles(env)],
  loginStatusArgs: ['auth', 'list'],
  setupSupport,
  needsReplyCorrection: true,

  async inspect(spec, env) {
    const billing = await findBillingMode(spec, env);
    const installed = await isInstalled('opencode', env);
    return { installed, billing: billing ?? 'login', errorMessage: findReadinessError(spec, installed, billing) };
  },

  formatPrompt: appendReplySchema,

  async launch(call) {
    const { spec, env, session } = call;
    const config = buildCallConfig(call, await readUserSettings(env));
    const { data, state, cache } = getDirectories(env);
    const usesCloud = CLOUD_PROVIDER.test((await findModel(spec, env)) ?? '');
    return {
      command: [
        // `--pure` turns off plugins. Without a title, OpenCode would pay a model for one.
        ...['opencode', 'run', '--format', 'json', '--pure', '--auto', '--title', 'codearmy'],
        // Only the log has the errors that OpenCode is retrying, and the servers that failed to start.
        ...['--print-logs', '--log-level', resolveSetup(call).mcp.length > 0 ? 'WARN' : 'ERROR'],
        ...['--agent', AGENT_NAME],
        ...(spec.model ? ['--model', spec.model] : []),
        ...(spec.effort ? ['--variant', spec.effort] : []),
        ...(session ? ['--session', session] : []),
        ...spec.args,
      ],
      env: {
        ...env,
        // OpenCode prefers it to the working directory.
        PWD: call.worktree,
        // `--pure` does not stop the repository's MCP servers, tools or provider settings.
        OPENCODE_DISABLE_PROJECT_CONFIG: '1',
        OPENCODE_CONFIG_DIR: prepareBarrierDirectory(env),
        OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      },
      write: [data, state, cache],
      readOnly: [...(call.sandboxed ? await prepareHome(env) : []), ...(usesCloud ? getCredentialPaths(env) : [])],
      hide: [],
    };
  },

  buildResumeCommand: ({ session, env }) => [
    'env',
    ...HOME_VARIABLES.flatMap((name) => (env[name] ? `${name}=${env[name]}` : [])),
    'OPENCODE_DISABLE_PROJECT_CONFIG=1',
    'OPENCODE_PURE=1',
    `OPENCODE_CONFIG_DIR=${prepareBarrierDirectory(env)}`,
    'OPENCODE_CONFIG_CONTENT={"agent":{"build":{"permission":{"edit":"ask","bash":"ask","task":"ask"}}}}',
    ...['sh', '-c', RESUME_SCRIPT, session],
  ],

  read: readResult,
  readTranscriptEntry,
  readToolResult,
};

function findReadinessError({ model }: AgentSpec, isProgramInstalled: boolean, billing: string | undefined) {
  if (!isProgramInstalled) return describeMissingCli(CLI);
  if (model && !model.includes('/'))
    return `OpenCode needs \`model\` as provider/model, not "${model}". \`opencode models\` lists them.`;
  // OpenCode would send the code to a free model that the user did not choose.
  return billing ? undefined : `OpenCode is not logged in. ${LOGIN_HINT}`;
}

/** Undefined if the user has set up no provider. */
async function findBillingMode(spec: AgentSpec, env: Env): Promise<string | undefined> {
  const [model, { providerIds }, logins] = await Promise.all([
    findModel(spec, env),
    readUserSettings(env),
    readLogins(env),
  ]);
  const providerId = model?.split('/')[0];
  const login = providerId ? logins[providerId] : Object.values(logins)[0];
  if (login) return login.type === 'api' ? 'API key' : 'login';
  if (CLOUD_PROVIDER.test(providerId ?? '')) return 'cloud provider';
  if (providerId ? providerIds.includes(providerId) : providerIds.length > 0) return 'custom provider';
  if (Object.keys(env).some((name) => PROVIDER_VARIABLE.test(name))) return 'API key';
  // Its own service has free models, and a login to an organization can supply any provider.
  const hasOrganization = Object.values(logins).some(({ type }) => type === 'wellknown');
  return providerId?.startsWith('opencode') || hasOrganization ? 'login' : undefined;
}

/** Creates what OpenCode could not create inside the sandbox, and returns the paths that must be read-only. */
async function prepareHome(env: Env): Promise<string[]> {
  const { config, data, state, cache } = getDirectories(env);
  for (const directory of [config, state, cache]) await mkdir(directory, { recursive: true });
  const configDirectories = listConfigDirectories(env).filter(existsSync);
  for (const directory of configDirectories) await prepareReadOnlyHomePaths(directory, CONFIG_IGNORE_FILE);
  // A login can name a remote configuration, so the file is writable only where a token must be refreshed.
  const hasOauthLogin = Object.values(await readLogins(env)).some(({ type }) => type === 'oauth');
  return [
    getBarrierRoot(env),
    ...configDirectories,
    ...(await prepareReadOnlyHomePaths(data, hasOauthLogin ? {} : { 'auth.json': '{}\n' })),
  ];
}
