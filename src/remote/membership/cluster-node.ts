import { getHostName } from '../../config/hosts.ts';
import type { RunModel } from '../../engine/model.ts';
import { getRunInstanceId } from '../../engine/protocol.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import { createErrorHandler } from '../../platform/process/logger.ts';
import type { Temporal } from '../../platform/temporal/open.ts';
import { deriveSharedKey } from '../../platform/temporal/shared-key.ts';
import { listRuns } from '../../store/find.ts';
import { RunRecord } from '../../store/run-record.ts';
import { createRedactor } from '../../store/secrets.ts';
import { BUILD_DIGEST } from '../../store/state-cache.ts';
import { readOutputSince } from '../output.ts';
import type { RemoteRunRegistry } from '../remote-run-registry.ts';
import { createHostActivities, createHostCaller, type HostHandlers } from './host-calls.ts';
import { HostRegistry } from './host-registry.ts';
import { startIpcServer } from './ipc-server.ts';
import { type RunOperation, startSession } from './operation-sessions.ts';
import { createReplicaCollector } from './replica-collector.ts';
import { type LiveRun, WorkerRegistrar } from './worker-registrar.ts';

/** Other hosts' slots are idle until a new run is detected. */
const TICK_INTERVAL_MS = 100;

interface ClusterNodeOptions {
  home: HomePaths;
  models: readonly RunModel[];
  temporal: Temporal;
  listActiveRuns(): LiveRun[];
  remoteRuns: RemoteRunRegistry;
  getMaxAgents(): number;
  runOperation: RunOperation;
}

/** Each host coordinates its own runs and runs steps of the others'. Returns `undefined` without a shared key. */
export function createClusterNode(options: ClusterNodeOptions) {
  const { home, models, temporal, listActiveRuns, remoteRuns, getMaxAgents, runOperation } = options;
  const nameKey = deriveSharedKey('name');
  if (!nameKey) return undefined;
  const name = getHostName();
  const callHost = createHostCaller(temporal);
  const registry = new HostRegistry(temporal, nameKey);
  const sessions = new Map<string, ReturnType<typeof startSession>>();

  const handlers: HostHandlers = {
    getHostInfo: async () => ({ name, version: BUILD_DIGEST }),
    joinRun(snapshotRef) {
      const remoteRun = remoteRuns.getRun(snapshotRef.visitor);
      const redact = createRedactor(remoteRun.paths);
      return remoteRun.join(snapshotRef, getMaxAgents()).then(
        (capabilities) => ({ ...capabilities, note: capabilities.note && redact(capabilities.note) }),
        (error) => Promise.reject(new Error(redact(getErrorMessage(error)))),
      );
    },
    async isRunActive({ runId, runInstanceId }) {
      const state = listRuns(home).includes(runId) && new RunRecord(getRunPaths(home, runId), models).state;
      return state && !state.ended && getRunInstanceId(runId, state) === runInstanceId;
    },
    listRunIds: async () => ({ name, runIds: listRuns(home) }),
    startOperation({ sessionId, operation }) {
      const readOutput = startSession(runOperation, operation, () => sessions.delete(sessionId));
      sessions.set(sessionId, readOutput);
      return readOutput();
    },
    readOperationOutput({ sessionId }) {
      const readOutput = sessions.get(sessionId);
      if (!readOutput) throw new Error('The command was interrupted: the service that ran it has restarted.');
      return readOutput();
    },
    readStepOutput: ({ runInstanceId, key, sizes }) =>
      readOutputSince(remoteRuns.getRun(runInstanceId).paths, key, sizes),
  };

  const registrar = new WorkerRegistrar(temporal, registry, callHost);
  const collectReplicas = createReplicaCollector(temporal, remoteRuns, callHost);
  async function runTick(): Promise<void> {
    await registrar
      .sendJoinRequests(listActiveRuns())
      .then(collectReplicas)
      .catch(createErrorHandler('Cannot update the membership of hosts'));
    setTimeout(runTick, TICK_INTERVAL_MS);
  }

  return {
    activities: createHostActivities(handlers, temporal.taskQueue),
    registryTaskQueue: registry.taskQueue,
    startIpcServer: () => startIpcServer(home, registry, callHost, listActiveRuns),
    run(): Promise<void> {
      void runTick();
      return registry.registerPeriodically();
    },
  };
}
