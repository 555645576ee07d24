// Distinguishes files that an agent wrote to ignored paths from the output of the tools that it ran.

import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { joinPatterns } from '../../../lib/patterns.ts';
import { isWithin, listDirectory, lstatIfExists } from '../../../platform/fs/files.ts';
import { splitNulSeparated, tryGit } from '../../../platform/git/git.ts';
import type { Clone } from '../../../platform/git/types.ts';
import { getCheckout } from '../../../platform/git/worktree/git-dirs.ts';
import { getAgentStartTime, readWorktreeMetadata } from '../../../platform/git/worktree/metadata.ts';
import { isInstalledOutput, isLockFile, isManifest } from '../../../platform/git/worktree/tool-files.ts';
import { wasWrittenSince } from '../../../platform/git/worktree/untracked-files.ts';
import { isToolOwned } from './artefacts.ts';
import type { Scope } from './scope.ts';

const OUTPUT_DIRECTORY = /^(\..*|dist([._-].*)?|coverage|htmlcov|obj|_build|_site|(test|playwright)-re(sults|port))$/;
/** These are also names of source directories, so they count as output only where a build has its root. */
const ROOT_OUTPUT_DIRECTORY = /^(build([._-].*)?|out(put)?|target|bin|te?mp|logs?|public|reports?|cache)$/;
const BUILD_FILE = /^(Makefile|CMakeLists\.txt|meson\.build|tsconfig\.json)$/;
const GENERATED_FILE = joinPatterns([
  /\.(log|map|tsbuildinfo|te?mp|bak|sw[op]|orig|out|pid|lcov|prof|db|sqlite3?|gc(da|no)|d\.[cm]?ts|min\.\w+)$/,
  /\.([oad]|so|dylib|dll|exe|test|class|jar|whl|tgz)$/,
  /(^|\/)(\.(env|coverage)[^/]*|_version\.py|(junit|coverage)[^/]*)$|generated|[._](gen|pb2?)[._]/,
]);
const SOURCE_FILE = /\.([cm]?[jt]sx?|vue|svelte|py|go|rs|java|kt|cs|rb|php|swift|[ch](pp)?|cc|exs?|sh|sql|s?css)$/;
const COMPILED_FROM = /\.([cm]?tsx?|jsx|coffee|s[ac]ss|less|pyx|proto|[yl]|in|md)$/;

export interface IgnoredFile {
  path: string;
  /** The entry that git reported: the file, or an ignored directory above it. */
  root: string;
  isInScope: boolean;
}

/** The files at or under `roots` that the agent wrote by hand: any in `scope`, and only source files outside it. */
export function findIgnoredWork(worktree: string, roots: string[], scope: Scope): IgnoredFile[] {
  const since = getAgentStartTime(worktree) ?? Infinity;
  const { copies, setup } = readWorktreeMetadata(worktree);
  const visitPath = (path: string, root: string): IgnoredFile[] => {
    const stats = Object.hasOwn(copies, path) ? undefined : lstatIfExists(join(worktree, path));
    if (stats?.isDirectory()) {
      const isOutput = Object.hasOwn(setup?.output ?? {}, `${path}/`) || isOutputDirectory(worktree, path);
      if (isOutput && !scope.namesDirectory(path)) return [];
      return readdirSync(join(worktree, path)).flatMap((name) => visitPath(`${path}/${name}`, root));
    }
    if (!stats?.isFile() || !wasWrittenSince(stats, since)) return [];
    const isInScope = scope.covers(path);
    const isBinaryProgram = !basename(path).includes('.') && (stats.mode & 0o100) !== 0 && stats.size > 10_000;
    const isGenerated =
      GENERATED_FILE.test(path) ||
      isLockFile(path) ||
      isBinaryProgram ||
      isToolOwned(worktree, path) ||
      (!scope.namesDirectory(root, path) && hasSourceFile(worktree, path, root));
    const isWork = scope.namesFile(path) || (!isGenerated && (isInScope || SOURCE_FILE.test(path)));
    return isWork ? [{ path, root, isInScope }] : [];
  };
  return roots.flatMap((root) => visitPath(root.replace(/\/$/, ''), root));
}

/** Those of `paths` under `roots` that git still ignores in `worktree`, although they are in its index. */
export async function findStillIgnored(clone: Clone, worktree: string, paths: string[], roots: string[]) {
  const candidates = paths.filter((path) => roots.some((root) => isWithin(path, root)));
  if (candidates.length === 0 || !existsSync(worktree)) return candidates;
  const input = candidates.map((path) => `./${path}\0`).join('');
  const options = { ...getCheckout(clone, worktree).options, input };
  const { stdout } = await tryGit(worktree, ['check-ignore', '--no-index', '-z', '--stdin'], options);
  return splitNulSeparated(stdout).map((path) => path.slice('./'.length));
}

function isOutputDirectory(worktree: string, path: string): boolean {
  const [name, parent] = [basename(path), dirname(path)];
  if (OUTPUT_DIRECTORY.test(name) || isToolOwned(worktree, path)) return true;
  if (!ROOT_OUTPUT_DIRECTORY.test(name) && !isInstalledOutput(worktree, path)) return false;
  return (
    parent === '.' || listDirectory(join(worktree, parent)).some((file) => isManifest(file) || BUILD_FILE.test(file))
  );
}

/** Whether `path` is compiled from a file beside it, or from its counterpart in the `src` directory beside `root`. */
function hasSourceFile(worktree: string, path: string, root: string): boolean {
  const listSameStemFiles = (file: string) => {
    const [directory, stem] = [join(worktree, dirname(file)), basename(file).replace(/\..*/, '.')];
    return lstatIfExists(directory)?.isDirectory()
      ? listDirectory(directory).filter((name) => name.startsWith(stem))
      : [];
  };
  return (
    listSameStemFiles(path).some((name) => name !== basename(path) && COMPILED_FROM.test(name)) ||
    (root.endsWith('/') && listSameStemFiles(join(dirname(root), 'src', path.slice(root.length))).length > 0)
  );
}
