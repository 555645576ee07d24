import { join } from 'node:path';
import { findTask } from '../../engine/selectors.ts';
import type { CheckResult, StepReport } from '../../engine/step-report.ts';
import type { Task } from '../../engine/task.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { tryRebaseChange } from '../../platform/git/rebase.ts';
import { wasStarted } from '../../platform/process/supervisor.ts';
import { createCheckReport } from './checks.ts';
import { type StepContext, StepInterruption } from './context.ts';

export type MergeCheck = (context: StepContext, name: string, commit: string, tasks: Task[]) => Promise<CheckResult[]>;

/**
 * Runs `check` on the tip with `step.changes`, so that the merge finds the pass in the cache. It moves no ref. An error
 * is only a failed prediction: the merge reports it, if it recurs there.
 */
export function checkLikelyMerge(context: StepContext, check: MergeCheck | undefined): Promise<StepReport> {
  return mergeAndCheck(context, check).catch((error) => {
    if (error instanceof StepInterruption) throw error;
    return { outcome: { result: 'failed', note: getErrorMessage(error) } };
  });
}

async function mergeAndCheck(context: StepContext, check: MergeCheck | undefined): Promise<StepReport> {
  const { changes = [] } = context.step;
  let commit = context.tip;
  for (const change of changes) {
    const merged = await tryRebaseChange(context.getClone(), change.commit, commit);
    if (!merged) return { outcome: { result: 'failed', note: `${change.task} conflicts` } };
    commit = merged;
  }
  const tasks = changes.flatMap(({ task }) => findTask(context.record.state, task) ?? []);
  // The pass would be attributed to the new attempt of a task that is already being reworked.
  const isObsolete = !tasks.every(({ next }) => next === 'review' || next === 'merge' || next === 'done');
  if (isObsolete && !wasStarted(join(context.dir, 'check-1'))) return { outcome: { result: 'stopped' } };
  return createCheckReport((await check?.(context, 'check', commit, tasks)) ?? []);
}
