// A conflict holds all of `theirs`: a whole file if `ours` deleted it, and the unchanged lines around an edit. For a
// stacked task, that includes what its dependency had to remove, and keeping both sides would restore it.
import { type Conflict, replaceFiles } from './conflicted-files.ts';
import { listChanges, listFileStats, readDiffText } from './diff.ts';
import { writeCleanedBlob } from './filters/content.ts';
import { graftTree } from './rebase.ts';
import { readFileAt } from './source.ts';
import type { Clone } from './types.ts';

/**
 * Returns a child of `onto` with the tree of `conflict.commit`, less the files and lines that `theirs` only inherits
 * from `base` and that `onto` lacks. `patch` is the change from `base` to `theirs` in the conflicted files.
 */
export async function omitRemovedContent(clone: Clone, conflict: Conflict, base: string, onto: string) {
  const { theirs, commit, paths } = conflict;
  const listPaths = async (from: string, to: string, status: 'added' | 'deleted') =>
    new Set((await listChanges(clone, from, to)).flatMap((change) => (change.status === status ? change.path : [])));
  const [deletedPaths, addedPaths] = [await listPaths(base, onto, 'deleted'), await listPaths(onto, commit, 'added')];
  const edits = (await listFileStats(clone, base, theirs))
    .map(({ path, previous_path: source = path, binary }) => ({ path, source, binary }))
    .filter(({ path, source }) => paths.includes(path) || deletedPaths.has(source));
  const pathspecs = edits.flatMap(({ path, source }) => [`:(literal)${path}`, `:(literal)${source}`]);
  const patch = await readDiffText(clone, base, theirs, undefined, pathspecs);
  const addedLines = new Set(patch.split('\n').flatMap((line) => (line.startsWith('+') ? line.slice(1) : [])));

  const blobByPath = new Map<string, string>();
  for (const path of paths) {
    // Git appends the side's label to a file that is in the way of a directory.
    const edit = edits.find((candidate) => candidate.path === path.replace(`~${theirs}^0`, ''));
    if (edit && deletedPaths.has(edit.source) && addedPaths.has(path)) blobByPath.set(path, '');
    else if (!edit?.binary) {
      const text = (await readFileAt(clone, commit, path)) ?? '';
      const ownText = omitRemovedLines(text, conflict, addedLines);
      // Another encoding than UTF-8 would not survive being written back.
      if (ownText !== text && !text.includes('\uFFFD'))
        blobByPath.set(path, await writeCleanedBlob(clone, commit, path, ownText));
    }
  }
  return {
    patch,
    commit: await graftTree(clone, await replaceFiles(clone, commit, blobByPath), [onto], 'Work so far'),
  };
}

/** On the `theirs` side of each conflict in `text`, keeps only `addedLines` and the lines that `ours` has too. */
function omitRemovedLines(text: string, { ours, theirs }: Conflict, addedLines: Set<string>): string {
  const conflictPattern = new RegExp(String.raw`(^<{7} ${ours}\^0[^\n]*\n)(.*?)(?=^>{7} ${theirs}\^0)`, 'gms');
  return text.replace(conflictPattern, (original, marker: string, body: string) => {
    const [ourText = '', separator, theirText = '', ambiguousSeparator] = body.split(/^(={7}\r?\n)/m);
    if (!separator || ambiguousSeparator) return original;
    const ourLines = new Set(ourText.split('\n').slice(0, -1));
    const keptLines = theirText
      .split('\n')
      .slice(0, -1)
      .filter((line) => addedLines.has(line) || ourLines.has(line));
    return [marker, ourText, separator, ...keptLines.map((line) => `${line}\n`)].join('');
  });
}
