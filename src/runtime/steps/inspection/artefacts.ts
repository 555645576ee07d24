import { existsSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, extname, isAbsolute, join, relative, resolve } from 'node:path';
import type { Omission } from '../../../engine/inspection.ts';
import { joinPatterns } from '../../../lib/patterns.ts';
import { lstatIfExists } from '../../../platform/fs/files.ts';
import { runGit } from '../../../platform/git/git.ts';
import type { Checkout } from '../../../platform/git/worktree/git-dirs.ts';
import type { BaseTree } from './base-tree.ts';
import type { Scope } from './scope.ts';

export const MAX_FILE_BYTES = 25 * 2 ** 20;

/** Directories and files that only a package manager or a cache writes. */
const TOOL_OWNED_NAME = joinPatterns([
  /^(node_modules|bower_components|jspm_packages|site-packages|__pycache__|__pypackages__|venv)$|\.(egg-info|py[co])$/,
  /^\.(venv|tox|nox|eggs|hypothesis|ipynb_checkpoints|(pytest|mypy|ruff)_cache)$/,
  /^\.(cache|npm|pnpm-store|turbo|next|nuxt|svelte-kit|vite|(parcel|sass)-cache|eslintcache|nyc_output)$/,
  /^\.(gradle|terraform|dart_tool|stack-work|ccache|DS_Store)$/,
]);
/** Directories with ordinary names, each known by a file that its tool writes into it. */
const MARKER_FILES = [
  'pyvenv.cfg',
  'CACHEDIR.TAG',
  'CMakeCache.txt',
  'conda-meta',
  'maven-status',
  'project.assets.json',
];
const MARKER_FILES_BY_NAME = new Map([
  ['vendor', ['modules.txt', 'autoload.php', 'composer/installed.json', 'bundle/ruby']],
  ['Pods', ['Manifest.lock']],
  ['target', ['../Cargo.toml', '../pom.xml', '../build.sbt']],
]);

/** Whether `path`, a file or a directory in `root`, is a dependency directory or a cache. */
export function isToolOwned(root: string, path: string): boolean {
  const name = basename(path);
  const markers = [...MARKER_FILES, ...(MARKER_FILES_BY_NAME.get(name) ?? [])];
  return (
    TOOL_OWNED_NAME.test(name) ||
    /(^|\/)\.yarn\/(cache|unplugged)$/.test(path) ||
    markers.some((marker) => existsSync(join(root, path, marker)))
  );
}

/** Returns a function that says why a written `path` of `checkout` must not be committed, if it must not. */
export function createArtefactRule(checkout: Checkout, scope: Scope, base: BaseTree) {
  const resultByPath = new Map<string, Promise<boolean>>();
  const isUntrackedToolOutput = (path: string) => {
    const result = resultByPath.get(path) ?? detectUntrackedToolOutput(checkout.dir, path, base);
    resultByPath.set(path, result);
    return result;
  };

  return async (path: string): Promise<Omission | undefined> => {
    const segments = path.split('/');
    for (const index of segments.keys()) {
      const prefix = segments.slice(0, index + 1).join('/');
      if (!(await isUntrackedToolOutput(prefix))) continue;
      if (scope.namesDirectory(prefix, path)) break;
      return { path: prefix === path ? path : `${prefix}/`, reason: 'tool_output' };
    }
    const stats = lstatIfExists(join(checkout.dir, path));
    if (stats?.isSymbolicLink() && (await isNewExternalLink(checkout, path, base)) && !scope.namesFile(path))
      return { path, reason: 'external_link' };
    if (!stats || stats.size <= MAX_FILE_BYTES || scope.namesFile(path)) return undefined;
    return (await isExpectedLargeFile(checkout, path, stats.size, base)) ? undefined : { path, reason: 'oversized' };
  };
}

/** False if `base` tracks `path`, or the same name in a sibling directory, as with test fixtures. */
async function detectUntrackedToolOutput(root: string, path: string, base: BaseTree): Promise<boolean> {
  if (!isToolOwned(root, path)) return false;
  const segments = path.split('/');
  const isEquivalentPath = (tracked: string) => {
    const others = tracked.split('/');
    return segments.every(
      (segment, index) => segment === others[index] || (index > 0 && index === segments.length - 2),
    );
  };
  return !(await base.listFiles()).some((file) => isEquivalentPath(file.path));
}

async function isNewExternalLink({ dir, options }: Checkout, path: string, base: BaseTree): Promise<boolean> {
  const file = join(dir, path);
  const isOutside = (root: string, target: string) => /^\.\.(\/|$)/.test(relative(root, target));
  // An absolute target dangles in every other checkout.
  const leavesLexically = (target: string) => isAbsolute(target) || isOutside(dir, resolve(dirname(file), target));
  const leavesThroughLink = existsSync(file) && isOutside(realpathSync(dir), realpathSync.native(file));
  if (!leavesLexically(readlinkSync(file)) && !leavesThroughLink) return false;
  const wasLink = (await base.listFiles()).some((tracked) => tracked.path === path && tracked.isLink);
  return !wasLink || !leavesLexically(await runGit(dir, ['cat-file', 'blob', `HEAD:${path}`], options).catch(() => ''));
}

/** A large file that is stored in LFS, was moved, or is of a kind that the base tracks in that directory. */
async function isExpectedLargeFile(checkout: Checkout, path: string, size: number, base: BaseTree): Promise<boolean> {
  const attribute = await runGit(checkout.dir, ['check-attr', '-z', 'filter', '--', path], checkout.options);
  if (attribute.endsWith('\0lfs\0') && (await hasLfs(checkout))) return true;
  const isSameKind = (other: string) => dirname(other) === dirname(path) && extname(other) === extname(path);
  return (await base.listFiles()).some(
    (tracked) => tracked.size === size || (tracked.size > MAX_FILE_BYTES / 2 && isSameKind(tracked.path)),
  );
}

const hasLfs = async ({ dir, options }: Checkout): Promise<boolean> =>
  (await runGit(dir, ['config', '--default', '', 'filter.lfs.clean'], options)).trim() !== '';
