import { join } from 'node:path';
import { Context } from '@temporalio/activity';
import type { Outcome } from '../engine/steps.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { SingleFlight } from '../lib/single-flight.ts';
import { readJsonIfExists, writeJson } from '../platform/fs/json-file.ts';
import { withHeartbeat } from '../platform/temporal/heartbeat.ts';
import type { RemoteRunRegistry } from '../remote/remote-run-registry.ts';
import { receiveStepResult } from '../remote/result-transfer.ts';
import { getSnapshotPublisher } from '../remote/snapshot-publisher.ts';
import { RunSnapshotRef } from '../remote/snapshot-ref.ts';
import { createRedactor } from '../store/secrets.ts';
import type { GetRunWriter, RunRecordWriter } from './run-writer.ts';
import { getInFlightStep } from './steps.ts';

const MAX_ERROR_LENGTH = 1000;

/** Exactly one optional field is set. With `error`, the step has not reached the other host. */
type SendResult = { key: string; snapshotRef?: RunSnapshotRef; outcome?: Outcome; error?: string };

/**
 * The activities of a step on another host. `sendStep` and `receiveStep` run on the host with the run record,
 * and `runRemoteStep` and `stopRemoteStep` on the step's host.
 */
export function createRemoteStepActivities(getWriter: GetRunWriter, remoteRuns: RemoteRunRegistry) {
  const receiveOperations = new SingleFlight<Outcome>();

  return {
    /** Pushes the record and the commits that the step `key` needs, unless the step already has an outcome. */
    sendStep(runId: string, key: string): Promise<SendResult> {
      const writer = getWriter(runId);
      getInFlightStep(writer, key);
      return withHeartbeat(publishSnapshot(writer, key), createRedactor(writer.paths));
    },

    /** Runs the step `key` on a replica of the run, and pushes its result as `transferCommit`. */
    async runRemoteStep(input: RunSnapshotRef, key: string): Promise<{ key: string; transferCommit: string }> {
      const snapshotRef = RunSnapshotRef.parse(input);
      const remoteRun = remoteRuns.getRun(snapshotRef.visitor);
      const operation = remoteRun.runStep(snapshotRef, key);
      return { key, transferCommit: await withHeartbeat(operation, createRedactor(remoteRun.paths)) };
    },

    stopRemoteStep: (runInstanceId: string, key: string): Promise<void> => remoteRuns.getRun(runInstanceId).stop(key),

    /** Imports the result in `transferCommit`. The step must be in flight, which excludes a lost host's result. */
    async receiveStep(runId: string, key: string, transferCommit: string): Promise<{ key: string; outcome: Outcome }> {
      const writer = getWriter(runId);
      const step = getInFlightStep(writer, key);
      const operation = receiveOperations.run(transferCommit, () => receiveStepResult(writer, step, transferCommit));
      return { key, outcome: await withHeartbeat(operation, createRedactor(writer.paths)) };
    },
  };
}

async function publishSnapshot(writer: RunRecordWriter, key: string): Promise<SendResult> {
  const { paths, history } = writer;
  const outcome = writer.readReport(key)?.outcome;
  if (outcome) return { key, outcome };
  const snapshotRefFile = join(paths.step(key), 'ticket.json');
  const existingRef = readJsonIfExists(snapshotRefFile, RunSnapshotRef);
  if (existingRef) return { key, snapshotRef: existingRef };

  const { taskQueue, workflowExecution } = Context.current().info;
  const coordinator = { queue: taskQueue, workflowId: workflowExecution?.workflowId ?? '', run: paths.id };
  try {
    const snapshotRef = {
      ...(await getSnapshotPublisher(writer).publish(history.steps.get(key)?.seq ?? 0)),
      keeper: coordinator,
    };
    await writeJson(snapshotRefFile, snapshotRef);
    return { key, snapshotRef };
  } catch (error) {
    return { key, error: createRedactor(paths)(getErrorMessage(error)).slice(0, MAX_ERROR_LENGTH) };
  }
}
