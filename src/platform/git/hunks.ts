import { DIFF_ARGS } from './diff.ts';
import { withSmudgedTrees } from './filters/content.ts';
import { runGit } from './git.ts';
import { readLfsObject } from './lfs.ts';
import type { Clone } from './types.ts';

const MAX_LFS_BYTES = 25 * 2 ** 20;

/** Each changed file's hunks, with binary files read as text. */
async function listHunks(clone: Clone, from: string, to: string, contextLineCount: number, paths: string[] = []) {
  const args = ['--literal-pathspecs', ...DIFF_ARGS, '--patch', '--text', `-U${contextLineCount}`];
  const patch = await withSmudgedTrees(clone, [from, to], (view, trees) =>
    runGit(view.dir, [...args, ...trees, '--', ...paths], view),
  );
  const files = patch.split(/(?:^|\n)diff --git /);
  return files.flatMap((file) => file.split(/\n@@ [^\n]*/).slice(1));
}

/** Each block of consecutive lines that `to` adds. */
export async function listAddedText(clone: Clone, from: string, to: string): Promise<string[]> {
  const listAddedLines = (hunk: string) =>
    hunk.split('\n').flatMap((line) => (line.startsWith('+') ? line.slice(1) : []));
  const addedTexts: string[] = [];
  for (const hunk of await listHunks(clone, from, to, 0))
    addedTexts.push([...listAddedLines(hunk), ...(await listAddedLfsLines(clone, hunk))].join('\n'));
  return addedTexts;
}

/** If `hunk` changes an LFS pointer, the lines of the new object that the old one lacks. */
async function listAddedLfsLines(clone: Clone, hunk: string): Promise<string[]> {
  const readLines = async (pattern: RegExp) => {
    const id = pattern.exec(hunk)?.[1];
    return (id && (await readLfsObject(clone, id, MAX_LFS_BYTES))?.split('\n')) || [];
  };
  const oldLines = new Set(await readLines(/^-oid sha256:([0-9a-f]{64})$/m));
  return (await readLines(/^\+oid sha256:([0-9a-f]{64})$/m)).filter((line) => !oldLines.has(line));
}

/** The number of hunks in the diff of `path`, with three lines of context. */
export const countHunks = async (clone: Clone, from: string, to: string, path: string): Promise<number> =>
  (await listHunks(clone, from, to, 3, [path])).length;
