import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { formatTaskLabel } from '../../engine/explain.ts';
import { getRepo } from '../../engine/selectors.ts';
import { listVisibleTasks } from '../../engine/status.ts';
import type { Change } from '../../engine/step-report.ts';
import type { Task } from '../../engine/task.ts';
import { formatTaskArgument } from '../../engine/task-argument.ts';
import { InputError } from '../../lib/errors.ts';
import { formatTruncatedList, pluralize } from '../../lib/text.ts';
import { type FileStat, listChanges, listFileStats, readBinaryPatch, readDiffText } from '../../platform/git/diff.ts';
import { buildFetchCommand, findLastSavedStep, isUnlanded } from '../../runtime/reports/selectors.ts';
import { groupAttempts } from '../../store/attempts.ts';
import { assertNotCleaned, getRunClone } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { requireTask } from './get-task-details.ts';
import { openRun } from './open-run.ts';

export const RepositoryPath = z
  .string()
  .regex(/^(?!\/|(.*\/)?\.\.(\/|$))[^\0]+$/, "must be a path relative to the repository's root");

export const GetDiffInput = z.object({
  id: z.string(),
  task: z.string().optional(),
  /** The change of `task` as this attempt left it. */
  attempt: z.int().min(1).optional(),
  /** Git pathspecs, relative to the repository's root. */
  paths: z.array(RepositoryPath).optional(),
  /** Return `stats`, and an empty `patch`. */
  stat: z.boolean().optional(),
  /** Return each patch as the bytes that `git apply` takes, binary files included. */
  exact: z.boolean().optional(),
});

interface CommitRange {
  repo: string;
  from: string;
  to: string;
}

interface DiffResult {
  diffs: (CommitRange & { changes: Change[]; patch: string | Uint8Array; stats?: FileStat[] })[];
  /** Messages about work that `diffs` leaves out or that has not landed. */
  notes: string[];
}

/** Returns the diff of all landed work, or of `task` whether or not it has landed. */
export async function getDiff({ home, env }: CallerContext, input: z.input<typeof GetDiffInput>): Promise<DiffResult> {
  const { id, task: taskId, attempt, paths = [], stat, exact } = parseInput(GetDiffInput, input);
  const record = openRun(home, id);
  const { spec, state } = record;
  assertNotCleaned(record);
  const task = taskId === undefined ? undefined : requireTask(record, taskId);
  if (attempt !== undefined && !task) throw new InputError(`Name the task whose attempt ${attempt} to show.`);
  const ranges = task
    ? attempt
      ? getAttemptRanges(record, task, attempt)
      : getTaskRanges(record, task)
    : spec.repos.map(({ name }) => ({ repo: name, from: getRepo(state, name).base, to: getRepo(state, name).tip }));

  const diffs = [];
  for (const range of ranges) {
    const { repo, from, to } = range;
    const clone = getRunClone(record, repo, cleanEnvironment(env));
    const changes = await listChanges(clone, from, to, paths);
    if (stat) diffs.push({ ...range, changes, patch: '', stats: await listFileStats(clone, from, to, paths) });
    else if (exact) diffs.push({ ...range, changes, patch: await readBinaryPatch(clone, from, to, paths) });
    else diffs.push({ ...range, changes, patch: await readDiffText(clone, from, to, undefined, paths) });
  }
  const isEmpty = diffs.every(({ changes }) => changes.length === 0);
  if (isEmpty && paths.length > 0)
    return { diffs, notes: [`No change matches ${paths.join(', ')}. Paths are relative to the repository's root.`] };
  if (attempt) return { diffs, notes: isEmpty ? [`Attempt ${attempt} has saved no change.`] : [] };
  return { diffs, notes: task ? listTaskNotes(record, task, isEmpty) : listRunNotes(record, isEmpty) };
}

function listTaskNotes(record: RunRecord, task: Task, isEmpty: boolean): string[] {
  if (isUnlanded(task) && (!isEmpty || task.submoduleEdits)) {
    const edits = task.submoduleEdits ? ' Its edits inside submodules are not shown.' : '';
    return [
      `${formatTaskLabel(task.id)} has not landed.${edits} To make it a branch:\n  ${buildFetchCommand(record, task)}`,
    ];
  }
  return isEmpty ? [describeRevertedWork(record, task) ?? `${formatTaskLabel(task.id)} has changed nothing.`] : [];
}

/** `clean` keeps a run for such work, and sends the user here to see it. */
function describeRevertedWork(record: RunRecord, task: Task): string | undefined {
  const step = task.next !== 'done' && task.emptyCommit && !isUnlanded(task) && findLastSavedStep(record, task);
  if (!step) return undefined;
  const message = `${formatTaskLabel(task.id)} has no changes left, but an earlier attempt had some.`;
  return `${message} To make those a branch:\n  ${buildFetchCommand(record, task, step)}`;
}

function getAttemptRanges(record: RunRecord, { id, repo }: Task, attemptNumber: number): CommitRange[] {
  const attempts = groupAttempts(record.readTaskSteps(id));
  const attempt = attempts.find(({ number }) => number === attemptNumber);
  if (attempt) return attempt.change ? [{ repo, from: attempt.change.base, to: attempt.change.commit }] : [];
  const count = pluralize(attempts.at(-1)?.number ?? 0, 'attempt');
  throw new InputError(
    `${formatTaskLabel(id)} has ${count}. See them with: codearmy show ${record.spec.id} ${formatTaskArgument(id)}`,
  );
}

export function getTaskRanges(record: RunRecord, { id, repo, next, base, commit }: Task): CommitRange[] {
  const steps = record.readTaskSteps(id);
  // A replan that reuses the id resets the task. Until the task has a new commit, show the previous one.
  const previousOutcome = steps.findLast((entry) => entry.outcome?.commit)?.outcome;
  if (!base || !commit)
    return previousOutcome?.base && previousOutcome.commit
      ? [{ repo, from: previousOutcome.base, to: previousOutcome.commit }]
      : [];
  if (next !== 'done') return [{ repo, from: base, to: commit }];
  const { step, outcome } = steps.findLast((entry) => entry.outcome?.landed) ?? {};
  const landed = outcome?.landed ?? [];
  const parentCommit = landed[landed.findIndex(({ task }) => task === id) - 1]?.commit ?? step?.tips[repo];
  return [{ repo, from: parentCommit ?? base, to: commit }];
}

function listRunNotes(record: RunRecord, isEmpty: boolean): string[] {
  const { spec, state } = record;
  const unlanded = state.phases
    .flatMap((phase) => listVisibleTasks(state, phase))
    .flatMap((task) =>
      isUnlanded(task)
        ? `${formatTaskLabel(task.id)} has not landed. See it with: codearmy diff ${spec.id} ${formatTaskArgument(task.id)}\n` +
          `  ${buildFetchCommand(record, task)}`
        : (describeRevertedWork(record, task) ?? []),
    );
  const notes = formatTruncatedList(
    unlanded,
    20,
    String,
    (count) => `Nor have ${count} more; see: codearmy status ${spec.id}`,
  );
  return isEmpty ? ['The result does not differ from the base.', ...notes] : notes;
}
