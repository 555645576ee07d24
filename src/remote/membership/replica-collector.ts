import { getLogger } from '../../platform/process/logger.ts';
import type { Temporal } from '../../platform/temporal/open.ts';
import type { RemoteRun } from '../remote-run.ts';
import type { RemoteRunRegistry } from '../remote-run-registry.ts';
import type { RunSnapshotRef } from '../snapshot-ref.ts';
import { type CallHost, HostUnreachableError } from './host-calls.ts';

const CHECK_INTERVAL_MS = 2000;
const RETRY_INTERVAL_MS = 60_000;

/** Returns a periodic task that deletes the replica of each run that has ended, even while this host was down. */
export function createReplicaCollector(
  { client }: Temporal,
  remoteRuns: RemoteRunRegistry,
  callHost: CallHost,
): () => void {
  const nextCheckTimes = new WeakMap<RemoteRun, number>();

  /** Only `COMPLETED` means that the run has ended. A workflow that closed otherwise may be about to be replaced. */
  async function isRunActive({ keeper: coordinator, visitor: runInstanceId }: RunSnapshotRef): Promise<boolean> {
    const description = await client.workflow
      .getHandle(coordinator.workflowId)
      .describe()
      .catch(() => undefined);
    const status = description?.status.name;
    if (status === 'RUNNING' || status === 'COMPLETED') return status === 'RUNNING';
    return callHost(coordinator.queue, 'isRunActive', { runId: coordinator.run, runInstanceId });
  }

  async function collectReplica(remoteRun: RemoteRun): Promise<void> {
    nextCheckTimes.set(remoteRun, Infinity);
    let delayMs = CHECK_INTERVAL_MS;
    try {
      if (remoteRun.snapshotRef && !(await isRunActive(remoteRun.snapshotRef))) await remoteRun.release();
    } catch (error) {
      if (!(error instanceof HostUnreachableError))
        getLogger().error({ run: remoteRun.paths.id, error }, 'Cannot collect the replica');
      delayMs = RETRY_INTERVAL_MS;
    }
    nextCheckTimes.set(remoteRun, Date.now() + delayMs);
  }

  return () => {
    for (const remoteRun of remoteRuns.listStoredRuns()) {
      if (Date.now() >= (nextCheckTimes.get(remoteRun) ?? 0)) void collectReplica(remoteRun);
    }
  };
}
