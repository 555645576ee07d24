import { delimiter } from 'node:path';
import type { Env } from '../../../platform/process/spawn.ts';
import { findWorktreePath, type Redirect } from './checkout.ts';

/** Variables that list the directories from which code is loaded. */
const SEARCH_PATH = /^((PYTHON|MYPY|NODE_|CLASS|GO|C|JULIA_LOAD_|(DY)?LD_LIBRARY_)PATH|(RUBY|PERL5)LIB|R_LIBS)$/;

/**
 * Replaces paths into a checkout with the worktree's. Untracked paths are replaced only in search paths, where they are
 * likely to be build output; elsewhere they are likely to be data. `PATH` keeps the original as a fallback for tools.
 */
export function redirectVariables(env: Env, redirects: Redirect[]): Env {
  const redirectEntry = (name: string, entry: string): string[] => {
    const target = findWorktreePath(redirects, entry);
    if (!target) return [entry];
    if (target.isTracked || SEARCH_PATH.test(name)) return [target.path];
    return name === 'PATH' ? [target.path, entry] : [entry];
  };
  const redirectValue = (name: string, value: string) =>
    value
      .split(delimiter)
      .flatMap((entry) => redirectEntry(name, entry))
      .join(delimiter);
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, redirectValue(name, value)]));
}

export const prependSearchPath = (directory: string, searchPath: string | undefined): string =>
  searchPath ? `${directory}${delimiter}${searchPath}` : directory;
