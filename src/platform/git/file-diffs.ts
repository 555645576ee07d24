// A diff in parts, for a reader that loads one file at a time.
import { DIFF_ARGS, listFileStats } from './diff.ts';
import { runGit, tryGit } from './git.ts';
import type { Clone } from './types.ts';

const NULL_OBJECT_ID = /^0+$/;

/** The changed files, sorted by path. The blob ids identify each side's content. */
export async function listFileDiffs(clone: Clone, from: string, to: string) {
  const [stats, rawOutput] = await Promise.all([
    listFileStats(clone, from, to),
    runGit(clone.dir, [...DIFF_ARGS, '-z', '--raw', from, to], clone),
  ]);
  const entries = [...rawOutput.matchAll(/:\d+ \d+ (\w+) (\w+) \w\0([^\0]+)\0/g)];
  const blobsByPath = new Map(entries.map(([, oldBlob, newBlob, path]) => [path, { oldBlob, newBlob }]));
  return stats.map(({ path, previous_path: oldPath = path, additions, deletions }) => {
    const oldBlob = blobsByPath.get(oldPath)?.oldBlob ?? '';
    const newBlob = blobsByPath.get(path)?.newBlob ?? '';
    const status = NULL_OBJECT_ID.test(oldBlob) ? 'added' : NULL_OBJECT_ID.test(newBlob) ? 'deleted' : 'modified';
    return { path, oldPath, status, additions, deletions, oldBlob, newBlob } as const;
  });
}

/** The stored text of `path` in `commit`. Undefined if there is none, or if it is longer than `maxBytes`. */
export async function readSmallFile(clone: Clone, commit: string, path: string, maxBytes: number) {
  const { code, stdout } = await tryGit(clone.dir, ['cat-file', 'blob', `${commit}:${path}`], { ...clone, maxBytes });
  return code === 0 && Buffer.byteLength(stdout) <= maxBytes ? stdout : undefined;
}
