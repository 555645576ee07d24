// The activities that one host calls on another outside a run's steps. The payload codec signs and encrypts them.
import { randomUUID } from 'node:crypto';
import { rootCause } from '@temporalio/common';
import * as z from 'zod';
import type { HostRequest } from '../../engine/protocol.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { withHeartbeat } from '../../platform/temporal/heartbeat.ts';
import type { Temporal } from '../../platform/temporal/open.ts';
import { Operation } from '../ipc-messages.ts';
import { OutputChunks, OutputSizes } from '../output.ts';
import { HostCapabilities, RunInstanceId, RunSnapshotRef } from '../snapshot-ref.ts';

const MAX_CLOCK_SKEW_MS = 10 * 60_000;

const OperationOutput = z.object({ text: z.string(), isDone: z.boolean() });

const SCHEMAS = {
  getHostInfo: { input: z.object({}), result: z.object({ name: z.string(), version: z.string() }) },
  joinRun: { input: RunSnapshotRef, result: HostCapabilities },
  isRunActive: { input: z.object({ runId: z.string(), runInstanceId: RunInstanceId }), result: z.boolean() },
  listRunIds: { input: z.object({}), result: z.object({ name: z.string(), runIds: z.array(z.string()) }) },
  startOperation: { input: z.object({ sessionId: z.string(), operation: Operation }), result: OperationOutput },
  readOperationOutput: { input: z.object({ sessionId: z.string() }), result: OperationOutput },
  readStepOutput: {
    input: z.object({ runInstanceId: RunInstanceId, key: z.string(), sizes: OutputSizes }),
    result: OutputChunks,
  },
};

type ActivityName = keyof typeof SCHEMAS;
type Input<Name extends ActivityName> = z.infer<(typeof SCHEMAS)[Name]['input']>;
type Result<Name extends ActivityName> = z.infer<(typeof SCHEMAS)[Name]['result']>;
export type HostHandlers = { [Name in ActivityName]: (input: Input<Name>) => Promise<Result<Name>> };
export type CallHost = <Name extends ActivityName>(
  taskQueue: string,
  activity: Name,
  input: Input<Name>,
) => Promise<Result<Name>>;

/** The host did not start the activity, stopped sending heartbeats, or returned an unsigned result. */
export class HostUnreachableError extends Error {}

export function createHostCaller(temporal: Temporal): CallHost {
  return async (taskQueue, activity, input) => {
    const request: HostRequest = { id: randomUUID(), sentAt: Date.now(), taskQueue, activity, input };
    const Response = z.union([z.object({ error: z.string() }), z.object({ result: SCHEMAS[activity].result })]);
    const response = await temporal.client.workflow
      .execute('callHost', {
        taskQueue: temporal.taskQueue,
        workflowId: `codearmy-${activity}-${request.id}`,
        workflowExecutionTimeout: '1 day',
        args: [request],
      })
      .then(Response.parse)
      .catch((error) => {
        throw new HostUnreachableError(
          `The other host did not answer (${rootCause(error.cause) ?? getErrorMessage(error)}).`,
        );
      });
    if ('error' in response) throw new Error(response.error);
    return response.result as never;
  };
}

/**
 * Creates one activity for each of `handlers`. Any user of the namespace can send a copy of a signed request to any
 * activity on any task queue, so each request names both and runs once. Errors are results, which are signed.
 */
export function createHostActivities(handlers: HostHandlers, taskQueue: string) {
  const handledIds = new Set<string>();

  async function handleRequest(activity: ActivityName, request: HostRequest): Promise<unknown> {
    if (request.activity !== activity || request.taskQueue !== taskQueue)
      throw new Error(`The request is unsigned, or is not for ${activity} on task queue ${taskQueue}.`);
    if (Math.abs(Date.now() - request.sentAt) > MAX_CLOCK_SKEW_MS)
      throw new Error("The hosts' clocks differ by over ten minutes.");
    if (handledIds.has(request.id)) throw new Error(`Duplicate request id ${request.id}`);
    handledIds.add(request.id);
    setTimeout(() => handledIds.delete(request.id), 2 * MAX_CLOCK_SKEW_MS).unref();
    return handlers[activity](SCHEMAS[activity].input.parse(request.input) as never);
  }

  const createActivity = (name: ActivityName) => (request: HostRequest) =>
    withHeartbeat(
      handleRequest(name, request).then(
        (result) => ({ result }),
        (error) => ({ error: getErrorMessage(error) }),
      ),
      String,
    );
  return Object.fromEntries(Object.keys(SCHEMAS).map((name) => [name, createActivity(name as ActivityName)]));
}
