// A transfer commit sends files as its tree, and other commits as its parents.
import { mkdirSync, mkdtempSync, statSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { getErrorCode } from '../lib/errors.ts';
import { removePath } from '../platform/fs/files.ts';
import { runGitScript, splitNulSeparated } from '../platform/git/git.ts';
import { unlockRefs } from '../platform/git/refs.ts';
import type { Clone } from '../platform/git/types.ts';
import { maskBuffer } from '../platform/process/output.ts';

/** In each host's clone: the coordinator's latest snapshot commit. */
export const SENT_REF = 'refs/codearmy/sent';
/** GitHub's limit. */
const MAX_FILE_MB = 100;

type Content = { file: string } | { text: string | Buffer };
/** By file name. Null deletes a file of `base`. */
export type Contents = Map<string, Content | null>;

interface TransferCommitOptions {
  contents: Contents;
  /** The transfer commit to which `contents` is applied. */
  base?: string;
  parents: string[];
  /** Masked in every file. */
  secrets: string[];
  /** Updated to the new commit. Its previous commit becomes a parent. */
  ref: string;
}

// An index would hold every file of `base`. This reads only the directories that change.
const COMMIT_SCRIPT = `
base=$1 ref=$2; shift 2
last=$(git rev-parse --quiet --verify "$ref" || true)
{
  printf 'commit %s\\nmark :1\\ncommitter codearmy <codearmy@localhost> now\\n' "$ref"
  printf 'data <<.\\n%s\\n.\\n' "Between codearmy's hosts"
  [ -z "$base" ] || echo "from $base"
  for parent in $last "$@"; do [ "$parent" = "$base" ] || echo "merge $parent"; done
  cat ../changes && printf '\\nget-mark :1\\ndone\\n'
} | git fast-import --quiet --force --done --date-format=now`;

const LIST_CHANGES_SCRIPT = `
from=\${1:-$(git hash-object -t tree /dev/null)} to=$2; shift 2
exec git diff-tree -r -z "$from" "$to" -- "$@"`;

const CHECKOUT_SCRIPT = `
git update-index -z --index-info
exec git checkout-index --all`;

export function createTransferCommit(
  clone: Clone,
  { contents, base, parents, secrets, ref }: TransferCommitOptions,
): Promise<string> {
  return withScratchDirectory(clone, async (workTree, runScript) => {
    await writeFile(join(workTree, '..', 'changes'), generateImportCommands(contents, secrets));
    unlockRefs(clone, [ref]);
    return (await runScript(COMMIT_SCRIPT, [base ?? '', ref, ...new Set(parents)])).trim();
  });
}

/** Passes `consumeFiles` the temporary path of each file that differs from `since`, or null if it was deleted. */
export function readTransferCommit<T>(
  clone: Clone,
  { commit, since, pathspec }: { commit: string; since?: string; pathspec?: string },
  consumeFiles: (files: Map<string, string | null>) => Promise<T>,
): Promise<T> {
  return withScratchDirectory(clone, async (workTree, runScript) => {
    const entries = splitNulSeparated(
      await runScript(LIST_CHANGES_SCRIPT, [since ?? '', commit, ...(pathspec ? [escapePath(pathspec)] : [])]),
    );
    const files = new Map<string, string | null>();
    let index = '';
    for (let i = 0; i < entries.length; i += 2) {
      const [, mode, , id, status] = entries[i]?.split(' ') ?? [];
      const name = entries[i + 1] ?? '';
      files.set(name.replace(/(^|\/)%/g, '$1'), status === 'D' ? null : join(workTree, name));
      if (status !== 'D') index += `${mode} ${id}\t${name}\0`;
    }
    if (index) await runScript(CHECKOUT_SCRIPT, [], index);
    return consumeFiles(files);
  });
}

/** Git would apply a `.gitattributes` among the files, and reject a `.git`. */
const escapePath = (name: string): string => name.replace(/(^|\/)(?=[.%])/g, '$1%');

/** A directory may have replaced a file of the same name. */
export const sortRemovalsFirst = <T>(files: Map<string, T | null>): [string, T | null][] =>
  [...files].sort(([, a], [, b]) => Number(a !== null) - Number(b !== null));

/** Yields the `git fast-import` commands for `contents`. */
async function* generateImportCommands(contents: Contents, secrets: string[]): AsyncGenerator<string | Buffer> {
  const quotePath = (name: string) => `"${escapePath(name).replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  for (const [name, content] of sortRemovalsFirst(contents)) {
    const file = content && (await readContent(content));
    if (file) maskBuffer(file.bytes, secrets);
    yield file ? `M ${file.mode} inline ${quotePath(name)}\ndata ${file.bytes.length}\n` : `D ${quotePath(name)}\n`;
    if (file) yield file.bytes;
  }
}

async function readContent(content: Content): Promise<{ mode: string; bytes: Buffer } | undefined> {
  if ('text' in content) return { mode: '644', bytes: Buffer.from(content.text) };
  try {
    const { size, mode } = statSync(content.file);
    if (size > MAX_FILE_MB * 2 ** 20)
      throw new Error(`${content.file} is over ${MAX_FILE_MB} MB, the limit for a file sent between hosts.`);
    return { mode: mode & 0o100 ? '755' : '644', bytes: await readFile(content.file) };
  } catch (error) {
    // A running step has removed it since it was listed.
    if (getErrorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

type RunScript = (script: string, args: string[], input?: string) => Promise<string>;

async function withScratchDirectory<T>(
  { dir, env }: Clone,
  work: (workTree: string, runScript: RunScript) => Promise<T>,
): Promise<T> {
  const scratch = mkdtempSync(join(dir, 'transfer-'));
  const workTree = join(scratch, 'files');
  mkdirSync(workTree);
  const variables = {
    GIT_DIR: dir,
    GIT_WORK_TREE: workTree,
    GIT_INDEX_FILE: join(scratch, 'index'),
    GIT_ATTR_NOSYSTEM: '1',
    GIT_LITERAL_PATHSPECS: '1',
  };
  const config = { 'core.bare': 'false', 'core.autocrlf': 'false', 'core.attributesFile': '/dev/null' };
  try {
    return await work(workTree, (script, args, input) =>
      runGitScript(workTree, script, args, { env, variables, config, input }),
    );
  } finally {
    // Not awaited: anything that remains is deleted with the clone.
    removePath(scratch).catch(() => {});
  }
}
