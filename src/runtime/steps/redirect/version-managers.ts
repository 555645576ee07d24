// Version managers choose tools, and keep trust, by directory. A worktree must get what the user's checkout gets.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { ignoreErrors } from '../../../lib/errors.ts';
import { isWithin, listDirectory, lstatIfExists, readTextIfExists } from '../../../platform/fs/files.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import { findProgram, getConfigHome } from '../../../platform/sandbox/paths.ts';
import type { Redirect } from './checkout.ts';

/** Files that mise, asdf, nvm, fnm, pyenv, rbenv, rustup and the like search for in every parent directory. */
const VERSION_FILE =
  /^(\.(python|ruby|node|java|go|php|terraform)-version|\.nvmrc|\.tool-versions|\.?mise(\.local)?\.toml|rust-toolchain(\.toml)?)$/;

/**
 * Links the version files that apply to the checkout but not to its worktree, because they are untracked or in a parent
 * directory, into the worktree's parent. They are never committed from there, and a tracked file takes precedence.
 */
export function linkVersionFiles({ checkout, worktree }: Redirect): void {
  const files = checkout.untracked.filter((name) => VERSION_FILE.test(name)).map((name) => [checkout.directory, name]);
  for (let parent = dirname(checkout.directory); !isWithin(worktree, parent); parent = dirname(parent))
    files.push(...listVersionFiles(parent).map((name) => [parent, name]));
  for (const [directory = '', name = ''] of files) {
    const link = join(dirname(worktree), name);
    if (existsSync(dirname(link)) && !lstatIfExists(link)) symlinkSync(join(directory, name), link);
  }
}

/**
 * Returns `env` with `directory` trusted by mise and direnv. This holds for one process and is not stored, so an agent's
 * edit is never trusted in the user's shell.
 */
export function trustDirectory(env: Env, directory: string, shimDirectory: string): Env {
  const misePaths = [env.MISE_TRUSTED_CONFIG_PATHS ?? [], directory].flat().join(delimiter);
  const trustedEnv = { ...env, MISE_TRUSTED_CONFIG_PATHS: misePaths };
  if (!findProgram('direnv', env)) return trustedEnv;
  return { ...trustedEnv, DIRENV_CONFIG: writeDirenvConfig(env, directory, join(shimDirectory, 'direnv')) };
}

/** Creates in `configDirectory` a copy of the user's direnv configuration that allows `directory`. */
function writeDirenvConfig(env: Env, directory: string, configDirectory: string): string {
  const userDirectory = env.DIRENV_CONFIG || join(getConfigHome(env), 'direnv');
  mkdirSync(configDirectory, { recursive: true });
  for (const name of ['direnvrc', 'lib'].filter((entry) => !lstatIfExists(join(configDirectory, entry))))
    symlinkSync(join(userDirectory, name), join(configDirectory, name));
  // An invalid file counts as empty: it must not fail a command that does not use direnv.
  const config = ignoreErrors(() => parse(readTextIfExists(join(userDirectory, 'direnv.toml')) ?? ''));
  writeFileSync(join(configDirectory, 'direnv.toml'), stringify({ ...config, whitelist: { prefix: [directory] } }));
  return configDirectory;
}

/** Empty for a directory that the user may enter but not list. */
const listVersionFiles = (directory: string): string[] =>
  (ignoreErrors(() => listDirectory(directory)) ?? []).filter((name) => VERSION_FILE.test(name));
