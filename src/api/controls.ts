import * as z from 'zod';
import { AbortRunInput, abortRun } from '../app/commands/abort-run.ts';
import { ReplanRunInput, replanRun } from '../app/commands/replan-run.ts';
import { FollowUpRunInput, followUpRun, RevertTaskInput, revertTask } from '../app/commands/request-task.ts';
import { ResumeRunInput, resumeRun } from '../app/commands/resume-run.ts';
import { SendControlInput, sendControl } from '../app/commands/send-control.ts';
import { SubmitTaskInput, submitTask } from '../app/commands/submit-task.ts';
import { TakeOverTaskInput, takeOverTask } from '../app/commands/take-over-task.ts';
import { updateRun } from '../app/commands/update-run.ts';
import type { CallerContext } from '../app/context.ts';
import { RunInput } from '../app/queries/open-run.ts';
import { computeRunStatus } from '../engine/status.ts';
import type { RunRecord } from '../store/run-record.ts';

const addCommand = <Name extends string, Shape extends z.ZodRawShape>(name: Name, { shape }: { shape: Shape }) =>
  z.strictObject({ ...shape, command: z.literal(name) });

/** Only the service sets `review`, which marks a pull request's comments as handled. */
export const FollowupInput = FollowUpRunInput.omit({ review: true });

/** The options that name a file are omitted, so that no request reads outside the record. */
export const ControlInput = z.discriminatedUnion('command', [
  z.strictObject(SendControlInput.shape),
  addCommand('resume', ResumeRunInput.omit({ config: true })),
  addCommand('replan', ReplanRunInput.omit({ plan: true })),
  addCommand('followup', FollowupInput),
  addCommand('revert', RevertTaskInput),
  addCommand('takeover', TakeOverTaskInput),
  addCommand('submit', SubmitTaskInput),
  addCommand('abort', AbortRunInput),
  addCommand('update', RunInput),
]);

/** Calls the use case of `input.command`, and returns once the run has recorded it. */
export async function dispatchControl(context: CallerContext, input: z.output<typeof ControlInput>) {
  const result = await callUseCase(context, input);
  const outcome = 'record' in result ? summarizeRecord(result.record) : result;
  return { command: input.command, effect: undefined as string | undefined, ...outcome };
}

async function callUseCase(context: CallerContext, input: z.output<typeof ControlInput>) {
  switch (input.command) {
    case 'resume':
      return resumeRun(context, input);
    case 'replan':
      return replanRun(context, input);
    case 'followup':
      return followUpRun(context, input);
    case 'revert':
      return revertTask(context, input);
    case 'takeover':
      return takeOverTask(context, input);
    case 'submit':
      return submitTask(context, input);
    case 'abort':
      return { record: await abortRun(context, input) };
    case 'update':
      return updateRun(context, input);
    default:
      return sendControl(context, input);
  }
}

export const summarizeRecord = ({ spec, state }: RunRecord) => ({ id: spec.id, state: computeRunStatus(state) });
