// Finds changes after which git stores in plain text what a filter such as git-crypt encrypted.
import { basename } from 'node:path';
import { readBlobs } from '../../../platform/git/blobs.ts';
import { withSmudgedTrees } from '../../../platform/git/filters/content.ts';
import { readFilters } from '../../../platform/git/filters/drivers.ts';
import { mayEncrypt } from '../../../platform/git/filters/import.ts';
import { listFilteredFiles, withScratchTree } from '../../../platform/git/filters/scratch-tree.ts';
import { runGit, runGitScript } from '../../../platform/git/git.ts';
import { ATTRIBUTES_PATHSPEC } from '../../../platform/git/tracked-attributes.ts';
import type { Clone } from '../../../platform/git/types.ts';
import type { InspectedDiff } from './file-change.ts';
import { type RuleFinding, splitTrimmedLines } from './file-change.ts';

/** Takes a commit and a pathspec to leave out: git reads from the index any attributes file that the work tree lacks. */
const REPLACE_INDEX = 'git read-tree "$1"; git ls-files -z -- "$2" | git update-index --force-remove -z --stdin';

export async function findRemovedFilters(clone: Clone, diff: InspectedDiff): Promise<RuleFinding[]> {
  const { base, commit, changes } = diff;
  const drivers = readFilters(clone).hostBound.filter(mayEncrypt);
  const attributesFiles = changes.map(({ path }) => path).filter((path) => basename(path) === '.gitattributes');
  const added = changes.flatMap(({ status, path }) => (status === 'added' ? path : []));
  if (drivers.length === 0 || attributesFiles.length + added.length === 0) return [];

  /** The files of `revision` that the attributes of `attributesRevision` encrypt. */
  const listEncrypted = (revision: string, attributesRevision = revision) =>
    withScratchTree(clone, attributesRevision, async (scratch) => {
      if (revision !== attributesRevision)
        await runGitScript(scratch.workTree, REPLACE_INDEX, [revision, ATTRIBUTES_PATHSPEC], scratch.options);
      const files = await listFilteredFiles(clone, scratch);
      return files.flatMap(({ path, driver }) => (drivers.includes(driver) ? path : []));
    });
  const encrypted = new Set(await listEncrypted(commit));
  const isPlain = (path: string) => !encrypted.has(path);
  const unfiltered = attributesFiles.length > 0 ? (await listEncrypted(commit, base)).filter(isPlain) : [];
  const addedPlain = new Set(added.filter(isPlain));
  const copies = addedPlain.size > 0 ? await findCopies(clone, diff, await listEncrypted(base)) : [];
  return [
    ...(await findRemovedRules(clone, diff, attributesFiles, drivers)),
    ...unfiltered.map((path) => ({ path, detail: '' })),
    ...copies.flatMap(({ source, path }) => (addedPlain.has(path) ? { path, detail: `${source} → ${path}` } : [])),
  ].map((finding) => ({ kind: 'removed_filter', ...finding }));
}

/** A rule that matches no file yet still decides how the files of later tasks are stored. */
async function findRemovedRules(clone: Clone, { base, commit }: InspectedDiff, paths: string[], drivers: string[]) {
  const texts = await readBlobs(
    clone,
    paths.flatMap((path) => [`${base}:${path}`, `${commit}:${path}`]),
  );
  const listRules = (text = '') =>
    splitTrimmedLines(text).flatMap((line) => {
      const [, pattern, driver = ''] = /^("[^"]*"|[^#\s]\S*)(?:\s.*)?\sfilter=(\S+)/.exec(line) ?? [];
      return drivers.includes(driver) ? `${pattern} filter=${driver}` : [];
    });
  return paths.flatMap((path, index) => {
    const remaining = listRules(texts[2 * index + 1]);
    return listRules(texts[2 * index]).flatMap((rule) => (remaining.includes(rule) ? [] : { path, detail: rule }));
  });
}

/**
 * The added files that git takes for a move or a copy of the plain text of one of `sources`. Only `base` is smudged, so
 * every source differs from its stored form in `commit`, which is what `--find-copies` requires of a source.
 */
async function findCopies(clone: Clone, { base, commit }: InspectedDiff, sources: string[]) {
  if (sources.length === 0) return [];
  const args = ['diff-tree', '-r', '-z', '--name-status', '--find-copies', '-l0', '--no-rename-empty'];
  const listCopies = (view: Clone, [tree]: readonly [string]) =>
    runGit(view.dir, [...args, '--diff-filter=CR', tree, commit], view);
  const listing = await withSmudgedTrees(clone, [base], listCopies, sources);
  return [...listing.matchAll(/[CR]\d+\0([^\0]+)\0([^\0]+)\0/g)]
    .map(([, source = '', path = '']) => ({ source, path }))
    .filter(({ source }) => sources.includes(source));
}
