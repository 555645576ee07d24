import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../../platform/process/spawn.ts';
import { getCredentialPaths } from '../../platform/sandbox/paths.ts';
import type { Agent, AgentCall } from '../agent.ts';
import { describeMissingCli } from '../cli-errors.ts';
import { isInstalled, prepareReadOnlyHomePaths, probeCli } from '../installation.ts';
import { type FlagProbe, selectAcceptedOptions } from '../optional-flags.ts';
import { toDraft7Schema } from '../schema.ts';
import { resolveSetup } from '../setup.ts';
import { CLI, LOGIN_HINT, readResult, readToolResult, readTranscriptEntry } from './events.ts';
import { createProjectRoot, getProjectRoot } from './project-root.ts';
import {
  CREDENTIAL_VARIABLES,
  getClaudeHome,
  getSettingsFile,
  getStateFile,
  hasOtherSettings,
  KEY_VARIABLES,
  readUserSettings,
  type Settings,
} from './settings.ts';
import {
  buildHookEnv,
  buildHookFlags,
  buildServerFlags,
  buildSkillSettings,
  escapePrompt,
  listServerRules,
  listSetupTools,
  needsAttachments,
  setupSupport,
} from './setup.ts';

const CLOUD_PROVIDER_VARIABLES = ['CLAUDE_CODE_USE_BEDROCK', 'CLAUDE_CODE_USE_VERTEX', 'CLAUDE_CODE_USE_FOUNDRY'];

const LOGIN_STATUS_ARGS = ['auth', 'status'];

const PROJECT_ROOT_FLAG = '--project-config-root';

/** A call works without any of these, which older versions lack. */
const OPTIONAL_FLAGS = [
  // Keeps the system prompt identical in all worktrees, so that the provider's cache serves it.
  ['--exclude-dynamic-system-prompt-sections'],
  // An interrupted call's usage is summed from the messages on stdout.
  ['--forward-subagent-text'],
  [PROJECT_ROOT_FLAG, '/'],
];

/** Claude Code names the first option that it does not know, and exits before it does anything else. */
const FLAG_PROBE: FlagProbe = {
  program: 'claude',
  args: ['--no-such-option'],
  isRejected: (stderr, flags) => flags.some((flag) => stderr.includes(`unknown option '${flag}'`)),
};

const LOADED_FROM_HOME = {
  'settings.json': '{}\n',
  'CLAUDE.md': '',
  agents: null,
  commands: null,
  hooks: null,
  plugins: null,
  rules: null,
  skills: null,
};

export const claude: Agent = {
  credentials: CREDENTIAL_VARIABLES,
  listLoginFiles: (env) => [join(getClaudeHome(env), '.credentials.json'), getSettingsFile(env), getStateFile(env)],
  loginStatusArgs: LOGIN_STATUS_ARGS,
  setupSupport,
  formatPrompt: escapePrompt,

  async inspect(spec, env) {
    const billing = getBillingMode(env, await readUserSettings(env));
    if (!(await isInstalled('claude', env)))
      return { installed: false, billing, errorMessage: describeMissingCli(CLI) };
    const mustLogIn = billing === 'login' && !spec.args.some((arg) => arg.startsWith('--settings'));
    const isLoggedOut =
      mustLogIn && /"loggedIn":\s*false/.test((await probeCli('claude', LOGIN_STATUS_ARGS, env)).stdout);
    return {
      installed: true,
      billing,
      errorMessage: isLoggedOut ? `Claude Code is not logged in. ${LOGIN_HINT}` : undefined,
    };
  },

  async launch(call) {
    const { spec, env, session } = call;
    const settings = await readUserSettings(env);
    const readOnlyPaths = call.sandboxed ? await prepareReadOnlyHomePaths(getClaudeHome(env), LOADED_FROM_HOME) : [];
    const options = await selectAcceptedOptions(FLAG_PROBE, OPTIONAL_FLAGS, env);
    const hasProjectRoot = needsAttachments(call) && options.some(([flag]) => flag === PROJECT_ROOT_FLAG);
    const projectRoot = getProjectRoot(call);
    if (hasProjectRoot) await createProjectRoot(projectRoot, call.worktree, resolveSetup(call));
    return {
      command: [
        ...['claude', '-p', '--output-format', 'stream-json', '--verbose', '--strict-mcp-config'],
        ...options.filter(([flag]) => flag !== PROJECT_ROOT_FLAG).flat(),
        ...buildProjectFlags(call.worktree, hasProjectRoot ? projectRoot : undefined),
        ...['--settings', JSON.stringify(await buildSettingsOverrides(call, settings))],
        ...(await buildServerFlags(call)),
        ...buildHookFlags(call, settings),
        ...(hasOnlyAgentsFile(call.worktree) ? ['--append-system-prompt-file', 'AGENTS.md'] : []),
        ...buildPermissionFlags(call, settings),
        ...['--json-schema', toDraft7Schema(call.reply)],
        ...(spec.model ? ['--model', spec.model] : []),
        ...(spec.effort ? ['--effort', spec.effort] : []),
        ...(session ? ['--resume', session] : []),
        ...spec.args,
      ],
      env: await buildLaunchEnv(call, settings),
      write: [getClaudeHome(env)],
      readOnly: [...readOnlyPaths, projectRoot, getStateFile(env), ...listRequiredCredentialPaths(env, settings)],
      hide: [],
    };
  },

  buildResumeCommand: ({ session, env }) => [
    ...(env.CLAUDE_CONFIG_DIR ? ['env', `CLAUDE_CONFIG_DIR=${env.CLAUDE_CONFIG_DIR}`] : []),
    ...['claude', '--resume', session, '--permission-mode', 'default', '--setting-sources', 'user'],
  ],

  read: readResult,
  readTranscriptEntry,
  readToolResult,
};

function getBillingMode(shellEnv: Env, settings: Settings): string {
  const env = { ...shellEnv, ...settings.env };
  if (CLOUD_PROVIDER_VARIABLES.some((name) => /^(1|true)$/i.test(env[name] ?? ''))) return 'cloud provider';
  if (env.ANTHROPIC_BASE_URL) return 'gateway';
  return settings.apiKeyHelper || env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN ? 'API key' : 'login';
}

/** False for a gateway that relays a subscription's login. */
function usesGatewayKey(shellEnv: Env, settings: Settings): boolean {
  const env = { ...shellEnv, ...settings.env };
  return Boolean(
    env.ANTHROPIC_BASE_URL && (settings.apiKeyHelper || env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN),
  );
}

/** A key helper or a cloud's SDK reads stores that the sandbox hides from everything else. */
const usesKeyStore = (env: Env, settings: Settings): boolean =>
  Boolean(settings.apiKeyHelper) || getBillingMode(env, settings) === 'cloud provider';

function listRequiredCredentialPaths(env: Env, settings: Settings): string[] {
  if (!usesKeyStore(env, settings)) return [];
  return [
    ...getCredentialPaths(env),
    ...(settings.apiKeyHelper?.split(/[\s'"]+/).filter((word) => word.startsWith('/')) ?? []),
  ];
}

async function buildSettingsOverrides(call: AgentCall, settings: Settings): Promise<object> {
  const { readOnly, sandboxed, writable, worktree } = call;
  return {
    ...(!resolveSetup(call).hooks && { disableAllHooks: true }),
    permissions: { additionalDirectories: writable },
    // Claude Code's sandbox cannot nest in codearmy's, and would auto-approve the commands of a read-only role.
    ...((sandboxed || readOnly) && { sandbox: { enabled: false } }),
    // It is appended to the system prompt, and newer versions would also load it themselves.
    ...(hasOnlyAgentsFile(worktree) && { claudeMdExcludes: [join(worktree, 'AGENTS.md')] }),
    ...(await buildSkillSettings(call, settings)),
  };
}

function hasOnlyAgentsFile(worktree: string): boolean {
  const hasFile = (file: string) => existsSync(join(worktree, file));
  return hasFile('AGENTS.md') && !hasFile('CLAUDE.md') && !hasFile('.claude/CLAUDE.md');
}

function buildProjectFlags(worktree: string, projectRoot: string | undefined): string[] {
  // A repository's own settings could redirect the API, run a key helper or widen permissions.
  if (projectRoot) return ['--setting-sources', 'user,project', PROJECT_ROOT_FLAG, projectRoot];
  // Without the `project` source, an added directory supplies its `CLAUDE.md`. With it, it would supply skills too.
  return ['--setting-sources', 'user', '--add-dir', worktree];
}

function buildPermissionFlags(call: AgentCall, settings: Settings): string[] {
  const { readOnly, sandboxed } = call;
  const readTools = 'Read,Grep,Glob,WebFetch,WebSearch';
  const buildFlags = (mode: string, toolList: string, allowedToolList: string) => [
    '--permission-mode',
    mode,
    '--tools',
    [toolList, ...listSetupTools(call)].join(),
    '--allowedTools',
    [allowedToolList, ...listSetupTools(call), ...listServerRules(call)].join(),
  ];
  if (!readOnly) return buildFlags('acceptEdits', `${readTools},Bash,Edit,Write,NotebookEdit`, `${readTools},Bash`);
  if (sandboxed) return buildFlags('dontAsk', `${readTools},Bash`, `${readTools},Bash`);
  // `dontAsk` runs the commands that only read, and also any that the user's own rules allow.
  const userAllowsMore = settings.permissions?.allow?.some((rule) => /^(Bash|Edit|Write|\*)/.test(rule));
  return buildFlags('dontAsk', userAllowsMore ? readTools : `${readTools},Bash`, readTools);
}

/**
 * The environment of `call`, with `CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST` where that is needed. Claude Code then ignores
 * the provider and the key helper in all settings, and withholds its credentials from every child process.
 */
async function buildProviderEnv(call: AgentCall, settings: Settings): Promise<Env> {
  const { env, spec } = call;
  // A gateway in the user's settings would take precedence, and receive the role's key.
  if (spec.env.ANTHROPIC_BASE_URL && KEY_VARIABLES.some((name) => spec.env[name])) {
    // Claude Code would also send the shell's key, in another header.
    const entries = Object.entries(env).filter(([name]) => !CREDENTIAL_VARIABLES.includes(name) || spec.env[name]);
    return { ...Object.fromEntries(entries), CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1' };
  }
  // A plugin's hook that has `args` bypasses the shell prefix, and would receive the key.
  if (!resolveSetup(call).hooks || !Object.values(settings.enabledPlugins).some(Boolean)) return env;
  const { PATH, ...settingsEnv } = settings.env;
  const mergedEnv = { ...env, ...settingsEnv };
  const usesOnlyKey = (mergedEnv.ANTHROPIC_API_KEY || mergedEnv.ANTHROPIC_AUTH_TOKEN) && !usesKeyStore(env, settings);
  // Ignoring other settings could send the key and the code past the gateway that they name.
  if (!usesOnlyKey || (await hasOtherSettings(call))) return env;
  return { ...mergedEnv, CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1' };
}

async function buildLaunchEnv(call: AgentCall, settings: Settings): Promise<Env> {
  return {
    // The default is three minutes of retries, even for an invalid key. codearmy's own backoff does not occupy a slot.
    CLAUDE_CODE_MAX_RETRIES: '4',
    // The system prompt would start with a hash of the prompt, which only Anthropic's own API leaves out of its cache key.
    ...(usesGatewayKey(call.env, settings) && { CLAUDE_CODE_ATTRIBUTION_HEADER: '0' }),
    ...(await buildProviderEnv(call, settings)),
    CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1',
    // A background task would keep the process running after its reply.
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
    // Otherwise `@/any/path` in a prompt attaches that file.
    ...(!needsAttachments(call) && { CLAUDE_CODE_DISABLE_ATTACHMENTS: '1' }),
    ...buildHookEnv(call),
    // Worktrees are reused, so an executor's memory files would be visible to its reviewer.
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
    DISABLE_AUTOUPDATER: '1',
  };
}
