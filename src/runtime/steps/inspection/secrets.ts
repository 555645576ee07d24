import { createReadStream, lstatSync, readlinkSync } from 'node:fs';
import type { Change } from '../../../engine/step-report.ts';
import { runGit, runGitScript } from '../../../platform/git/git.ts';
import type { Clone } from '../../../platform/git/types.ts';
import type { Checkout } from '../../../platform/git/worktree/git-dirs.ts';
import { BaseTree, grepCommits } from './base-tree.ts';

/** Keeps the command line short. Above it, the whole tree is searched. */
const MAX_PATHSPEC_COUNT = 500;
const PRINT_CLEANED = 'git cat-file blob "$(git hash-object -w -- "$1")"';

export const formatSecretViolation = (paths: string[]): string =>
  `It wrote the value of a secret into a file or its name, so these were left out: ${paths.join(', ')}. ` +
  'Name the environment variable instead.';

/** Whether committing `file`, at `path` in `checkout`, would disclose one of `secrets` that `base` does not hold. */
export async function disclosesSecret(
  checkout: Checkout,
  { path, file }: { path: string; file: Buffer },
  secrets: string[],
  base: BaseTree,
): Promise<boolean> {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  const names = stats?.isSymbolicLink() ? `${path}\0${readlinkSync(file)}` : path;
  const inName = secrets.filter((secret) => names.includes(secret));
  const inContent = stats?.isFile() ? await findInFile(file, secrets) : [];
  const inBlob = inContent.length > 0 ? await findInCleanedBlob(checkout, path, inContent) : [];
  return (await listUndisclosedSecrets([...inName, ...inBlob], base)).length > 0;
}

/** The paths among `changes` whose name or content in `commit` has one of `secrets` that `bases` do not hold. */
export async function findCommittedSecrets(
  clone: Clone,
  { bases, commit, changes }: { bases: string[]; commit: string; changes: Change[] },
  secrets: string[],
): Promise<string[]> {
  const written = changes.flatMap(({ status, path }) => (status === 'deleted' ? [] : path));
  if (secrets.length === 0 || written.length === 0) return [];
  const paths = written.length > MAX_PATHSPEC_COUNT ? [] : written;
  const findPaths = async (texts: string[]) => {
    const matching = new Set(await grepCommits(clone.dir, clone, [commit], { texts, paths }));
    return written.filter((path) => matching.has(path) || texts.some((text) => path.includes(text)));
  };
  if ((await findPaths(secrets)).length === 0) return [];
  const found: string[] = [];
  const base = new BaseTree(clone.dir, clone, bases);
  for (const secret of secrets) {
    const matching = await findPaths([secret]);
    if (matching.length > 0 && !(await base.containsText(secret))) found.push(...matching);
  }
  return [...new Set(found)];
}

/** Those of `secrets` that `base` does not already contain, as it may a development password. */
export async function listUndisclosedSecrets(secrets: string[], base: BaseTree): Promise<string[]> {
  const isDisclosed = await Promise.all(secrets.map((secret) => base.containsText(secret)));
  return secrets.filter((_, index) => !isDisclosed[index]);
}

async function findInFile(file: Buffer, secrets: string[]): Promise<string[]> {
  const overlap = Math.max(...secrets.map((secret) => Buffer.byteLength(secret)));
  const found = new Set<string>();
  let window = Buffer.alloc(0);
  for await (const chunk of createReadStream(file, { highWaterMark: 2 ** 18 })) {
    window = Buffer.concat([window.subarray(-overlap), chunk]);
    for (const secret of secrets) if (window.includes(secret)) found.add(secret);
  }
  return [...found];
}

/** A clean filter such as git-crypt's keeps a secret out of the blob. LFS only stores the content elsewhere. */
async function findInCleanedBlob({ dir, options }: Checkout, path: string, secrets: string[]): Promise<string[]> {
  const [, , driver] = (await runGit(dir, ['check-attr', '-z', 'filter', '--', path], options)).split('\0');
  if (driver === 'unspecified' || driver === 'lfs') return secrets;
  const blob = Buffer.from(
    await runGitScript(dir, PRINT_CLEANED, [path], { ...options, encoding: 'latin1' }),
    'latin1',
  );
  return secrets.filter((secret) => blob.includes(secret));
}
