import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { execa } from 'execa';
import which from 'which';

/** A release of the oldest git that the README names. */
export const MINIMUM_GIT_VERSION = '2.38.1';

const PREFIX = join(envPaths('codearmy', { suffix: '' }).cache, `git-${MINIMUM_GIT_VERSION}`);
const INSTALLED_MARKER = join(PREFIX, 'installed');

/** The path of that git, if it is installed. */
export const findMinimumGit = (): string | undefined =>
  existsSync(INSTALLED_MARKER) ? join(PREFIX, 'bin', 'git') : undefined;

/** Installs it from conda-forge. Returns undefined on a machine without micromamba. */
export async function ensureMinimumGit(): Promise<string | undefined> {
  if (!findMinimumGit() && (await which('micromamba', { nothrow: true }))) {
    rmSync(PREFIX, { recursive: true, force: true });
    await execa`micromamba create --yes --quiet --prefix ${PREFIX} --channel conda-forge git=${MINIMUM_GIT_VERSION}`;
    writeFileSync(INSTALLED_MARKER, '');
  }
  return findMinimumGit();
}
