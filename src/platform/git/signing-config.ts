import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { RepoSpec } from '../../engine/spec.ts';
import type { Env } from '../process/spawn.ts';
import { getConfigDirectory, readConfigEntries } from './config.ts';

type Repo = Pick<RepoSpec, 'source' | 'isUrl'>;

/** How git signs in the user's repository. */
export interface SigningConfig {
  /** The value of `commit.gpgSign`. */
  isEnabled: boolean;
  /** Git also signs in other repositories, such as those that tests create. */
  isGlobal: boolean;
  /** `user.signingKey` and the `gpg.*` settings. */
  config: Record<string, string>;
  /** The private key, if it is a file. */
  keyFiles: string[];
}

const SIGN_KEYS_ARGS = ['--type=bool', '--get-regexp', String.raw`^(commit|tag)\.gpgsign$`];
const SIGNER_ARGS = ['--get-regexp', String.raw`^(gpg\.|user\.signingkey$)`];

export async function readSigningConfig(repo: Repo, env: Env): Promise<SigningConfig> {
  const directory = existsSync(getConfigDirectory(repo)) ? getConfigDirectory(repo) : '/';
  // The last entry is the override that every git command of codearmy has.
  const readSwitches = async (cwd: string) =>
    Object.fromEntries((await readConfigEntries(cwd, SIGN_KEYS_ARGS, env)).slice(0, -1));
  const [local, global, entries] = await Promise.all([
    readSwitches(directory),
    readSwitches('/'),
    readConfigEntries(directory, SIGNER_ARGS, env),
  ]);
  const config = Object.fromEntries(entries);
  const key = config['gpg.format'] === 'ssh' && config['user.signingkey']?.replace(/^~(?=\/)/, () => env.HOME ?? '');
  return {
    isEnabled: local['commit.gpgsign'] === 'true',
    isGlobal: Object.values(global).includes('true'),
    config,
    keyFiles: key ? [resolve(directory, key.replace(/\.pub$/, ''))] : [],
  };
}

const cachedConfigs = new WeakMap<Repo, Promise<SigningConfig>>();

/** `readSigningConfig`, once for each `repo` object, so that a step spawns no process for it. */
export function getSigningConfig(repo: Repo, env: Env): Promise<SigningConfig> {
  const config = cachedConfigs.get(repo) ?? readSigningConfig(repo, env);
  cachedConfigs.set(repo, config);
  config.catch(() => cachedConfigs.delete(repo));
  return config;
}
