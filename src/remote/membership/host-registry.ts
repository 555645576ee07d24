import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError } from '@temporalio/client';
import { HOST_REGISTRY, type HostRegistration } from '../../engine/protocol.ts';
import type { Temporal } from '../../platform/temporal/open.ts';

const RETRY_INTERVAL_MS = 1000;
const QUERY_TIMEOUT_MS = 15_000;

/** The client of the `hostRegistry` workflow. */
export class HostRegistry {
  /** Also the workflow's id. It is derived from the shared key, so clusters can share a namespace. */
  readonly taskQueue: string;
  readonly #temporal: Temporal;
  readonly #instanceId = randomUUID();

  constructor(temporal: Temporal, nameKey: Buffer) {
    this.#temporal = temporal;
    this.taskQueue = `codearmy-hosts-${nameKey.toString('hex', 0, 5)}`;
  }

  async registerPeriodically(): Promise<never> {
    // The service's worker already logs that the server is unreachable.
    for (;;)
      await sleep(
        await this.#register().then(
          () => HOST_REGISTRY.intervalMs,
          () => RETRY_INTERVAL_MS,
        ),
      );
  }

  /** The other hosts that have registered recently. */
  async listPeers(): Promise<HostRegistration[]> {
    const { client, taskQueue } = this.#temporal;
    const workflow = client.workflow.getHandle(this.taskQueue);
    const queryHosts = () =>
      client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, () => workflow.query<HostRegistration[]>(HOST_REGISTRY.query));
    // Any host may get the query, so a second attempt can succeed where an overloaded one has failed.
    const hosts = await queryHosts().catch((error) => (error instanceof WorkflowNotFoundError ? [] : queryHosts()));
    return hosts.filter((host) => host.taskQueue !== taskQueue);
  }

  async #register(): Promise<void> {
    const { client, taskQueue } = this.#temporal;
    await client.workflow.signalWithStart('hostRegistry', {
      taskQueue: this.taskQueue,
      workflowId: this.taskQueue,
      args: [[]],
      signal: HOST_REGISTRY.signal,
      signalArgs: [{ taskQueue, instanceId: this.#instanceId, sentAt: Date.now() } satisfies HostRegistration],
    });
  }
}
