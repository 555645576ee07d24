import type { Change } from '../../engine/step-report.ts';
import { buildGitEnv } from './environment.ts';
import { withSmudgedTrees } from './filters/content.ts';
import { getStdoutOrThrow, requestGit, runGit, SENTINEL, tryGit } from './git.ts';
import type { Clone } from './types.ts';

// Plumbing commands only: `git diff` would apply the user's settings for prefixes, colours and external tools.
export const DIFF_ARGS = ['diff-tree', '-r', '--ignore-submodules=none'];
const PATCH_ARGS = [...DIFF_ARGS, '--find-renames', '--patch'];

async function resolveTrees(clone: Clone, commits: string[]): Promise<string[]> {
  const input = [...commits.map((commit) => `${commit}^{tree}`), SENTINEL].join('\0');
  const args = ['cat-file', '--batch-check=%(objectname)', '-z'];
  const output = await requestGit(clone.dir, args, {
    ...clone,
    input: `${input}\0`,
    terminator: `\n${SENTINEL} missing\n`,
  });
  if (!/^[0-9a-f\n]+$/.test(output)) throw new Error(`git failed: ${clone.dir} lacks ${commits.join(' or ')}`);
  return output.split('\n');
}

export const resolveTree = async (clone: Clone, commit: string): Promise<string> =>
  (await resolveTrees(clone, [commit]))[0] as string;

/** A rename counts as a deletion and an addition. `paths`, here and below, are pathspecs that limit the diff. */
export async function listChanges(clone: Clone, from: string, to: string, paths: string[] = []): Promise<Change[]> {
  const trees = `${(await resolveTrees(clone, [from, to])).join(' ')}\n`;
  const args = [...DIFF_ARGS, '-z', '--name-status', '--stdin', '--', ...paths];
  const terminator = `${SENTINEL}\n`;
  const output = await requestGit(clone.dir, args, { ...clone, input: trees + terminator, terminator });
  // Git skips a request whose trees it cannot read, and echoes any other.
  if (!output.startsWith(trees)) throw new Error(`git failed: cannot compare ${from} with ${to} in ${clone.dir}`);
  return parseChanges(output.slice(trees.length));
}

export interface FileStat {
  path: string;
  /** Set for a renamed file. */
  previous_path?: string;
  additions: number;
  deletions: number;
  binary: boolean;
}

/** Counts the changed lines of each file, in the patch that `readDiffText` returns. */
export async function listFileStats(clone: Clone, from: string, to: string, paths: string[] = []): Promise<FileStat[]> {
  const output = await withSmudgedTrees(clone, [from, to], (view, trees) =>
    runGit(view.dir, [...DIFF_ARGS, '--find-renames', '-z', '--numstat', ...trees, '--', ...paths], view),
  );
  const entries = output.matchAll(/(\d+|-)\t(\d+|-)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g);
  return [...entries].map(([, additions, deletions, previousPath, path = '']) => ({
    path,
    previous_path: previousPath,
    additions: Number(additions) || 0,
    deletions: Number(deletions) || 0,
    binary: additions === '-',
  }));
}

/** Reads the output of `diff-tree -z --name-status`. */
export function parseChanges(output: string): Change[] {
  return [...output.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, letter, path = '']) => ({
    status: letter === 'A' ? 'added' : letter === 'D' ? 'deleted' : 'modified',
    path,
  }));
}

interface PatchOptions {
  paths: string[];
  contextLineCount?: number;
  maxBytes?: number;
}

/** The patch with encrypted files in plain text. One that is longer than `maxBytes` is truncated after a whole line. */
export async function readPatch(clone: Clone, from: string, to: string, options: PatchOptions) {
  const { paths, contextLineCount = 3, maxBytes } = options;
  const args = [...PATCH_ARGS, `--unified=${contextLineCount}`];
  const exited = await withSmudgedTrees(clone, [from, to], (view, trees) =>
    tryGit(view.dir, [...args, ...trees, '--', ...paths], { ...view, maxBytes }),
  );
  const bytes = Buffer.from(exited.stdout);
  if (maxBytes === undefined || bytes.length <= maxBytes)
    return { patch: getStdoutOrThrow(exited), isTruncated: false };
  return { patch: bytes.toString('utf8', 0, bytes.lastIndexOf('\n', maxBytes - 1) + 1), isTruncated: true };
}

/** The patch for review. If it is truncated at `maxBytes`, its last line says so. */
export async function readDiffText(
  clone: Clone,
  from: string,
  to: string,
  maxBytes?: number,
  paths: string[] = [],
): Promise<string> {
  const { patch, isTruncated } = await readPatch(clone, from, to, { paths, maxBytes });
  return maxBytes !== undefined && isTruncated ? patch + formatDiffCutNotice(maxBytes) : patch;
}

export const formatDiffCutNotice = (maxBytes: number): string =>
  `[The diff is cut here: it is longer than ${maxBytes} bytes.]\n`;

/** The patch for `git apply`: it includes binary files, and is returned as bytes because files need not be UTF-8. */
export async function readBinaryPatch(
  clone: Clone,
  from: string,
  to: string,
  paths: string[] = [],
): Promise<Uint8Array> {
  const { execa } = await import('execa');
  const { stdout } = await execa('git', [...PATCH_ARGS, '--binary', from, to, '--', ...paths], {
    cwd: clone.dir,
    env: buildGitEnv(clone),
    extendEnv: false,
    ...({ encoding: 'buffer', maxBuffer: Infinity, stripFinalNewline: false } as const),
  });
  return stdout;
}
