import { basename, join } from 'node:path';
import { isWithin, listDirectory, lstatIfExists } from '../../../platform/fs/files.ts';
import { isCache } from '../../../platform/git/worktree/tool-files.ts';
import type { Substitution } from '../../../platform/sandbox/request.ts';
import { findCheckoutPath, type Redirect } from './checkout.ts';

/** Untracked directories that hold code built from the checkout's sources. */
const BUILD_OUTPUT = /^(dist|build|out|lib|bin|target|esm|cjs)$/;
/** bubblewrap takes 9,000 arguments, and each mount slows its start. Entries past these limits are absent. */
const MAX_LINKS = 500;
const MAX_TOP_LEVEL_MOUNTS = 100;

/**
 * Describes how the sandbox shows a checkout: the project's code is the worktree's, and the rest stays. `usedPaths` are
 * absolute paths that the command needs; those that are untracked stay at any depth, as do `writablePaths`.
 */
export function createSubstitution(
  { checkout, worktree }: Redirect,
  usedPaths: string[],
  writablePaths: string[],
): Substitution {
  const { directory, untracked, environments } = checkout;
  const selectInner = (paths: string[]) => paths.flatMap((path) => findCheckoutPath(checkout, path) || []);
  const used = selectInner(usedPaths);
  const isDirectory = (path: string) => lstatIfExists(join(directory, path))?.isDirectory() === true;
  const sortDirectoriesFirst = (paths: string[]) => [
    ...paths.filter(isDirectory),
    ...paths.filter((path) => !isDirectory(path)),
  ];

  const topLevel = untracked.filter((path) => !path.includes('/') && !BUILD_OUTPUT.test(path));
  const preserved = new Set([
    '.git',
    ...selectInner(writablePaths),
    ...sortDirectoriesFirst(topLevel).slice(0, MAX_TOP_LEVEL_MOUNTS),
    ...environments.filter(
      (path) => isDirectory(path) && basename(path) !== 'node_modules' && !isCache(basename(path)),
    ),
    ...untracked.filter((root) => used.some((path) => isWithin(path, root))),
  ]);

  const listReplaced = (parent: string): string[] => {
    const names = new Set([...listDirectory(join(directory, parent)), ...listDirectory(join(worktree, parent))]);
    return [...names].flatMap((name) => {
      const path = join(parent, name);
      if (preserved.has(path)) return [];
      return [...preserved].some((inner) => isWithin(inner, path)) ? listReplaced(path) : [path];
    });
  };
  const replaced = sortDirectoriesFirst(listReplaced('')).slice(0, MAX_LINKS);
  return { directory, source: worktree, replaced, preserved: [...preserved] };
}
