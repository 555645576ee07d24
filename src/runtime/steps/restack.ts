import { deferCompetingConflicts } from '../../engine/conflicts.ts';
import type { StepReport } from '../../engine/step-report.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { Conflict } from '../../platform/git/conflicted-files.ts';
import { graftTree, moveChange } from '../../platform/git/rebase.ts';
import { updateRefs } from '../../platform/git/refs.ts';
import { omitRemovedContent } from '../../platform/git/removed-content.ts';
import { type StepContext, type StepHandler, StepInterruption } from './context.ts';
import { resolveDependencyConflict } from './dependency-conflicts/index.ts';

const COMMIT_MESSAGE = 'Work so far';
const MAX_PATCH_LENGTH = 20_000;

/**
 * Builds a base from the tip and the changes in `step.stack`, and moves the task's change onto it. Only the diff from
 * each change's own base is applied, so nothing of an earlier version of a dependency comes with it.
 */
export const runRestackStep: StepHandler = async (context) => {
  const { task = '', stack = [], commit, isProbe } = context.step;
  const clone = context.getClone();
  let base = context.tip;
  for (const change of stack) {
    const moved = await moveChange(clone, change, base, `Unreviewed work of ${change.task}`);
    if (moved.conflicted) return createDeferralReport(moved.conflicts);
    base = moved.commit;
  }
  if (!commit) return { outcome: { result: 'done', base: await saveCommit(context, base) } };

  const moved = await moveChange(clone, { base: context.base, commit }, base, COMMIT_MESSAGE);
  const { ours, conflicts: paths } = moved;
  if (moved.conflicted && stack.length > 0) return createDeferralReport(paths);
  const conflict = { ours, theirs: commit, commit: moved.commit, paths };
  const resolvedCommit = moved.conflicted ? await resolveConflict(context, conflict) : moved.commit;
  if (resolvedCommit) return { outcome: { result: 'done', base, commit: await saveCommit(context, resolvedCommit) } };

  const ownChange = isProbe ? undefined : await omitRemovedContent(clone, conflict, context.base, base);
  const savedCommit = await saveCommit(context, ownChange?.commit ?? moved.commit);
  const rejection = { task, base, commit: savedCommit, why: 'conflict' as const, note: formatConflictNote(paths) };
  const conflicts = { [task]: paths };
  // A stacked task cannot keep its commit, whose base has an unlanded version of its dependencies.
  const rejections = isProbe
    ? deferCompetingConflicts(context.record.state, [rejection], conflicts)
    : { returned: [rejection] };
  const conflictPatch = ownChange && truncateMiddle(ownChange.patch, MAX_PATCH_LENGTH);
  return { conflicts, conflictPatch, outcome: { result: 'done', ...rejections } };
};

export const formatConflictNote = (paths: string[]): string => `Conflict in ${paths.slice(0, 5).join(', ')}`;

const createDeferralReport = (paths: string[]): StepReport => ({
  outcome: { result: 'waiting', note: formatConflictNote(paths) },
});

/** Returns a child of the tip if the merge queue would have resolved `conflict` without an agent. */
async function resolveConflict(context: StepContext, conflict: Conflict): Promise<string | undefined> {
  try {
    const { commit } = await resolveDependencyConflict(context, conflict);
    return commit && graftTree(context.getClone(), commit, [context.tip], COMMIT_MESSAGE);
  } catch (error) {
    // Only a stop repeats the step, so a package manager that is killed each time cannot cause a loop.
    if (error instanceof StepInterruption && error.outcome.result !== 'stopped') return undefined;
    throw error;
  }
}

async function saveCommit(context: StepContext, commit: string): Promise<string> {
  await updateRefs(context.getClone(), { [`refs/codearmy/restacked/${context.step.key}`]: commit });
  return commit;
}
