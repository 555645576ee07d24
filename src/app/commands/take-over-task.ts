import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { AGENTS } from '../../agents/index.ts';
import { getModelRole } from '../../engine/model-role.ts';
import { isTakenOver } from '../../engine/reducers/takeover.ts';
import { getTask } from '../../engine/selectors.ts';
import type { Task } from '../../engine/task.ts';
import { InputError } from '../../lib/errors.ts';
import { checkOutForPerson } from '../../platform/git/takeover.ts';
import { formatShellCommand } from '../../platform/process/quote.ts';
import { getResultsDirectory } from '../../runtime/prompts/task.ts';
import { isEditingStep, listTaskSteps } from '../../runtime/reports/selectors.ts';
import { getRunClone } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets } from '../../store/secrets.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed } from '../enqueue-control.ts';
import { openRun } from '../queries/open-run.ts';
import { waitUntil } from '../queries/stream-events.ts';
import { deliverControl } from './send-control.ts';

/** A session id is agent output, and becomes an argument of a command that the person runs. */
const SESSION_ID = /^\w[\w.-]*$/;

export const TakeOverTaskInput = z.object({ id: z.string(), task: z.string() });

export interface TakeoverResult {
  id: string;
  task: string;
  directory: string;
  /** A shell command. Null if the task has no conversation on this host that its agent can reopen. */
  resume_command: string | null;
  /** Where the task's files are due, if it has to deliver any. */
  results_directory: string | null;
  /** The branch with the task's newer work, if `directory` has unsubmitted edits and so was left as it is. */
  newer_work_branch: string | null;
}

/** Stops the task's agent, and checks its work out for a person. Repeating it returns the same directory. */
export async function takeOverTask(
  context: CallerContext,
  input: z.input<typeof TakeOverTaskInput>,
): Promise<TakeoverResult> {
  const { id, task: taskId } = parseInput(TakeOverTaskInput, input);
  const record = openRun(context.home, id);
  const request = { command: 'takeover' as const, task: taskId };
  assertAllowed(record, request);
  if (!isTakenOver(getTask(record.state, taskId))) await deliverControl(context, record, request);
  await waitUntil(context, record, () => hasStopped(record, taskId));

  const task = getTask(record.state, taskId);
  const { base = '', commit = base } = task;
  const directory = record.paths.takeover(taskId);
  const clone = getRunClone(record, task.repo, cleanEnvironment(context.env));
  const newerWorkBranch = await checkOutForPerson(clone, directory, { base, commit });
  const hasResults = task.kind === 'research' || record.getPlanTask(task).artifacts.length > 0;
  return {
    id: record.spec.id,
    task: taskId,
    directory,
    resume_command: findResumeCommand(record, task, directory),
    results_directory: hasResults ? getResultsDirectory(record, task) : null,
    newer_work_branch: newerWorkBranch ?? null,
  };
}

/** Whether the task's last step has saved its edits. Throws if it never will, or if the takeover did not apply. */
function hasStopped(record: RunRecord, taskId: string): boolean {
  const { state, spec } = record;
  assertAllowed(record, { command: 'takeover', task: taskId });
  const task = getTask(state, taskId);
  const retryCommand = `codearmy takeover ${spec.id} ${taskId}`;
  if (!isTakenOver(task)) throw new InputError(`${taskId} has moved on. Try again: ${retryCommand}`, 'invalid_state');
  if (state.inFlight[task.running ?? '']?.hasError) {
    const message = `${task.running} cannot save its edits (${state.hold?.note}). Fix that, then run:`;
    throw new InputError(`${message} codearmy resume ${spec.id} && ${retryCommand}`, 'invalid_state');
  }
  return task.running === undefined;
}

function findResumeCommand(record: RunRecord, task: Task, directory: string): string | null {
  const { step, outcome } =
    listTaskSteps(record, task).findLast((pastStep) => isEditingStep(pastStep) && pastStep.outcome?.session) ?? {};
  const session = outcome?.session ?? '';
  if (!step?.agent || step.host || !SESSION_ID.test(session)) return null;
  const { name, choice } = step.agent;
  const secrets = loadSecrets(record.paths);
  const env = { ...secrets.shellEnv, ...secrets.roleEnv(getModelRole(step.agent), choice) };
  const command = AGENTS[name].buildResumeCommand?.({
    session,
    directory,
    env,
    sessionsDirectory: record.paths.sessions,
  });
  return command ? `${formatShellCommand(['cd', directory])} && ${formatShellCommand(command)}` : null;
}
