import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Host } from '../../engine/hosts/host.ts';
import { findHost, listHosts, markHostUnavailable } from '../../engine/hosts/reducers.ts';
import { type HostRegistration, UPDATE_HOST_SIGNAL } from '../../engine/protocol.ts';
import { computeBackoffMs } from '../../engine/selectors.ts';
import type { RunState } from '../../engine/state.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { truncateText } from '../../lib/text.ts';
import { createErrorHandler, getLogger } from '../../platform/process/logger.ts';
import { getWorkflowId } from '../../platform/temporal/names.ts';
import type { Temporal } from '../../platform/temporal/open.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets } from '../../store/secrets.ts';
import { BUILD_DIGEST } from '../../store/state-cache.ts';
import { getSnapshotPublisher, isRunEnding } from '../snapshot-publisher.ts';
import type { HostCapabilities } from '../snapshot-ref.ts';
import { type CallHost, HostUnreachableError } from './host-calls.ts';
import type { HostRegistry } from './host-registry.ts';

const SIGNAL_RETRY_INTERVAL_MS = 5000;
const DISCOVERY_INTERVAL_MS = 1000;
const RESTARTED_MESSAGE = 'It has restarted, and joins again once its steps have finished.';

/** A run that this host's service is writing. `isStale` means that its record must be reopened. */
export type LiveRun = RunRecord & { isStale: boolean };

/** The backoff resets when `instanceId` or `controlCount` changes: a restart or a control may have fixed the error. */
interface JoinAttempt {
  instanceId: string;
  controlCount: number;
  attemptCount: number;
  /** `Infinity` while the attempt is in flight. */
  nextAttemptAt: number;
}

/** Sends a join request to each registered host that a shared run does not use yet, and records its capabilities. */
export class WorkerRegistrar {
  readonly #temporal: Temporal;
  readonly #registry: HostRegistry;
  readonly #callHost: CallHost;
  /** For each run, by the host's task queue. */
  readonly #attempts = new WeakMap<LiveRun, Map<string, JoinAttempt>>();
  #lastDiscoveryAt = 0;

  constructor(temporal: Temporal, registry: HostRegistry, callHost: CallHost) {
    this.#temporal = temporal;
    this.#registry = registry;
    this.#callHost = callHost;
  }

  /** Queries the registry at once for a new run, and otherwise every `DISCOVERY_INTERVAL_MS`. */
  async sendJoinRequests(liveRuns: LiveRun[]): Promise<void> {
    const runs = liveRuns.filter(canAddHosts);
    const isDue = Date.now() - this.#lastDiscoveryAt >= DISCOVERY_INTERVAL_MS;
    if (!runs.some((run) => isDue || !this.#attempts.has(run))) return;
    this.#lastDiscoveryAt = Date.now();
    for (const run of runs) if (!this.#attempts.has(run)) this.#attempts.set(run, new Map());
    const peers = await this.#registry.listPeers();
    for (const run of runs) {
      const attempts = this.#attempts.get(run) ?? new Map<string, JoinAttempt>();
      for (const [taskQueue, { nextAttemptAt }] of attempts) {
        if (nextAttemptAt !== Infinity && !peers.some((peer) => peer.taskQueue === taskQueue))
          attempts.delete(taskQueue);
      }
      for (const peer of peers) void this.#addHostIfDue(run, peer, attempts);
    }
  }

  async #addHostIfDue(run: LiveRun, peer: HostRegistration, attempts: Map<string, JoinAttempt>): Promise<void> {
    const { state } = run;
    const { taskQueue, instanceId } = peer;
    const controlCount = state.controls.length;
    const previous = attempts.get(taskQueue) ?? { instanceId, controlCount, attemptCount: 0, nextAttemptAt: 0 };
    attempts.set(taskQueue, previous);
    const host = listHosts(state).find(({ queue }) => queue === taskQueue);
    const isUnchanged = previous.instanceId === instanceId && previous.controlCount === controlCount;
    // A host that lacked some roles may have them after a restart.
    const mustRejoin = host?.slots && host.note && previous.instanceId !== instanceId;
    if (previous.nextAttemptAt === Infinity || (isUnchanged && Date.now() < previous.nextAttemptAt)) return;
    if (isHostInUse(state, host) && !mustRejoin) return;

    const attemptCount = isUnchanged ? previous.attemptCount + 1 : 1;
    const attempt = { instanceId, controlCount, attemptCount, nextAttemptAt: Infinity };
    attempts.set(taskQueue, attempt);
    try {
      const updated = mustRejoin
        ? markHostUnavailable(host, RESTARTED_MESSAGE)
        : await this.#requestJoin(run, taskQueue);
      await this.#recordHost(run, updated);
    } catch (error) {
      if (!(error instanceof HostUnreachableError))
        getLogger().error({ run: run.paths.id, error }, 'Cannot register a host');
    }
    attempt.nextAttemptAt = Date.now() + (mustRejoin ? 0 : computeBackoffMs(attemptCount, 2500, 30 * 60_000));
  }

  async #requestJoin(run: LiveRun, taskQueue: string): Promise<Host> {
    const { paths, state } = run;
    // First, so that nothing is pushed for a host that is down.
    const info = await this.#callHost(taskQueue, 'getHostInfo', {});
    const joinRun = async (): Promise<HostCapabilities> => {
      if (info.version !== BUILD_DIGEST) throw new Error('It runs another version of codearmy.');
      const workflowId = getWorkflowId(paths.home, paths.id);
      const coordinator = { queue: this.#temporal.taskQueue, workflowId, run: paths.id };
      return this.#callHost(taskQueue, 'joinRun', {
        ...(await getSnapshotPublisher(run).publish(state.seq)),
        keeper: coordinator,
      });
    };
    const capabilities = await joinRun().catch((error): HostCapabilities => {
      if (error instanceof HostUnreachableError) throw error;
      return { slots: 0, roles: [], note: getErrorMessage(error) };
    });
    const existing = listHosts(state).find(({ queue }) => queue === taskQueue);
    const isNameTaken = findHost(state, info.name) || info.name === run.spec.config.hosts?.keeper;
    const name = existing?.name ?? (isNameTaken ? `${info.name}-${taskQueue.slice(-4)}` : info.name);
    const note = capabilities.note && truncateText(loadSecrets(paths).redact(capabilities.note), 1000);
    return { ...capabilities, name, queue: taskQueue, note, turn: (existing?.turn ?? 0) + 1 };
  }

  /** Signals until `host` is in the record. A second join request meanwhile would stop the steps assigned to it. */
  async #recordHost(run: LiveRun, host: Host): Promise<void> {
    const findRecorded = () => findHost(run.state, host.name);
    if (host.slots === 0 && findRecorded()?.slots === 0 && findRecorded()?.note === host.note) return;
    const workflow = this.#temporal.client.workflow.getHandle(getWorkflowId(run.paths.home, run.paths.id));
    const isPending = () => (findRecorded()?.turn ?? 0) < host.turn && !isRunEnding(run) && !run.isStale;
    for (let sentAt = 0; isPending(); await sleep(100)) {
      if (Date.now() - sentAt < SIGNAL_RETRY_INTERVAL_MS) continue;
      sentAt = Date.now();
      if (!existsSync(run.paths.events)) return;
      await workflow
        .signal(UPDATE_HOST_SIGNAL, host)
        .catch(createErrorHandler('Cannot signal a host update', { run: run.paths.id }));
    }
  }
}

/** A joining host runs the checks and compares them with the baseline, so the baseline step must have finished. */
const canAddHosts = (run: LiveRun): boolean =>
  run.state.policy.hostLostMs !== undefined &&
  !isRunEnding(run) &&
  run.state.seq > 1 &&
  Object.values(run.state.inFlight).every(({ step }) => step.kind !== 'baseline');

const isHostInUse = (state: RunState, host: Host | undefined): boolean =>
  !!host && (host.slots > 0 || Object.values(state.inFlight).some(({ step }) => step.host === host.name));
