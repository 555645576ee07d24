import { patch } from '../../lib/patch.ts';
import type { Env } from '../process/spawn.ts';

export interface GitSettings {
  /** The user's shell environment. */
  env: Env;
  /** Git's own variables, such as `GIT_DIR`, which are dropped from `env`. */
  variables?: Env;
  config?: Record<string, string>;
  author?: { name: string; email: string };
  /** The time of new commits, in epoch milliseconds. */
  at?: number;
  /** The location comes from a repository's files, so the user's `protocol.file.allow` applies to it. */
  isUntrustedLocation?: boolean;
}

export const DEFAULT_AUTHOR = { name: 'codearmy', email: 'codearmy@localhost' };

/**
 * Variables that locate the user's git configuration and servers. Other `GIT_` variables belong to the parent process.
 */
const INHERITED_VARIABLES = /^GIT_(SSH|SSL|HTTP|PROXY|ASKPASS|ALLOW_PROTOCOL|EXEC_PATH|CONFIG_(?!PARAMETERS))/;

const VARIABLES = {
  // Some of git's messages are parsed.
  LC_ALL: 'C',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_DEFAULT_REF_FORMAT: 'files',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  // ssh then fails instead of prompting on the terminal.
  SSH_ASKPASS_REQUIRE: 'force',
  SSH_ASKPASS: '/usr/bin/false',
};

const CONFIG = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.quotePath': 'false',
  'core.safecrlf': 'false',
  // By default git syncs neither loose objects nor refs, so a power failure can truncate them.
  'core.fsync': 'objects,reference',
  'core.fsyncMethod': 'batch',
  'color.ui': 'false',
  'commit.gpgSign': 'false',
  'push.gpgSign': 'false',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'fetch.writeCommitGraph': 'false',
  'submodule.recurse': 'false',
  'i18n.commitEncoding': 'UTF-8',
  'safe.bareRepository': 'all',
};

/** Configuration is passed in the environment, so that every command of a script inherits it. */
export function buildGitEnv(settings: GitSettings): Env {
  const { env, variables, config, author = DEFAULT_AUTHOR, at, isUntrustedLocation } = settings;
  // Every git command pays for this, and each copy of an object with so many keys is slow.
  const result: Env = {};
  for (const name in env) {
    if (!name.startsWith('GIT_') || INHERITED_VARIABLES.test(name)) result[name] = env[name] as string;
  }
  patch(result, { ...VARIABLES, ...variables });
  for (const role of ['AUTHOR', 'COMMITTER']) {
    result[`GIT_${role}_NAME`] = author.name;
    result[`GIT_${role}_EMAIL`] = author.email;
    if (at !== undefined) result[`GIT_${role}_DATE`] = `@${Math.floor(at / 1000)} +0000`;
  }
  if (isUntrustedLocation) return addConfigVariables(result, { ...CONFIG, ...config });
  // Commits move between the user's repository and the clone through the file transport.
  if (result.GIT_ALLOW_PROTOCOL !== undefined) result.GIT_ALLOW_PROTOCOL += ':file';
  return addConfigVariables(result, { ...CONFIG, 'protocol.file.allow': 'always', ...config });
}

/** Returns `env` with `config` added, which overrides every configuration file. */
export const appendGitConfig = (env: Env, config: Record<string, string>): Env =>
  addConfigVariables({ ...env }, config);

/** Modifies and returns `env`. */
function addConfigVariables(env: Env, config: Record<string, string>): Env {
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  for (const [key, value] of Object.entries(config)) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  env.GIT_CONFIG_COUNT = String(count);
  return env;
}
