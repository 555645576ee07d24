import { existsSync } from 'node:fs';
import type { Adoption } from '../../engine/feedback.ts';
import { formatMissingRepository } from '../../engine/missing-repository.ts';
import { getRepo } from '../../engine/selectors.ts';
import type { RepoSpec } from '../../engine/spec.ts';
import type { RunState } from '../../engine/state.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { advanceResultBranch, type BranchCommits, findBranchCommits } from '../../platform/git/branch-sync.ts';
import { fetchBase } from '../../platform/git/clone.ts';
import { containsCommit } from '../../platform/git/refs.ts';
import { linkSquashedBase } from '../../platform/git/squash.ts';
import { removeWorktrees } from '../../platform/git/workspace.ts';
import { findPrivacyDenial } from '../../platform/home/protected-directory.ts';
import { getProcessTag, killTaggedProcesses } from '../../platform/process/kill.ts';
import { killUntaggedOrphans } from '../../platform/process/orphans.ts';
import type { StepHandler } from './context.ts';

/** Returns an error message if a local repository cannot be opened at its `source`. */
const validateSource = ({ name, source, isUrl }: RepoSpec): string | undefined =>
  findPrivacyDenial(source) ?? (isUrl || existsSync(source) ? undefined : formatMissingRepository(name, source));

export const runFetchBaseStep: StepHandler = async (context) => {
  const { record, step, tip } = context;
  const { state } = record;
  const clone = context.getClone();
  const sourceError = validateSource(clone.repo);
  if (sourceError) throw new Error(sourceError);
  const { base, completedTip } = getRepo(state, step.repo);
  const head = await fetchBase(clone, tip);
  // Merging a force-pushed base would restore the commits that were removed from it. `land` reports this case.
  if (!head || (state.phases.length > 0 && !(await containsCommit(clone, head, base))))
    return { outcome: { result: 'done' } };
  const graft = completedTip && (await linkSquashedBase(clone, head, tip));
  const isSkipped = step.onlyIfLanded && !graft && !(await containsCommit(clone, head, completedTip ?? tip));
  return { outcome: isSkipped ? { result: 'done' } : { result: 'done', commit: head, graft } };
};

/** Publishes nothing if a person has changed the branch: the result has to contain their commits first. */
export const runPublishStep: StepHandler = async (context) => {
  const startTime = performance.now();
  const { record, step, tip } = context;
  const clone = context.getClone();
  const sourceError = validateSource(clone.repo);
  if (sourceError) return { outcome: { result: 'blocked', note: sourceError } };
  const { published, adoptedHead = published } = getRepo(record.state, step.repo);
  const findCommits = () => findBranchCommits(clone, tip, adoptedHead);

  let commits: BranchCommits | undefined;
  let note: string | undefined;
  try {
    commits = await findCommits();
    if (!commits && !step.checkOnly) note = await advanceResultBranch(clone, tip);
    // They may have committed just now.
    if (note) commits = await findCommits();
  } catch (error) {
    note ??= `The branch ${clone.repo.branch} cannot be updated (${getErrorMessage(error)}).`;
  }
  if (commits) return { outcome: { result: 'unchanged', adoption: describeAdoption(record.state, commits) } };
  return {
    outcome: note ? { result: 'blocked', note } : { result: 'done', ms: Math.round(performance.now() - startTime) },
  };
};

export function describeAdoption({ tasks }: RunState, { head, graft, removedCommits }: BranchCommits): Adoption {
  const removedTasks = Object.values(tasks).filter(
    ({ next, commit = '', landedNothing }) => next === 'done' && !landedNothing && removedCommits.includes(commit),
  );
  return { head, graft, removedTasks: removedTasks.map(({ id }) => id) };
}

/** Kills the run's processes, and removes its worktrees unless one may hold uncommitted edits. */
export const runCleanUpStep: StepHandler = async (context) => {
  const { paths, history, spec } = context.record;
  await killTaggedProcesses(getProcessTag(paths));
  await killUntaggedOrphans(paths.runtime);
  const isUnsaved = [...history.steps.values()].some(
    ({ step, outcome }) => !outcome && (step.kind === 'execute' || step.kind === 'debug'),
  );
  if (!isUnsaved)
    await removeWorktrees(
      paths.home,
      paths.worktrees,
      spec.repos.map(({ name }) => context.getClone(name)),
    );
  return { outcome: { result: 'done' } };
};
