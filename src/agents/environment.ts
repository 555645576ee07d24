import { delimiter } from 'node:path';
import { FORGE_IDS, FORGES, type ForgeSpecs } from '../engine/forges.ts';
import type { AgentSpec } from '../engine/spec.ts';
import type { Env } from '../platform/process/spawn.ts';
import type { Agent } from './agent.ts';
import { AGENTS } from './index.ts';

type Recipient = AgentSpec['agent'] | 'check';

const SESSION_VARIABLES = [
  // A parent agent's session.
  /^(CLAUDECODE|AI_AGENT|CLAUDE_(PID|EFFORT|PROJECT_DIR|ENV_FILE|PLUGIN_(ROOT|DATA)|AGENT_SDK_\w+))$/,
  /^CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|PROVIDER_MANAGED_BY_HOST|(SESSION|CHILD|MESSAGING|STARTER|PERSONS)_\w+)$/,
  /^CLAUDE_CODE_LAUNCHED_BY_\w+$/,
  /^CODEX_(CI|VERSION|(SESSION|THREAD|TOOL_CALL)_ID|SANDBOX\w*|(MANAGED|INTERNAL|APPLY_PATCH)_\w+)$/,
  /^(GEMINI_CLI(_(IN_SHELL|NESTED_SESSION|NO_RELAUNCH|TRUST_WORKSPACE|IDE_\w+))?|OPENCODE(_PID)?)$/,
  // A git hook.
  /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|(INDEX|GRAFT|SHALLOW)_FILE|PREFIX|NAMESPACE|EXEC_PATH|EDITOR)$/,
  /^GIT_(OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|CONFIG(_PARAMETERS)?|REFLOG_ACTION|AUTHOR_\w+)$/,
];

const NEVER_INHERITED = [
  ...SESSION_VARIABLES,
  // The variables of codearmy and its integrations.
  /^CODEARMY_(RUN|ROLE|TASK|ATTEMPT|RESULTS|SLOT|SCHEMA|REPLY)$/,
  /^(TEMPORAL|FEISHU|LARK|CODEARMY_NOTIFY)_|^CODEARMY_\w*(TOKEN|SECRET)$/,
  ...FORGE_IDS.map((id) => FORGES[id].privateVariables),
  /^CODEARMY_(SIGNING_KEY$|SECRET_)/,
];

/** A user may also export some of these, so they are removed only if npm started this process. */
const SET_BY_NPM = [
  /^(INIT_CWD|NODE|COLOR|npm_(command|execpath|node_execpath|(package|lifecycle)_\w+))$/,
  /^npm_config_((local_|global_)?prefix|user_agent|npm_version|node_gyp|init_module|loglevel|yes|call|package)$/,
];

/** Whether a parent agent or a git hook sets the variable `name`. */
export const isSessionVariable = (name: string): boolean => SESSION_VARIABLES.some((pattern) => pattern.test(name));

/** `env` as a new shell would have it, without the tokens that only codearmy needs. */
export function cleanEnvironment(env: NodeJS.ProcessEnv): Env {
  const patterns = env.npm_execpath ? [...NEVER_INHERITED, ...SET_BY_NPM] : NEVER_INHERITED;
  const clean: Env = {};
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && !patterns.some((pattern) => pattern.test(name))) clean[name] = value;
  }
  if (clean.PATH) clean.PATH = removeNpmDirectories(clean.PATH);
  return clean;
}

/** `env` without the credentials of agents other than `recipient`, and without forge tokens. `forges` are the run's. */
export function filterEnvironment(recipient: Recipient, env: Env, forges: ForgeSpecs = {}): Env {
  // Several CLIs may use the same key.
  const ownCredentials = recipient === 'check' ? [] : AGENTS[recipient].credentials;
  const credentials = listOtherAgents(recipient)
    .flatMap((agent) => agent.credentials)
    .filter((name) => !ownCredentials.includes(name));
  const forgeIds = FORGE_IDS.filter((id) => recipient !== 'check' || forges[id]);
  const isExcluded = (name: string) =>
    credentials.includes(name) || forgeIds.some((id) => FORGES[id].sharedVariables?.test(name));
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isExcluded(name)));
}

/** The environment of the agent `spec`, in a shell that has `env`. */
export const buildAgentEnvironment = (spec: Pick<AgentSpec, 'agent' | 'env'>, env: Env): Env => ({
  ...filterEnvironment(spec.agent, env),
  ...spec.env,
});

/** The credential files of agents other than `recipient`, for the sandbox to hide. */
export const listHiddenLoginFiles = (recipient: Recipient, env: Env): string[] =>
  listOtherAgents(recipient).flatMap((agent) => agent.listLoginFiles(env));

/** An agent with a `command` may wrap any CLI or use any provider, so it receives every credential. */
const listOtherAgents = (recipient: Recipient): Agent[] =>
  recipient === 'command' || recipient === 'acp'
    ? []
    : Object.entries(AGENTS).flatMap(([name, agent]) => (name === recipient ? [] : agent));

/** npm prepends each `node_modules/.bin` from the project up to the root, and then its own `node-gyp-bin`. */
function removeNpmDirectories(path: string): string {
  const directories: string[] = [];
  for (const directory of path.split(delimiter)) {
    if (!directory.endsWith('/node-gyp-bin')) directories.push(directory);
    else while (directories.at(-1)?.endsWith('/node_modules/.bin')) directories.pop();
  }
  return directories.join(delimiter);
}
