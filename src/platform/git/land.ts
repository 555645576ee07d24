import { join } from 'node:path';
import { shortenRef } from '../../lib/text.ts';
import { isWithin, lstatIfExists } from '../fs/files.ts';
import { listChanges } from './diff.ts';
import { runGit, splitNulSeparated, stripCredentials } from './git.ts';
import { prepareTransaction } from './landing-transaction.ts';
import { publishLfsFiles } from './lfs.ts';
import { compareRef, PUSH_ARGS } from './publish.ts';
import { containsCommit } from './refs.ts';
import { FETCH_ARGS, resolveSourceRef } from './remote.ts';
import { runScriptInNewSession } from './session-script.ts';
import type { Clone } from './types.ts';

interface LandingPlan {
  errorMessage?: string;
  /** The base has commits that the result lacks. This is the only error that updating the run resolves. */
  baseMoved?: boolean;
  isUnreachable?: boolean;
  /** Transfers the objects, and returns the function that updates the base. Unset on an error, or if already landed. */
  prepare?: () => Promise<() => Promise<void>>;
}

interface LandingOptions {
  /** An interrupted landing is being repeated, so uncommitted changes to other files do not block it. */
  isRetry?: boolean;
}

/** The result contains `base`, so landing it would undo a reset of the base branch to before that commit. */
export async function validateBaseNotRewound(clone: Clone, base: string): Promise<string | undefined> {
  const { baseRef, branch } = clone.repo;
  const relation = baseRef && (await compareRef(clone, baseRef, base).catch(() => undefined));
  if (!baseRef || (relation !== 'behind' && relation !== 'diverged')) return undefined;
  return (
    `${shortenRef(baseRef)} has dropped commits that the run built on, and landing would bring them back. ` +
    `Rebase ${branch} yourself. If ${shortenRef(baseRef)} is only behind its remote, pull it first.`
  );
}

/** Checks whether the base branch, and its checkout if it has one, can be fast-forwarded. Changes nothing there. */
export async function planLanding(clone: Clone, commit: string, options: LandingOptions = {}): Promise<LandingPlan> {
  const { baseRef, branch, source, isUrl } = clone.repo;
  const manualMergeHint = `Merge ${branch} where you want it.`;
  if (!baseRef?.startsWith('refs/heads/'))
    return { errorMessage: `The run did not start from a local branch. ${manualMergeHint}` };
  const [base, location] = [shortenRef(baseRef), stripCredentials(source)];
  const relation = await compareRef(clone, baseRef, commit).catch((error: Error) => error);
  if (relation instanceof Error)
    return { errorMessage: `Cannot reach ${location} (${relation.message}).`, isUnreachable: true };
  if (relation === 'contains') return {};
  if (relation === 'missing')
    return { errorMessage: `The branch ${base} is no longer in ${location}. ${manualMergeHint}` };
  if (relation === 'diverged')
    return { errorMessage: `${base} has moved: it has commits that the result lacks.`, baseMoved: true };
  const checkout = isUrl ? undefined : await findCheckout(clone, baseRef);
  const errorMessage = checkout && (await validateCheckout(clone, checkout, commit, options));
  return errorMessage ? { errorMessage } : { prepare: () => prepareLanding(clone, baseRef, commit, checkout) };
}

/** The worktree of a local source in which `ref` is checked out. */
export async function findCheckout(clone: Clone, ref: string): Promise<string | undefined> {
  const listing = await runGit(clone.repo.source, ['worktree', 'list', '--porcelain', '-z'], clone);
  const worktrees = listing.split('\0\0').map(splitNulSeparated);
  return worktrees.find((fields) => fields.includes(`branch ${ref}`))?.[0]?.slice('worktree '.length);
}

async function validateCheckout(clone: Clone, checkout: string, commit: string, { isRetry }: LandingOptions) {
  if (!lstatIfExists(checkout))
    return `The base is checked out in ${checkout}, which no longer exists. Run: git worktree prune`;
  const listEntries = async (...args: string[]) => splitNulSeparated(await runGit(checkout, args, clone));
  const status = await listEntries('status', '--porcelain', '-z', '--no-renames', '-uno', '--ignore-submodules=all');
  const head = (await runGit(checkout, ['rev-parse', 'HEAD'], clone)).trim();
  const changes = await listChanges(clone, head, commit);
  const changed = new Set(changes.map(({ path }) => path));
  // Git itself rejects a staged change that conflicts, and keeps one that equals the result.
  const blocking = status.filter((entry) => !isRetry || (entry[1] !== ' ' && changed.has(entry.slice(3))));
  const edited = blocking.map((entry) => entry.slice(3));
  if (edited.length > 0)
    return `${checkout} has uncommitted changes (${formatPathList(edited)}). Commit or stash them first.`;

  const added = changes.filter(({ status }) => status === 'added');
  // Ignored files count too: git itself would overwrite them.
  const untracked = await listEntries('ls-files', '-z', '--others', '--directory');
  const hasCollision = (path: string, entry: string) =>
    isWithin(entry, path) || (isWithin(path, entry) && (!entry.endsWith('/') || lstatIfExists(join(checkout, path))));
  const blocked = added.map(({ path }) => path).filter((path) => untracked.some((entry) => hasCollision(path, entry)));
  if (blocked.length === 0) return undefined;
  return `${checkout} has untracked files where the result adds its own (${formatPathList(blocked)}). Move them away first.`;
}

async function prepareLanding(clone: Clone, baseRef: string, commit: string, checkout: string | undefined) {
  const { source, isUrl } = clone.repo;
  await publishLfsFiles(clone, commit);
  const pushArgs = [...PUSH_ARGS, '--', source, `${commit}:${baseRef}`];
  if (isUrl) return () => runScriptInNewSession(clone.dir, 'git "$@"', pushArgs, clone);
  await runGit(source, [...FETCH_ARGS, '--update-shallow', '--', clone.dir, commit], clone);
  const from = await resolveSourceRef(clone, baseRef);
  if (!from || !(await containsCommit(clone, commit, from)))
    throw new Error(`${shortenRef(baseRef)} has moved meanwhile.`);
  return prepareTransaction(clone, { ref: baseRef, from, to: commit }, checkout);
}

const formatPathList = (paths: string[]) =>
  paths.slice(0, 5).join(', ') + (paths.length > 5 ? ` and ${paths.length - 5} more` : '');
