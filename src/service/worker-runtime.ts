import { existsSync, watch } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker } from '@temporalio/worker';
import { createActivities } from '../activities/index.ts';
import { loadMaxAgents } from '../config/config.ts';
import { Syncer } from '../integrations/forge/syncer.ts';
import { KINDS } from '../kinds/index.ts';
import { MODELS } from '../kinds/models.ts';
import { getModifiedTime } from '../platform/fs/files.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import { getProcessTag } from '../platform/process/kill.ts';
import { createErrorHandler, getLogger } from '../platform/process/logger.ts';
import { wasStarted } from '../platform/process/supervisor.ts';
import type { Temporal } from '../platform/temporal/open.ts';
import { createClusterNode } from '../remote/membership/cluster-node.ts';
import type { RunOperation } from '../remote/membership/operation-sessions.ts';
import { RemoteRunRegistry } from '../remote/remote-run-registry.ts';
import { AgentSemaphore } from '../runtime/steps/agent-semaphore.ts';
import type { RunRecord } from '../store/run-record.ts';
import { createChannels } from './channels.ts';
import { collectControlFile } from './control-file.ts';
import { pauseIfDiskIsFull } from './disk-guard.ts';
import { InboxDispatcher } from './inbox.ts';
import { createTrashCollector } from './trash-collector.ts';
import { WorkflowSupervisor } from './workflow-supervisor.ts';

const TICK_MS = 1000;

/** Creates the Temporal worker and the components that signal its workflows. */
export async function createWorkerRuntime(home: HomePaths, temporal: Temporal, runOperation: RunOperation) {
  const supervisor = new WorkflowSupervisor(home, temporal);
  const listActiveRuns = () => supervisor.listActiveRuns();
  const getMaxAgents = createMaxAgentsReader(home);
  const agentSemaphore = new AgentSemaphore(getMaxAgents);
  const remoteRuns = new RemoteRunRegistry(home, KINDS, agentSemaphore);
  const clusterNode = createClusterNode({
    home,
    models: MODELS,
    temporal,
    listActiveRuns,
    remoteRuns,
    getMaxAgents,
    runOperation,
  });
  await clusterNode?.startIpcServer();
  const collectTrash = createTrashCollector(home);
  const inbox = new InboxDispatcher(home, supervisor);
  const channels = createChannels(home, listActiveRuns, (id, job) => supervisor.requestJobPoll(id, job));
  const syncer = new Syncer(home, KINDS, listActiveRuns, channels.catchUp);
  const { connection, namespace, taskQueue, dataConverter } = temporal;
  const workerOptions = {
    connection,
    namespace,
    dataConverter: {
      ...dataConverter,
      failureConverterPath: fileURLToPath(new URL('failure-converter.js', import.meta.url)),
    },
    workflowBundle: { codePath: fileURLToPath(new URL('workflows.js', import.meta.url)) },
  };
  const worker = await Worker.create({
    ...workerOptions,
    taskQueue,
    activities: {
      ...createActivities((id) => supervisor.getRecordWriter(id), agentSemaphore, remoteRuns),
      ...clusterNode?.activities,
    },
    // An activity only waits for a process. Abandoned ones must never starve new ones.
    maxConcurrentActivityTaskExecutions: 10_000,
    // Eager activities are returned in the workflow task's response, which saves a round trip through the task queue.
    maxEagerActivityReservationsPerWorkflowTask: 64,
    maxCachedWorkflows: 200,
    maxHeartbeatThrottleInterval: '10s',
  });
  const registryWorker =
    clusterNode &&
    (await Worker.create({
      ...workerOptions,
      taskQueue: clusterNode.registryTaskQueue,
      // The SDK logs a warning for a worker with no activities. This one never polls for them.
      activities: clusterNode.activities,
      enableNonLocalActivities: false,
      maxCachedWorkflows: 2,
      // How long a query waits for a host that had the workflow cached and has died.
      stickyQueueScheduleToStartTimeout: '3s',
    }));

  async function dispatchControls(): Promise<void> {
    for (const record of listActiveRuns())
      await collectControlFile(record).catch(
        createErrorHandler('Cannot collect the control file', { run: record.paths.id }),
      );
    await inbox.deliver();
  }

  async function tick(): Promise<void> {
    await supervisor.reconcile().catch(createErrorHandler('Cannot reconcile workflows'));
    await pauseIfDiskIsFull(home, supervisor).catch(createErrorHandler('Cannot check the free disk space'));
    await dispatchControls();
    syncer.syncPendingRuns();
    collectTrash().catch(createErrorHandler('Cannot list the trash'));
    setTimeout(tick, TICK_MS);
  }

  return {
    async takeOverRuns(): Promise<void> {
      await supervisor.replaceAll();
      await dispatchControls();
    },
    reapDeletedRuns: () => supervisor.reapDeleted(),
    async run(): Promise<void> {
      agentSemaphore.reservePermits(listActiveRuns().flatMap(listStartedAgentTags));
      // `tick` is the fallback for file systems without change notifications.
      watch(home.inbox, () => inbox.deliver()).on('error', createErrorHandler('Cannot watch the inbox'));
      void tick();
      channels.open().catch(createErrorHandler('Cannot open the command channels'));
      await Promise.all([worker.run(), registryWorker?.run(), clusterNode?.run()]);
    },
  };
}

/**
 * Returns a getter of the home's `max_agents`, reloaded when the file changes. An invalid file keeps the last value.
 */
function createMaxAgentsReader({ config }: HomePaths): () => number {
  let cached = { value: 1, modifiedAt: -1 };
  return () => {
    const modifiedAt = getModifiedTime(config);
    try {
      if (modifiedAt !== cached.modifiedAt) cached = { value: loadMaxAgents(KINDS, config), modifiedAt };
    } catch (error) {
      getLogger().error({ error }, 'Cannot reload max_agents');
    }
    return cached.value;
  };
}

const listStartedAgentTags = ({ paths, state }: RunRecord): string[] =>
  Object.keys(state.inFlight)
    .filter((key) => wasStarted(join(paths.step(key), 'agent')) && !existsSync(paths.report(key)))
    .map((key) => getProcessTag(paths, key));
