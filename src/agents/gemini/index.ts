import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Env } from '../../platform/process/spawn.ts';
import { getCredentialPaths } from '../../platform/sandbox/paths.ts';
import type { Agent, AgentCall } from '../agent.ts';
import { describeMissingCli } from '../cli-errors.ts';
import { isInstalled } from '../installation.ts';
import { isRestricted, resolveSetup } from '../setup.ts';
import { appendReplySchema } from '../text-reply.ts';
import { CLI, joinChunks, LOGIN_HINT, readResult, readToolResult, readTranscriptEntry } from './events.ts';
import { buildCallSettings, buildPolicy, listUserInstructionFiles, setupSupport } from './overrides.ts';
import { createPrivateHome, findConversationFile, getPrivateHome } from './session.ts';
import {
  addUserVariables,
  buildBlankVariables,
  CREDENTIAL_VARIABLES,
  ENCRYPTED_LOGIN_FILE,
  findAuthType,
  getGeminiHome,
  LOGIN_FILES,
  mayBeLoggedIn,
  readUserSettings,
} from './settings.ts';

const POLICY_FILE = 'codearmy.toml';
/** Gemini CLI chooses the model behind these names. */
const MODEL_ALIAS = /^(auto\b.*|pro|flash|flash-lite)$/;

export const gemini: Agent = {
  credentials: CREDENTIAL_VARIABLES,
  listLoginFiles: (env) => [...LOGIN_FILES, 'settings.json', '.env'].map((name) => join(getGeminiHome(env), name)),
  // It has no status command, but authenticates before it lists its extensions.
  loginStatusArgs: ['--list-extensions'],
  setupSupport,
  needsReplyCorrection: true,

  async inspect(spec, callerEnv) {
    const env = addUserVariables(callerEnv);
    const authType = findAuthType(env, spec.env, await readUserSettings(env));
    const billing = getBillingMode(env, authType);
    if (!(await isInstalled('gemini', env)))
      return { installed: false, billing, errorMessage: describeMissingCli(CLI) };
    const errorMessage = mayBeLoggedIn(env, authType) ? undefined : `Gemini CLI is not logged in. ${LOGIN_HINT}`;
    return { installed: true, billing, errorMessage };
  },

  async findBilledModel(spec, env) {
    if (spec.args.some((arg) => /^(-m|--model)/.test(arg))) return undefined;
    const model = spec.model || addUserVariables(env).GEMINI_MODEL || (await readUserSettings(env)).model?.name;
    return model && !MODEL_ALIAS.test(model) ? model : undefined;
  },

  formatPrompt: (prompt, call) => escapeFileReferences(appendReplySchema(prompt, call), call.worktree),

  async launch(call) {
    const { spec, session = randomUUID() } = call;
    const env = addUserVariables(call.env);
    const settings = await readUserSettings(env);
    const authType = findAuthType(env, spec.env, settings);
    const sessionDirectory = join(call.sessionsDirectory, session);
    const home = getPrivateHome(sessionDirectory);
    const callSettings = buildCallSettings(call, settings, authType, join(home, '.gemini', POLICY_FILE));
    const files = { 'settings.json': JSON.stringify(callSettings), [POLICY_FILE]: buildPolicy(call) };
    const instructionFiles = listUserInstructionFiles(settings).filter((name) => !name.includes('/'));
    await createPrivateHome(env, sessionDirectory, files, instructionFiles);
    return {
      command: [
        ...['gemini', '--output-format', 'stream-json', '--skip-trust'],
        ...['--approval-mode', isRestricted(call) ? 'default' : 'yolo'],
        ...buildServerFlags(call),
        ...[call.session ? '--resume' : '--session-id', session],
        ...(spec.model ? ['--model', spec.model] : []),
        ...spec.args,
      ],
      env: {
        // No setting stops Gemini CLI from loading this file.
        ...buildBlankVariables(join(call.worktree, '.gemini', '.env')),
        ...env,
        GEMINI_CLI_HOME: home,
        // Settings load before `--skip-trust` takes effect, so this keeps out the repository's, with its hooks and
        // servers. The flag then enables tools, instruction files and skills.
        GEMINI_CLI_TRUST_WORKSPACE: 'false',
        // Saves loading the program a second time, only to enlarge its heap.
        GEMINI_CLI_NO_RELAUNCH: 'true',
        // Its container would have neither the private home nor the worktree's git directory.
        GEMINI_SANDBOX: 'false',
      },
      write: [sessionDirectory, join(getGeminiHome(env), ENCRYPTED_LOGIN_FILE)],
      readOnly: usesKeyStore(env, authType) ? getCredentialPaths(env) : [],
      hide: [],
    };
  },

  // `--resume` finds a session only in the home and the directory in which it began. This imports a copy.
  buildResumeCommand: ({ session, env, sessionsDirectory }) => {
    const file = findConversationFile(join(sessionsDirectory, session));
    if (!file) return undefined;
    const variables = [
      ...(env.GEMINI_CLI_HOME ? [`GEMINI_CLI_HOME=${env.GEMINI_CLI_HOME}`] : []),
      'GEMINI_CLI_TRUST_WORKSPACE=false',
    ];
    return ['env', ...variables, 'gemini', '--session-file', file, '--approval-mode', 'default'];
  },

  read: readResult,
  joinChunks,
  readTranscriptEntry,
  readToolResult,
};

function getBillingMode(env: Env, authType: string | undefined): string {
  if (authType === 'vertex-ai' || authType === 'compute-default-credentials') return 'cloud provider';
  if (authType === 'oauth-personal' || authType === undefined) return 'login';
  return env.GOOGLE_GEMINI_BASE_URL ? 'gateway' : 'API key';
}

/** Whether the credentials are in gcloud's directory or the system's keychain, which the sandbox otherwise hides. */
function usesKeyStore(env: Env, authType: string | undefined): boolean {
  if (authType === 'oauth-personal') return Boolean(env.GEMINI_FORCE_ENCRYPTED_FILE_STORAGE);
  return !(authType === 'vertex-ai' ? env.GOOGLE_API_KEY : env.GEMINI_API_KEY);
}

/** This also excludes the servers in the system's settings. An empty list would allow them all. */
function buildServerFlags(call: AgentCall): string[] {
  const { mcp } = resolveSetup(call);
  return (mcp.length > 0 ? mcp : ['none']).map((name) => `--allowed-mcp-server-names=${name}`);
}

/** `@path` attaches that file or directory and alters the text around it, so a tag such as `@test` would attach much. */
const escapeFileReferences = (prompt: string, worktree: string): string =>
  prompt.replace(/(?<!\\)@("[^"\n\0]*"|[^\s,;!?()[\]{}"'`\0]+)/g, (reference, token: string) => {
    const path = token.replace(/^"|"$|\.$/g, '').replace(/(:|#L)\d[\d:L-]*$/, '');
    return path && existsSync(resolve(worktree, path)) ? `\\${reference}` : reference;
  });
