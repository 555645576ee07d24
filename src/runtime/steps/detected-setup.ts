import { detectPrimarySetup } from '../../config/detect/index.ts';
import { createRepoFiles } from '../../config/repo-files.ts';
import { listFilesAt, readFileAt } from '../../platform/git/source.ts';
import type { Clone } from '../../platform/git/types.ts';

/** The setup of the commit last seen in each clone directory. Steps that start together share their base commit. */
const setupCache = new Map<string, { commit: string; setup: Promise<string[]> }>();

/** Returns `clone` with the `setup` that the files of `commit` call for, if its repository has `detectsSetup`. */
export async function applyDetectedSetup(clone: Clone, commit: string): Promise<Clone> {
  if (!clone.repo.detectsSetup) return clone;
  let entry = setupCache.get(clone.dir);
  if (entry?.commit !== commit) {
    entry = { commit, setup: detectSetup(clone, commit) };
    setupCache.set(clone.dir, entry);
    entry.setup.catch(() => setupCache.delete(clone.dir));
  }
  return { ...clone, repo: { ...clone.repo, setup: [...new Set([...(await entry.setup), ...clone.repo.setup])] } };
}

async function detectSetup(clone: Clone, commit: string): Promise<string[]> {
  const readFile = async (name: string) => (await readFileAt(clone, commit, name)) ?? '';
  return detectPrimarySetup(createRepoFiles(await listFilesAt(clone, commit), readFile));
}
