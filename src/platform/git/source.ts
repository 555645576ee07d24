import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { RepoSpec } from '../../engine/spec.ts';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { shortenRef } from '../../lib/text.ts';
import type { Env } from '../process/spawn.ts';
import { DEFAULT_AUTHOR } from './environment.ts';
import { readFilteredFile } from './filters/content.ts';
import { formatErrorOutput, requestGit, runGit, SENTINEL, splitNulSeparated, stripCredentials, tryGit } from './git.ts';
import { listRefs } from './remote.ts';
import type { Clone } from './types.ts';

type Base = Pick<RepoSpec, 'baseRef' | 'baseCommit'>;
export type Source = Base & Pick<RepoSpec, 'source' | 'isUrl' | 'name' | 'author'> & { dirty: boolean };

/** Resolves the repository at `location` and the commit that `base` names. Read-only. */
export async function inspectSource(location: string, base: string | undefined, env: Env): Promise<Source> {
  // As in git, a colon before any slash makes a URL.
  const isUrl = /^[^/]+:/.test(location) && !existsSync(location);
  const { source, isBare } = isUrl
    ? { source: location, isBare: true }
    : await findRepositoryRoot(resolve(location), env);
  const [start, author, dirty] = await Promise.all([
    (isUrl ? resolveRemoteBase : resolveLocalBase)(source, base, env),
    readAuthor(isUrl ? '/' : source, env),
    !isBare && isDirty(source, env),
  ]);
  const name = /[^/:]+$/.exec(source.replace(/\/*(\.git)?\/*$/, ''))?.[0] ?? 'repo';
  return { source, isUrl, name, ...start, author, dirty };
}

/** Returns an error message if one of `newBranches` cannot be created in `source`. `optionName` is what names them. */
export async function validateNewBranches(
  source: string,
  newBranches: string | string[],
  env: Env,
  optionName = '--id',
): Promise<string | undefined> {
  const branches = [...(await listRefsOrThrow(source, ['refs/heads/*'], env)).keys()].map(shortenRef);
  const location = stripCredentials(source);
  for (const branch of [newBranches].flat()) {
    if (branches.includes(branch))
      return `The branch ${branch} already exists in ${location}. Choose another ${optionName}, or delete the branch.`;
    const conflictingBranch = branches.find(
      (other) => branch.startsWith(`${other}/`) || other.startsWith(`${branch}/`),
    );
    if (conflictingBranch)
      return `The branch ${conflictingBranch} in ${location} conflicts with the branch name ${branch}. Rename it: git branch -m`;
  }
  return undefined;
}

/** Undefined if `commit` has no file at `path`. */
export async function readFileAt(clone: Clone, commit: string, path: string): Promise<string | undefined> {
  const smudged = await readFilteredFile(clone, commit, path);
  if (smudged !== undefined) return smudged;
  const args = ['cat-file', '--batch=%(objecttype)', '--follow-symlinks'];
  const input = `${commit}:${path}\n${SENTINEL}\n`;
  const output = await requestGit(clone.dir, args, { ...clone, input, terminator: `${SENTINEL} missing\n` });
  return output.startsWith('blob\n') ? output.slice('blob\n'.length, -1) : undefined;
}

/** The top-level entries of `commit`, or with `isRecursive` the path of every file. */
export async function listFilesAt(clone: Clone, commit: string, isRecursive = false): Promise<string[]> {
  return splitNulSeparated(
    await runGit(clone.dir, ['ls-tree', isRecursive ? '-rz' : '-z', '--name-only', commit], clone),
  );
}

async function findRepositoryRoot(directory: string, env: Env) {
  const fix = 'Run this inside a git repository, or name one with --repo.';
  if (!existsSync(directory) || !statSync(directory).isDirectory())
    throw new InputError(`${directory} is not a directory. ${fix}`);
  // Without a work tree this fails, after it has printed the git directory.
  const result = await tryGit(directory, ['rev-parse', '--absolute-git-dir', '--show-toplevel'], { env });
  const [gitDir, root] = result.stdout.split('\n');
  if (gitDir) return { source: root || gitDir, isBare: !root };
  if (result.stderr.includes('not a git repository'))
    throw new InputError(`${directory} is not a git repository. ${fix}`);
  throw new InputError(`git cannot read ${directory}: ${formatErrorOutput(result)}`);
}

async function resolveLocalBase(source: string, base: string | undefined, env: Env): Promise<Base> {
  const runRevParse = async (...args: string[]) =>
    (await tryGit(source, ['rev-parse', ...args], { env })).stdout.trim();
  for (const name of base === undefined ? ['HEAD'] : [`refs/heads/${base}`, base]) {
    const [baseCommit, ref] = await Promise.all([
      runRevParse('--verify', '--quiet', '--end-of-options', `${name}^{commit}`),
      runRevParse('--verify', '--quiet', '--symbolic-full-name', '--end-of-options', name),
    ]);
    if (baseCommit) return { baseCommit, baseRef: /^refs\/(heads|remotes)\//.test(ref) ? ref : null };
  }
  throw createMissingBaseError(source, base);
}

async function resolveRemoteBase(url: string, base: string | undefined, env: Env): Promise<Base> {
  const name = base ?? 'HEAD';
  const refs = await listRefsOrThrow(url, [name, `${name}^{}`], env);
  const candidates = [`refs/heads/${name}`, `refs/tags/${name}^{}`, `refs/tags/${name}`, `${name}^{}`, name];
  for (const candidate of candidates) {
    const baseCommit = refs.get(candidate);
    const ref = refs.get(`${candidate}@`) ?? candidate;
    if (baseCommit) return { baseCommit, baseRef: ref.startsWith('refs/heads/') ? ref : null };
  }
  if (/^[0-9a-f]{40,64}$/.test(name)) return { baseCommit: name, baseRef: null };
  throw createMissingBaseError(stripCredentials(url), base);
}

function createMissingBaseError(source: string, base: string | undefined): InputError {
  if (base === undefined) return new InputError(`${source} has no commits on its current branch. Make a commit first.`);
  return new InputError(`${source} has no branch, tag or commit named ${base}. Correct --base.`);
}

function listRefsOrThrow(location: string, patterns: string[], env: Env): Promise<Map<string, string>> {
  return listRefs(location, patterns, env).catch((error) => {
    const fix = 'Check the address, and that git reaches it without asking for a password.';
    throw new InputError(`Cannot reach ${stripCredentials(location)} (${getErrorMessage(error)}). ${fix}`);
  });
}

async function readAuthor(directory: string, env: Env): Promise<RepoSpec['author']> {
  const { stdout } = await tryGit(directory, ['config', '--get-regexp', '^user\\.(name|email)$'], { env });
  const entries = [...stdout.matchAll(/^user\.(\w+) (.+)$/gm)].map(([, key, value]) => [key, value]);
  return { ...DEFAULT_AUTHOR, ...Object.fromEntries(entries) };
}

async function isDirty(root: string, env: Env): Promise<boolean> {
  // `codearmy.yaml` is read whether or not it is committed.
  const args = ['status', '--porcelain', '--no-renames', '--untracked-files=normal', '--', ':!codearmy.yaml'];
  return (await tryGit(root, args, { env, maxBytes: 1 })).stdout !== '';
}
