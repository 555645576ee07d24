import { existsSync, realpathSync } from 'node:fs';
import { basename, isAbsolute, join, relative } from 'node:path';
import { isWithin } from '../../../platform/fs/files.ts';
import { splitNulSeparated, tryGit } from '../../../platform/git/git.ts';
import type { Env } from '../../../platform/process/spawn.ts';

/** The user's checkout of one of the run's repositories. */
export interface UserCheckout {
  /** Its real path. */
  directory: string;
  /** Relative paths, ignored or not. A directory without tracked files is one entry. */
  untracked: string[];
  /** Those of `untracked` that hold tools or dependencies, and none of the project's own code. */
  environments: string[];
  hasPython: boolean;
}

/** A checkout, and the worktree that replaces it. */
export interface Redirect {
  checkout: UserCheckout;
  worktree: string;
}

const ENVIRONMENT_MARKERS = ['pyvenv.cfg', 'conda-meta'];

/** Returns `undefined` if `source` is not a checkout on this host. */
export async function inspectCheckout(source: string, env: Env): Promise<UserCheckout | undefined> {
  if (!existsSync(join(source, '.git'))) return undefined;
  const directory = realpathSync.native(source);
  const listFiles = async (...args: string[]) =>
    splitNulSeparated((await tryGit(directory, ['ls-files', '-z', ...args], { env })).stdout);
  const [others, pythonFiles] = await Promise.all([listFiles('--others', '--directory'), listFiles('--', '*.py')]);
  const untracked = others.map((path) => path.replace(/\/$/, ''));
  const isEnvironment = (path: string) =>
    /^(\..*|node_modules|vendor|.*\.egg-info)$/.test(basename(path)) ||
    ENVIRONMENT_MARKERS.some((marker) => existsSync(join(directory, path, marker)));
  return { directory, untracked, environments: untracked.filter(isEnvironment), hasPython: pythonFiles.length > 0 };
}

/** `path` relative to the checkout, or `undefined` if it is outside. Follows symbolic links where `path` exists. */
export function findCheckoutPath({ directory }: UserCheckout, path: string): string | undefined {
  if (!isAbsolute(path)) return undefined;
  const realPath = existsSync(path) ? realpathSync.native(path) : path;
  return isWithin(realPath, directory) ? relative(directory, realPath) : undefined;
}

/** The worktree's counterpart of a path to the project's own code in a checkout. Any other path has none. */
export function findWorktreePath(redirects: Redirect[], path: string) {
  // A checkout can be nested in another, so the innermost comes first.
  for (const { checkout, worktree } of redirects.toSorted((a, b) => getDepth(b) - getDepth(a))) {
    const inner = findCheckoutPath(checkout, path);
    if (inner === undefined) continue;
    const isUnder = (roots: string[]) => roots.some((root) => isWithin(inner, root));
    if (isUnder(checkout.environments)) return undefined;
    return { path: join(worktree, inner), isTracked: !isUnder(checkout.untracked) };
  }
  return undefined;
}

const getDepth = ({ checkout }: Redirect): number => checkout.directory.length;
