// `followup` and `revert`, which each add one task to a run.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { Attachment, Feedback, LineComment } from '../../engine/feedback.ts';
import type { ControlRequest } from '../../engine/model.ts';
import { findRequestedTask, listDependents } from '../../engine/reducers/feedback.ts';
import { findTask } from '../../engine/selectors.ts';
import { InputError } from '../../lib/errors.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets } from '../../store/secrets.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed } from '../enqueue-control.ts';
import { locateComments } from '../locate-comments.ts';
import { openRun } from '../queries/open-run.ts';
import { findRecordedResult, RequestId } from './request-id.ts';
import { type ControlResult, deliverControl } from './send-control.ts';

/** With the message, these keep the control under Temporal's payload limit. */
const MAX_COMMENT_BYTES = 400_000;
const MAX_ATTACHED_LENGTH = 100_000;

const DEFAULT_MESSAGE = 'Address the line comments';

const RequestInput = z.object({ id: z.string(), requestId: RequestId });

export const FollowUpRunInput = RequestInput.extend({
  /** The instruction. It may be omitted if there are `comments`. */
  message: z.string().default(''),
  /** The landed task that the feedback is about. */
  task: z.string().optional(),
  /** By default, the repository of `task`, or the first that has the files of `comments`. */
  repo: z.string().optional(),
  comments: z.array(LineComment).default([]),
  attachments: z.array(Attachment).max(50).default([]),
  review: Feedback.shape.review,
});

export const RevertTaskInput = RequestInput.extend({ task: z.string(), message: z.string().optional() });

export interface RequestResult extends ControlResult {
  /** The id of the added task. */
  task: string;
}

/** Returns once the run has recorded the task. A completed run is reopened with the environment of `context`. */
export async function followUpRun(
  context: CallerContext,
  input: z.input<typeof FollowUpRunInput>,
): Promise<RequestResult> {
  const options = parseInput(FollowUpRunInput, input);
  const { id, requestId = randomUUID(), message, task, comments } = options;
  const record = openRun(context.home, id);
  const request = buildFollowupRequest(message, task);
  const result =
    findRecordedResult(record, requestId, request, comments) ??
    (await deliverControl(context, record, await prepareFollowup(context, record, options), requestId));
  return addRequestedTask(record, requestId, request, result);
}

/** `dependents` are the tasks that depended on the reverted one. They are not reverted or cancelled. */
export async function revertTask(
  context: CallerContext,
  input: z.input<typeof RevertTaskInput>,
): Promise<RequestResult & { dependents: string[] }> {
  const { id, requestId = randomUUID(), task, message } = parseInput(RevertTaskInput, input);
  const record = openRun(context.home, id);
  const request = { command: 'revert' as const, task, message };
  const result =
    findRecordedResult(record, requestId, request) ?? (await deliverControl(context, record, request, requestId));
  const dependents = listDependents(record.state, task).map((dependent) => dependent.id);
  return { ...addRequestedTask(record, requestId, request, result), dependents };
}

/** Validates a follow-up and builds its control. */
async function prepareFollowup(
  { env }: Pick<CallerContext, 'env'>,
  record: RunRecord,
  { message, task, repo, comments, attachments, review }: z.output<typeof FollowUpRunInput>,
): Promise<ControlRequest> {
  if (!message.trim() && comments.length === 0) throw new InputError('The text is empty.');
  const request = buildFollowupRequest(message, task);
  assertAllowed(record, request);
  const allNames = record.spec.repos.map(({ name }) => name);
  const repoName = repo ?? findTask(record.state, task)?.repo;
  if (repoName !== undefined && !allNames.includes(repoName))
    throw new InputError(`The run has no repository ${repoName}. It has ${allNames.join(', ')}.`);
  const located = await locateComments(record, repoName ? [repoName] : allNames, comments, cleanEnvironment(env));
  if (Buffer.byteLength(JSON.stringify(located)) > MAX_COMMENT_BYTES)
    throw new InputError(`The comments and their code are over ${MAX_COMMENT_BYTES} bytes. Send fewer at a time.`);
  // Truncation could split a secret, which would then not be recognized.
  const { redact } = loadSecrets(record.paths);
  const truncatedAttachments = attachments.map(({ name, text }) => ({
    name: truncateMiddle(redact(name), 200),
    text: truncateMiddle(redact(text), Math.floor(MAX_ATTACHED_LENGTH / attachments.length)),
  }));
  return { ...request, feedback: { ...located, attachments: truncatedAttachments, review } };
}

const buildFollowupRequest = (message: string, task: string | undefined): ControlRequest => ({
  command: 'followup',
  message: message.trim() || DEFAULT_MESSAGE,
  task,
});

function addRequestedTask(
  record: RunRecord,
  requestId: string,
  request: ControlRequest,
  result: ControlResult,
): RequestResult {
  const task = findRequestedTask(record.state, requestId);
  if (task) return { ...result, task: task.id };
  // Another control made the request invalid before the run recorded it.
  assertAllowed(record, request);
  throw new InputError(`The request ${requestId} was recorded, and added no task.`, 'invalid_state');
}
