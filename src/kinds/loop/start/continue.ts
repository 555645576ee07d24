import { rmSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { findTask } from '../../../engine/selectors.ts';
import type { RunSpec } from '../../../engine/spec.ts';
import { InputError } from '../../../lib/errors.ts';
import { writeJson } from '../../../platform/fs/json-file.ts';
import type { PreparedRun, RunLauncher } from '../../../runtime/launch/prepared-run.ts';
import { RunRecord } from '../../../store/run-record.ts';
import { getTaskDirectoryPaths } from '../config/task-directory.ts';
import type { LoopSpec } from '../model/spec.ts';

/** Converts the prepared `run` into a resume of `record`, the loop that owns its tasks. */
export function prepareResumedLoop(record: RunRecord, run: PreparedRun, requested: LoopSpec): PreparedRun {
  const { state, paths } = record;
  const { id, loop: previous } = record.spec;
  const listTaskFields = (loop?: LoopSpec) =>
    loop?.todos.map(({ name, type, requirement, prd, dir }) => [name, type, requirement, prd, dir]);
  if (
    !state.ended &&
    !(state.isAwaitingInput && isDeepStrictEqual(listTaskFields(previous), listTaskFields(requested)))
  ) {
    const reason = state.isAwaitingInput
      ? `has not ended, so its tasks cannot change. Resume it with: codearmy resume`
      : 'is running. Follow it with: codearmy watch';
    throw new InputError(`The loop ${id} ${reason} ${id}`);
  }

  const hasPassed = requested.todos.every(({ name }) => findTask(state, name)?.next === 'done');
  if (hasPassed && state.ended) assertNoNewRequirements(record.spec, run.spec);
  if (hasPassed && state.ended === 'completed') {
    const notes = [`${id} has passed already, so there is nothing to do.`];
    return { ...run, spec: { ...record.spec, notes }, requiredRoles: [], launch: async () => record };
  }
  const plan = `given-${state.seq}`;
  const { flags, continueOnFailure } = requested;
  const loop = state.ended || !previous ? { ...requested, plan } : { ...previous, flags, continueOnFailure };
  const spec = { ...run.spec, loop };
  const launch = async ({ resumeRun }: RunLauncher) => {
    if (state.ended) await writeJson(paths.plan(plan), run.plan);
    // A generated `prd.md` is regenerated, because the requirement may have changed.
    for (const { dir, prd } of state.ended ? requested.todos : [])
      if (!prd) rmSync(getTaskDirectoryPaths(dir).prd, { force: true });
    // Waiting for the control advances `record` past events that the live view has not shown yet.
    const unreadRecord = new RunRecord(paths, [record.model]);
    await resumeRun(record, spec);
    return unreadRecord;
  };
  return { ...run, spec: { ...spec, notes: [...spec.notes, `This continues ${id} from its last feedback.`] }, launch };
}

/** No further round would run, so exit code 0 would report an unchecked requirement as passed. */
function assertNoNewRequirements(previous: RunSpec, current: RunSpec): void {
  const [{ verify, branch }] = previous.repos;
  const command = current.repos[0].verify.find((check) => !verify.includes(check));
  const findPreviousPrd = (name: string) => previous.loop?.todos.find((todo) => todo.name === name)?.prd;
  const edited = current.loop?.todos.find(({ name, prd }) => prd && prd !== findPreviousPrd(name));
  const requirement = command
    ? `the check \`${command}\``
    : edited && `what ${getTaskDirectoryPaths(edited.dir).prd} says now`;
  if (requirement)
    throw new InputError(
      `${previous.id} has passed already, but without ${requirement}. Start a task with another name and directory, and --base ${branch}.`,
    );
}
