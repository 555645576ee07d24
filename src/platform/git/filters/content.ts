import { mkdir, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { removePath } from '../../fs/files.ts';
import { runGit, splitNulSeparated } from '../git.ts';
import type { Clone } from '../types.ts';
import { getFilterPaths, hasFilterDrivers } from './drivers.ts';
import { disableFilters, listFilteredFiles, withScratchTree } from './scratch-tree.ts';

/**
 * Calls `read` with a tree for each of `revisions`, in which the filtered files that differ among them, and those in
 * `extraPaths`, have their smudged content, such as plain text. Those objects exist only in `view`, during the call.
 */
export async function withSmudgedTrees<T, const Revisions extends readonly [string, ...string[]]>(
  clone: Clone,
  revisions: Revisions,
  read: (view: Clone, trees: Revisions) => Promise<T>,
  extraPaths: string[] = [],
): Promise<T> {
  if (!hasFilterDrivers(clone)) return read(clone, revisions);
  const [first, ...others] = revisions;
  const listings = others.map((other) =>
    runGit(clone.dir, ['diff-tree', '-r', '-z', '--name-only', first, other], clone),
  );
  const changedPaths = new Set([...extraPaths, ...(await Promise.all(listings)).flatMap(splitNulSeparated)]);
  const objects = await mkdtemp(join(getFilterPaths(clone).directory, 'objects-'));
  const variables = {
    GIT_OBJECT_DIRECTORY: objects,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(clone.dir, 'objects')),
  };
  try {
    await mkdir(join(objects, 'pack'));
    const trees: string[] = [];
    for (const revision of revisions) trees.push(await writeSmudgedTree(clone, revision, changedPaths, variables));
    const view = { ...clone, variables };
    return await read(view, trees as unknown as Revisions);
  } finally {
    await removePath(objects);
  }
}

function writeSmudgedTree(clone: Clone, revision: string, paths: Set<string>, variables: Record<string, string>) {
  return withScratchTree(clone, revision, async (scratch) => {
    const { workTree, options } = scratch;
    const input = (await listFilteredFiles(clone, scratch, paths)).map(({ path }) => `${path}\0`).join('');
    if (!input) return revision;
    await runGit(workTree, ['checkout-index', '--force', '-z', '--stdin'], { ...options, input });
    const unfiltered = disableFilters(clone, { ...options, variables: { ...options.variables, ...variables } });
    await runGit(workTree, ['update-index', '-z', '--stdin'], { ...unfiltered, input });
    return (await runGit(workTree, ['write-tree'], unfiltered)).trim();
  });
}

/** The smudged text of `path` in `commit`. Undefined unless it is a regular file that an imported driver filters. */
export async function readFilteredFile(clone: Clone, commit: string, path: string): Promise<string | undefined> {
  if (!hasFilterDrivers(clone)) return undefined;
  return withScratchTree(clone, commit, async (scratch) => {
    if ((await listFilteredFiles(clone, scratch, new Set([path]))).length === 0) return undefined;
    return runGit(scratch.workTree, ['cat-file', '--filters', `${commit}:${path}`], scratch.options);
  });
}

/** Stores `input` as the attributes of `commit` would have it stored at `path`, and returns the blob's id. */
export async function writeCleanedBlob(clone: Clone, commit: string, path: string, input: string): Promise<string> {
  const args = ['hash-object', '-w', '--stdin'];
  const blob = hasFilterDrivers(clone)
    ? withScratchTree(clone, commit, ({ workTree, options }) =>
        runGit(workTree, [...args, `--path=${path}`], { ...options, input }),
      )
    : runGit(clone.dir, args, { ...clone, input });
  return (await blob).trim();
}
