// Queries on a run record that the pages and the CLI share.
import type { StepRecord } from '../../engine/history.ts';
import type { UsageTotals } from '../../engine/state.ts';
import type { StepKind } from '../../engine/step-kinds.ts';
import type { Change } from '../../engine/step-report.ts';
import type { Outcome, Step } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import { formatShellCommand } from '../../platform/process/quote.ts';
import type { RunRecord } from '../../store/run-record.ts';

/** Excludes the steps of a previous task with the same id, which a replan can reuse. */
export function listTaskSteps({ history }: RunRecord, { id, plan = '' }: Task): StepRecord[] {
  const origin = history.steps.get(plan) ?? history.controls.find(({ control }) => control.plan === plan);
  return history.getTaskSteps(id).filter(({ seq }) => seq > (origin?.seq ?? 0));
}

export const isEditingStep = ({ step }: StepRecord): boolean => step.kind === 'execute' || step.kind === 'debug';

/** Set if the merge or restack that had `outcome` returned the task `id`. */
export const findMergeRejection = (outcome: Outcome | undefined, id: string | undefined) =>
  outcome?.returned?.find(({ task }) => task === id);

export function getTaskChanges(record: RunRecord, task: Task): Change[] {
  for (const { step } of listTaskSteps(record, task).filter(isEditingStep).reverse()) {
    const changes = record.readReport(step.key)?.changes;
    if (changes) return changes;
  }
  return [];
}

export const listVerdictSteps = (steps: Iterable<StepRecord>, kind: StepKind): StepRecord[] =>
  [...steps].filter(({ step, outcome }) => step.kind === kind && VERDICTS.includes(outcome?.result ?? ''));

export function sumStepUsage(steps: StepRecord[]): UsageTotals {
  const usages = steps.flatMap(({ outcome }) => outcome?.usage ?? []);
  return {
    usd: usages.reduce((sum, { usd }) => sum + (usd ?? 0), 0),
    tokens: usages.reduce((sum, { tokens }) => sum + tokens, 0),
    calls: usages.length,
    unpriced: usages.filter(({ usd }) => usd === null).length,
  };
}

export const listOpenQuestions = (record: RunRecord): string[] =>
  (record.state.hold?.code === 'questions' && record.readReport(record.state.hold.step)?.questions) || [];

/** Until the task is done, `commit` is its work in progress. */
export const findLandedCommit = (task: Task): string | null => (task.next === 'done' && task.commit) || null;

export const isUnlanded = (task: Task): boolean =>
  task.next !== 'done' && task.stepCount > 0 && (hasChanges(task) || task.submoduleEdits !== undefined);

const hasChanges = ({ commit, base, emptyCommit }: Task): boolean =>
  commit !== undefined && commit !== base && commit !== emptyCommit;

/** Whether `task` has changes that will not land without intervention, and that are on none of the user's branches. */
export const hasUnlandedWork = ({ model, state }: RunRecord, task: Task): boolean =>
  isUnlanded(task) &&
  (task.next === 'blocked' || task.next === 'cancelled' || state.ended !== undefined) &&
  !(state.ended && model.isWorkPublished?.(state, task));

/** The task's last step that saved edits, even if a later step reverted them or a replan restarted the task. */
export const findLastSavedStep = (record: RunRecord, { id }: Task): Step | undefined =>
  record.history
    .getTaskSteps(id)
    .findLast(({ step, outcome }) => outcome?.submoduleEdits || record.readReport(step.key)?.changes?.length)?.step;

/** A `git fetch` command that creates branches for the task's latest work, or for what `step` saved. */
export function buildFetchCommand({ paths }: RunRecord, { id, repo, submoduleEdits = [] }: Task, step?: Step): string {
  const branch = `refs/heads/codearmy-work/${paths.id}/${id}`;
  const mainRefspec = `refs/codearmy/${step ? `steps/${step.key}` : `work/${id}`}:${branch}`;
  const submoduleRefspecs = submoduleEdits.map((ref, index) => `${ref}:${branch}-submodule-${index + 1}`);
  return ['git fetch', formatShellCommand([paths.clone(repo)]), mainRefspec, ...submoduleRefspecs].join(' ');
}

export const findStepModel = (record: RunRecord, { key, agent }: Step): string | null =>
  record.readReport(key)?.model ?? agent?.model ?? agent?.name ?? null;

const VERDICTS = ['approve', 'rework', 'needs_human'];
