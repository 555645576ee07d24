import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';

// The file names that common tools use. A name that is missing here only causes setup to run again.

const CACHE_NAME = /^(\.cache|\.vite(-temp|st)?|\.tmp|\.turbo|__pycache__|\.(pytest|mypy|ruff)_cache|\.eslintcache)$/;

const INSTALLED_OUTPUT_NAME =
  /^(node_modules|\.yarn|\.pnp\..*|\.pnpm-store|\.?venv|\.tox|.*\.egg-info|vendor|\.bundle|target|\.gradle|Pods)$/;

const LOCK_FILE = /(\.lockb?|\.lockfile|[-.]lock\.(json|yaml)|^npm-shrinkwrap\.json|^go\.(work\.)?sum)$/;

const MANIFESTS = [
  /(^|\/)(package\.json|pnpm-workspace\.yaml|\.npmrc|\.yarnrc(\.yml)?|deno\.jsonc?|binding\.gyp|.*\.prisma)$/,
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|(.*requirements|constraints).*\.(txt|in))$/,
  /(^|\/)(Cargo\.toml|go\.(mod|work)|Gemfile|.*\.gemspec|composer\.json|mix\.exs|pubspec\.yaml|Podfile)$/,
  /(^|\/)(pom\.xml|.*\.gradle(\.kts)?|.*\.versions\.toml|.*\.(cs|fs)proj|Package\.(swift|resolved))$/,
  /(^|\/)(\.nvmrc|\.tool-versions|\.\w+-version|rust-toolchain(\.toml)?|\.gitmodules|patches\/.*)$/,
];

export const isCache = (name: string): boolean => CACHE_NAME.test(name);

export const isLockFile = (path: string): boolean => LOCK_FILE.test(basename(path));

/** Whether a change to this file changes what an installer does. */
export const isManifest = (path: string): boolean => isLockFile(path) || MANIFESTS.some((names) => names.test(path));

/** Whether a package manager or a cache owns this output of setup. Any other may be made from the project's sources. */
export function isInstalledOutput(worktree: string, path: string): boolean {
  const name = basename(path);
  return (
    INSTALLED_OUTPUT_NAME.test(name) ||
    isCache(name) ||
    isLockFile(name) ||
    existsSync(join(worktree, path, 'pyvenv.cfg'))
  );
}
