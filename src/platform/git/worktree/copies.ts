import { existsSync, statSync } from 'node:fs';
import { cp, readlink } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { isWithin, lstatIfExists, removePath } from '../../fs/files.ts';
import { runGit, splitNulSeparated } from '../git.ts';
import type { Clone } from '../types.ts';
import type { WorktreeMetadata } from './metadata.ts';

/** The version of each file that `copy` names in the user's checkout. Tracked files come from the commit instead. */
export async function findCopies({ repo, env }: Clone): Promise<Record<string, string>> {
  if (repo.copy.length === 0 || repo.isUrl || !existsSync(join(repo.source, '.git'))) return {};
  const globs = repo.copy.map((glob) => glob.replace(/\/$/, '')).flatMap((glob) => [glob, `${glob}/**`]);
  const args = ['ls-files', '-z', '--others', '--', ...globs.map((glob) => `:(glob)${glob}`)];
  const paths = splitNulSeparated(await runGit(repo.source, args, { env })).filter((path) =>
    existsSync(join(repo.source, path)),
  );
  return Object.fromEntries(paths.map((path) => [path, getFileVersion(join(repo.source, path))]));
}

/** Copies each of `expectedCopies` that is missing or has changed on either side, and removes obsolete copies. */
export async function syncCopies(
  { repo }: Clone,
  dir: string,
  expectedCopies: Record<string, string>,
  existingCopies: WorktreeMetadata['copies'],
  isUntracked: (path: string) => boolean,
): Promise<WorktreeMetadata['copies']> {
  for (const path of Object.keys(existingCopies))
    if (!(path in expectedCopies) && isUntracked(path)) await removePath(join(dir, path));
  const copies: WorktreeMetadata['copies'] = {};
  for (const [path, source] of Object.entries(expectedCopies)) {
    const [from, to] = [join(repo.source, path), join(dir, path)];
    if (lstatIfExists(to) && !isUntracked(path)) continue;
    if (existingCopies[path]?.source !== source || existingCopies[path].here !== getFileVersion(to)) {
      await removePath(to);
      const preservesLink = await shouldPreserveLink(repo.source, dir, from, expectedCopies);
      await cp(from, to, { recursive: true, dereference: !preservesLink, verbatimSymlinks: preservesLink });
    }
    copies[path] = { source, here: getFileVersion(to) };
  }
  return copies;
}

export function getFileVersion(file: string): string {
  if (!existsSync(file)) return 'missing';
  const { size, ctimeMs } = statSync(file);
  return `${size} ${ctimeMs}`;
}

/**
 * A link to a copied or tracked file is preserved, such as a workspace package in `node_modules`, whose copy would
 * contain the code of the user's checkout. Any other link would dangle, or redirect a write to the user's file.
 */
async function shouldPreserveLink(
  source: string,
  worktree: string,
  file: string,
  expectedCopies: Record<string, string>,
): Promise<boolean> {
  if (!lstatIfExists(file)?.isSymbolicLink()) return false;
  const link = await readlink(file);
  const target = relative(source, resolve(file, '..', link));
  if (link.startsWith('/') || isWithin(target, '..')) return false;
  return existsSync(join(worktree, target)) || Object.keys(expectedCopies).some((path) => isWithin(path, target));
}
