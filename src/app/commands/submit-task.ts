import { existsSync } from 'node:fs';
import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { findTask, getRepo, getTask } from '../../engine/selectors.ts';
import type { Task } from '../../engine/task.ts';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { findMergeBase } from '../../platform/git/refs.ts';
import { resolveCommonDir } from '../../platform/git/remote.ts';
import {
  findCommit,
  importCommitFromDirectory,
  importDirectory,
  listChangedSubmodules,
  markSubmitted,
} from '../../platform/git/takeover.ts';
import type { Clone } from '../../platform/git/types.ts';
import { getRunClone } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed } from '../enqueue-control.ts';
import { openRun } from '../queries/open-run.ts';
import { type ControlResult, deliverControl } from './send-control.ts';

/** Without `from`, the files in the task's takeover directory. `message` is shown to the reviewer. */
export const SubmitTaskInput = z.object({
  id: z.string(),
  task: z.string(),
  from: z.string().min(1).optional(),
  message: z.string().optional(),
});

/** Makes a person's work the task's change, which is then checked, reviewed and merged like an agent's. */
export async function submitTask(
  context: CallerContext,
  input: z.input<typeof SubmitTaskInput>,
): Promise<ControlResult> {
  const { id, task: taskId, from, message } = parseInput(SubmitTaskInput, input);
  const record = openRun(context.home, id);
  assertSubmittable(record, taskId);
  const task = getTask(record.state, taskId);
  const clone = getRunClone(record, task.repo, cleanEnvironment(context.env));
  const directory = record.paths.takeover(taskId);
  if (from === undefined && !existsSync(directory)) {
    const command = `codearmy takeover ${record.spec.id} ${taskId}`;
    throw new InputError(`${taskId} has no directory to submit. Name a commit with --from, or run: ${command}`);
  }
  const commit =
    from === undefined
      ? await importDirectory(clone, directory)
      : await importRevision(clone, [context.cwd, directory, clone.repo.source], from);
  await assertMergeable(record, clone, task, commit, from);

  const result = await deliverControl(context, record, { command: 'submit', task: taskId, commit, message });
  // The run records a control that it has to ignore, such as one that arrives during the task's merge.
  if (findTask(record.state, taskId)?.submittedCommit !== commit) {
    assertSubmittable(record, taskId);
    throw new InputError(`${taskId} was being merged. See: codearmy status ${record.spec.id}`, 'invalid_state');
  }
  if (from === undefined) await markSubmitted(clone, directory, commit);
  return result;
}

function assertSubmittable(record: RunRecord, taskId: string): void {
  try {
    // A submission is valid whenever a takeover is.
    assertAllowed(record, { command: 'takeover', task: taskId });
  } catch (error) {
    const directory = findTask(record.state, taskId) && record.paths.takeover(taskId);
    if (!directory || !existsSync(directory)) throw error;
    throw new InputError(`${getErrorMessage(error)}\nYour edits stay in ${directory}`, 'invalid_state');
  }
}

/** Imports `revision` from the first of `directories` that has it. */
async function importRevision(clone: Clone, directories: string[], revision: string): Promise<string> {
  for (const directory of directories) {
    const commit = await findCommit(clone, directory, revision);
    if (!commit) continue;
    await importCommitFromDirectory(clone, await resolveCommonDir(directory, clone.env), commit);
    return commit;
  }
  const locations = [...new Set(directories.filter(existsSync))].join(' or ');
  throw new InputError(`--from ${revision} names no commit in ${locations}. List the branches with: git branch`);
}

async function assertMergeable(record: RunRecord, clone: Clone, task: Task, commit: string, from: string | undefined) {
  const { tip } = getRepo(record.state, task.repo);
  const base = await findMergeBase(clone, tip, commit);
  const hint = `Start from the task's work: codearmy takeover ${record.spec.id} ${task.id}`;
  if (!base) throw new InputError(`${from ?? 'HEAD'} shares no history with ${clone.repo.branch}. ${hint}`);
  if (base === commit) throw new InputError(`${from} has no commit that ${clone.repo.branch} lacks. ${hint}`);
  const submodules = task.merges ? [] : await listChangedSubmodules(clone, base, commit);
  if (submodules.length > 0)
    throw new InputError(
      `A task cannot add or move a submodule. Restore these, or delete their .git, and submit again: ${submodules.join(', ')}`,
    );
}
