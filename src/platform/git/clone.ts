import { existsSync } from 'node:fs';
import { cp, mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { readCheckoutSettings } from './config.ts';
import { getFilterPaths } from './filters/drivers.ts';
import { importFilters } from './filters/import.ts';
import { runGit, runGitScript, stripCredentials } from './git.ts';
import { fetchLfsFiles } from './lfs.ts';
import { importMergeDrivers } from './merge-attributes.ts';
import { fetchMissingFiles, findPromisorRemote } from './partial-clone.ts';
import { containsCommit, RESULT_REF } from './refs.ts';
import { fetchCommit, resolveCommonDir, resolveSourceRef } from './remote.ts';
import { importSourceView } from './source-view.ts';
import { fetchSubmodules } from './submodules.ts';
import type { Clone } from './types.ts';

const CLONE_SCRIPT = `
git -c clone.rejectShallow=false -c clone.defaultRemoteName=origin \\
  clone --quiet --bare --dissociate --template= --config gc.auto=0 -- "$@"
cd "$2"
exec git config --remove-section remote.origin`;

/** Creates the clone atomically. It stores no absolute path to itself, so it can be moved until it has worktrees. */
export async function createClone(clone: Clone): Promise<void> {
  if (existsSync(join(clone.dir, 'HEAD'))) return;
  const { source, isUrl, baseCommit } = clone.repo;
  const partial = { ...clone, dir: `${clone.dir}.partial` };
  const removePartialClone = () => rm(partial.dir, { recursive: true, force: true });
  await removePartialClone();
  await mkdir(dirname(clone.dir), { recursive: true });
  try {
    const promisor = await findPromisorRemote(clone);
    if (promisor) await fetchMissingFiles(clone, promisor, baseCommit);
    await runGitScript('/', CLONE_SCRIPT, [source, partial.dir], clone);
    // The clone lacks `baseCommit` only if no branch or tag contains it.
    const createResultRef = () => runGit(partial.dir, ['update-ref', RESULT_REF, baseCommit], clone);
    await createResultRef().catch(() => fetchCommit(partial, baseCommit).then(createResultRef));
    if (!isUrl) await copyLocalSettings(partial);
    await fetchLfsAndSubmodules(partial, baseCommit);
    await importFilters(partial, baseCommit);
    await Promise.all([importMergeDrivers(partial, baseCommit), importSourceView(partial)]);
  } catch (error) {
    await removePartialClone();
    if (error instanceof InputError) throw error;
    throw new InputError(`Cannot clone ${stripCredentials(source)} (${getErrorMessage(error)}).`);
  }
  await rename(partial.dir, clone.dir);
}

/**
 * Fetches and returns the head of the base branch. Undefined if `tip` already contains it, or the branch was deleted.
 */
export async function fetchBase(clone: Clone, tip: string): Promise<string | undefined> {
  const head = clone.repo.baseRef && (await resolveSourceRef(clone, clone.repo.baseRef));
  if (!head || head === tip || (await containsCommit(clone, tip, head))) return undefined;
  await importCommit(clone, head);
  return head;
}

/** Fetches `head` from the source, with all that a checkout of it needs. */
export async function importCommit(clone: Clone, head: string): Promise<void> {
  await fetchCommit(clone, head);
  await fetchLfsAndSubmodules(clone, head);
  // A clone of an older version has unfiltered worktrees, whose files a clean filter would encrypt twice.
  if (existsSync(getFilterPaths(clone).directory)) await importFilters(clone, head);
  await Promise.all([importMergeDrivers(clone, head), importSourceView(clone)]);
}

async function fetchLfsAndSubmodules(clone: Clone, commit: string): Promise<void> {
  await fetchLfsFiles(clone, commit, clone.repo);
  await fetchSubmodules(clone, commit, clone.repo);
}

async function copyLocalSettings(clone: Clone): Promise<void> {
  const { source } = clone.repo;
  const [commonDir, settings] = await Promise.all([
    resolveCommonDir(source, clone.env),
    readCheckoutSettings(source, [], clone.env),
  ]);
  const exclude = join(commonDir, 'info', 'exclude');
  if (existsSync(exclude)) await cp(exclude, join(clone.dir, 'info', 'exclude'), { dereference: true });
  for (const [key, value] of settings) await runGit(clone.dir, ['config', '--', key, value], clone);
}
