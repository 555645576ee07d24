import { mkdir, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { removePath } from '../../fs/files.ts';
import type { GitSettings } from '../environment.ts';
import { runGit, runGitScript, splitNulSeparated } from '../git.ts';
import { ATTRIBUTES_PATHSPEC } from '../tracked-attributes.ts';
import type { Clone } from '../types.ts';
import { getDisabledFilterConfig, getFilterSettings, readFilters } from './drivers.ts';

/**
 * An index of one commit, and a work tree that holds only its `.gitattributes` files. Git reads no attributes from a
 * commit in a bare repository, so this is what applies filters outside a worktree.
 */
export interface ScratchTree {
  /** Private to the caller, and the parent of `workTree`. */
  directory: string;
  workTree: string;
  options: Required<Pick<GitSettings, 'env' | 'config' | 'variables'>>;
}

const POPULATE_SCRIPT = `git read-tree "$1"; git ls-files -z -- "$2" | git checkout-index -z --stdin`;

export async function withScratchTree<T>(
  clone: Clone,
  commit: string,
  callback: (scratch: ScratchTree) => Promise<T>,
): Promise<T> {
  const directory = await mkdtemp(join(clone.dir, 'scratch-'));
  const workTree = join(directory, 'tree');
  const { config, variables } = getFilterSettings(clone);
  const options = {
    env: clone.env,
    config: { ...config, 'core.bare': 'false', 'core.sparseCheckout': 'false', 'core.splitIndex': 'false' },
    variables: { ...variables, GIT_DIR: clone.dir, GIT_WORK_TREE: workTree, GIT_INDEX_FILE: join(directory, 'index') },
  };
  try {
    await mkdir(workTree);
    await runGitScript(workTree, POPULATE_SCRIPT, [commit, ATTRIBUTES_PATHSPEC], disableFilters(clone, options));
    return await callback({ directory, workTree, options });
  } finally {
    await removePath(directory);
  }
}

export const disableFilters = (clone: Clone, options: ScratchTree['options']): ScratchTree['options'] => ({
  ...options,
  config: { ...options.config, ...getDisabledFilterConfig(clone) },
});

/** The regular files of the commit that an imported driver filters. */
export async function listFilteredFiles(clone: Clone, { workTree, options }: ScratchTree, includedPaths?: Set<string>) {
  const drivers = readFilters(clone).commands.flatMap(({ driver, kind }) => (kind === 'textconv' ? [] : driver));
  const input = splitNulSeparated(await runGit(workTree, ['ls-files', '-z', '--stage'], options))
    .filter((entry) => entry.startsWith('100'))
    .map((entry) => entry.slice(entry.indexOf('\t') + 1))
    .filter((path) => includedPaths?.has(path) ?? true)
    .map((path) => `${path}\0`)
    .join('');
  const attributes = await runGit(workTree, ['check-attr', '-z', '--stdin', 'filter'], { ...options, input });
  return [...attributes.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)]
    .map(([, path = '', driver = '']) => ({ path, driver }))
    .filter(({ driver }) => drivers.includes(driver));
}
