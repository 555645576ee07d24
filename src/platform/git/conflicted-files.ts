// Reads the versions of conflicted files, and writes their resolution, without a worktree.
import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { removePath } from '../fs/files.ts';
import { readBlobs } from './blobs.ts';
import { withScratchTree } from './filters/scratch-tree.ts';
import { getStdoutOrThrow, runGit, runGitScript, tryGit } from './git.ts';
import { getMergeSettings } from './rebase.ts';
import { findMergeBase } from './refs.ts';
import type { Clone } from './types.ts';

/** `commit` is `theirs` rebased onto `ours`, with conflicts left in `paths`. */
export interface Conflict {
  ours: string;
  theirs: string;
  commit: string;
  paths: string[];
}

/** The three inputs of a merge. */
export interface Versions<T = string> {
  base: T;
  ours: T;
  theirs: T;
}

/** The text of each of `paths`. Undefined for a file that one side has deleted or renamed. */
export async function readVersions(clone: Clone, { ours, theirs, paths }: Conflict): Promise<(Versions | undefined)[]> {
  const base = await findMergeBase(clone, ours, theirs);
  if (!base) return [];
  const blobs = await readBlobs(
    clone,
    paths.flatMap((path) => [base, ours, theirs].map((commit) => `${commit}:${path}`)),
  );
  return paths.map((_, index) => {
    const [base = '', ours, theirs] = blobs.slice(3 * index, 3 * index + 3);
    return ours === undefined || theirs === undefined ? undefined : { base, ours, theirs };
  });
}

/** Merges `versions` line by line. With the style `zdiff3`, each conflict also has the base's lines. */
export async function mergeText(clone: Clone, versions: Versions, style: 'merge' | 'zdiff3'): Promise<string> {
  const directory = await mkdtemp(join(clone.dir, 'scratch-'));
  try {
    for (const [name, text] of Object.entries(versions)) await writeFile(join(directory, name), text);
    const args = ['merge-file', '-p', ...(style === 'zdiff3' ? ['--zdiff3'] : []), 'ours', 'base', 'theirs'];
    const exited = await tryGit(directory, args, { env: clone.env, config: { 'merge.conflictStyle': 'merge' } });
    // An exit code from 1 to 127 is the number of conflicts.
    return exited.code <= 127 ? exited.stdout : getStdoutOrThrow(exited);
  } finally {
    await removePath(directory);
  }
}

export async function writeBlob(clone: Clone, text: string): Promise<string> {
  return (await runGit(clone.dir, ['hash-object', '-w', '--stdin'], { ...clone, input: text })).trim();
}

/** Takes a parent commit, then a path and a blob for each file. A file keeps its mode. */
const REPLACE_SCRIPT = `
parent=$1; shift
while [ $# -gt 0 ]; do
  entry=$(git --literal-pathspecs ls-files --stage -- "$1")
  if [ -z "$2" ]; then git update-index --force-remove -- "$1"
  else git update-index --cacheinfo "\${entry%% *}" "$2" "$1"
  fi
  shift 2
done
git commit-tree -p "$parent" -m 'Resolve the conflict' "$(git write-tree)"`;

/** A child of `commit` in which each path of `blobByPath` has that blob, or for '' is deleted. Deterministic. */
export function replaceFiles(clone: Clone, commit: string, blobByPath: Map<string, string>): Promise<string> {
  return withScratchTree(clone, commit, async ({ workTree, options }) => {
    const settings = { ...getMergeSettings(clone, 0), ...options };
    return (await runGitScript(workTree, REPLACE_SCRIPT, [commit, ...[...blobByPath].flat()], settings)).trim();
  });
}
