import { DIFF_ARGS } from './diff.ts';
import { withSmudgedTrees } from './filters/content.ts';
import { getStdoutOrThrow, runGit, splitNulSeparated, tryGit } from './git.ts';
import type { Clone } from './types.ts';

/** `rebaseChange` labels each side `<hash>^0`, which distinguishes its markers from those in docs and fixtures. */
const LABEL = '[0-9a-f]{40}\\^0';
const OUR_MARKER = `^(<{7,}|>{7,}) [0-9a-f]*${LABEL}`;
const ANY_MARKER = '^(<{7} |>{7} |={7}\r?$)';

/**
 * The files of `commit` with unresolved conflicts from `rebaseChange`. `conflicted` is the commit before the
 * resolution.
 */
export function listFilesWithConflictMarkers(
  clone: Clone,
  base: string,
  commit: string,
  conflicted?: string,
): Promise<string[]> {
  return withSmudgedTrees(clone, [base, commit, conflicted ?? base], (view, [baseTree, tree, conflictedTree]) =>
    findMarkedFiles(view, baseTree, tree, conflicted && conflictedTree),
  );
}

async function findMarkedFiles(clone: Clone, base: string, commit: string, conflicted?: string): Promise<string[]> {
  const listChangedPaths = async (to: string, ...args: string[]) =>
    splitNulSeparated(await runGit(clone.dir, [...DIFF_ARGS, '-z', '--name-only', ...args, base, to], clone));
  const listMarkerChanges = (to: string) =>
    listChangedPaths(to, '--text', '--pickaxe-regex', `-S${OUR_MARKER}`, '--diff-filter=d');

  // On a file/directory conflict, git renames the file with its side's label as a suffix.
  const markedPaths = (await listChangedPaths(commit, '--diff-filter=A')).filter((path) =>
    new RegExp(`~[0-9a-f]*${LABEL}$`).test(path),
  );
  // `-S` also matches files from which markers were removed.
  for (const path of await listMarkerChanges(commit))
    if (await countMatchingLines(clone, commit, path, OUR_MARKER)) markedPaths.push(path);
  if (conflicted) {
    for (const path of await listMarkerChanges(conflicted)) {
      // Each conflict added three lines, two of them labelled. Other lines that match `ANY_MARKER` are file content.
      const addedCount = ((await countMatchingLines(clone, conflicted, path, OUR_MARKER)) / 2) * 3;
      const preexistingCount = Math.max(
        0,
        (await countMatchingLines(clone, conflicted, path, ANY_MARKER)) - addedCount,
      );
      if ((await countMatchingLines(clone, commit, path, ANY_MARKER)) > preexistingCount) markedPaths.push(path);
    }
  }
  return [...new Set(markedPaths)].sort();
}

async function countMatchingLines(clone: Clone, commit: string, path: string, pattern: string): Promise<number> {
  const args = ['grep', '--count', '-z', '--no-color', '--extended-regexp', pattern, commit, '--', `:(literal)${path}`];
  const exited = await tryGit(clone.dir, args, clone);
  return exited.code === 1 ? 0 : Number(getStdoutOrThrow(exited).split('\0').at(-1));
}
