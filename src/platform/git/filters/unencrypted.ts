import { listChanges } from '../diff.ts';
import { runGitScript, splitNulSeparated } from '../git.ts';
import type { Clone } from '../types.ts';
import { hasFilterDrivers, readFilters } from './drivers.ts';
import { mayEncrypt } from './import.ts';
import { listFilteredFiles, withScratchTree } from './scratch-tree.ts';

/**
 * Takes paths. Prints those whose blob the smudge filter leaves as it is, although the clean filter would change it.
 * git-crypt smudges plain text to nothing if it is shorter than the header of an encrypted file, which has 22 bytes.
 */
const PRINT_UNENCRYPTED_SCRIPT = String.raw`
git checkout-index --force -- "$@"
for path; do
  blob=$(git rev-parse ":0:$path")
  if [ -s "$path" ]; then
    [ "$(git hash-object --no-filters -- "$path")" = "$blob" ] || continue
  else
    [ "$(git cat-file -s "$blob")" -lt 22 ] || continue
  fi
  git cat-file blob "$blob" >"$path"
  [ "$(git hash-object -- "$path")" = "$blob" ] || printf '%s\0' "$path"
done`;

/** Takes paths. Runs their blobs through the clean filter, and prints the new tree. */
const ENCRYPT_SCRIPT = `
for path; do
  entry=$(git --literal-pathspecs ls-files --stage -- "$path")
  blob=$(git cat-file blob ":0:$path" | git hash-object -w --stdin --path="$path")
  git update-index --cacheinfo "\${entry%% *}" "$blob" "$path"
done
git write-tree`;

/**
 * Those of `paths` that `commit` stores as plain text although its attributes encrypt them. A merge gives this result
 * when one side adds the rule and the other adds the file.
 */
export async function listUnencryptedFiles(clone: Clone, commit: string, paths: string[]): Promise<string[]> {
  const drivers = readFilters(clone)
    .commands.filter(({ driver, kind }) => mayEncrypt(driver) && (kind === 'smudge' || kind === 'process'))
    .map(({ driver }) => driver);
  if (drivers.length === 0 || paths.length === 0) return [];
  return withScratchTree(clone, commit, async (scratch) => {
    const files = await listFilteredFiles(clone, scratch, new Set(paths));
    const candidates = files.flatMap(({ path, driver }) => (drivers.includes(driver) ? path : []));
    if (candidates.length === 0) return [];
    return splitNulSeparated(
      await runGitScript(scratch.workTree, PRINT_UNENCRYPTED_SCRIPT, candidates, scratch.options),
    );
  });
}

/** Returns `tree`, with encryption applied to the files that differ from `base` and lack it. */
export async function encryptChangedFiles(clone: Clone, base: string, tree: string): Promise<string> {
  if (!hasFilterDrivers(clone)) return tree;
  const changed = (await listChanges(clone, base, tree)).map(({ path }) => path);
  const paths = await listUnencryptedFiles(clone, tree, changed);
  if (paths.length === 0) return tree;
  return (
    await withScratchTree(clone, tree, ({ workTree, options }) =>
      runGitScript(workTree, ENCRYPT_SCRIPT, paths, options),
    )
  ).trim();
}
