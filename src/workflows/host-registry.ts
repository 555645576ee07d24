import { condition, continueAsNew, defineQuery, defineSignal, setHandler, workflowInfo } from '@temporalio/workflow';
import { HOST_REGISTRY, type HostRegistration } from '../engine/protocol.ts';

/** Hosts of other builds replay the history too, so a new value needs a new workflow id. */
const MAX_HISTORY_LENGTH = 500;

/** `receivedAt` is by the server's clock, and `sentAt` by the host's. */
type Entry = HostRegistration & { receivedAt: number };

/** Lists the hosts that share a key. Each of them polls this workflow's task queue and registers periodically. */
export async function hostRegistry(initialEntries: Entry[]): Promise<void> {
  let entries = Array.isArray(initialEntries) ? initialEntries : [];

  setHandler(defineSignal<[HostRegistration?]>(HOST_REGISTRY.signal), (host) => {
    entries = entries.filter(({ receivedAt }) => Date.now() - receivedAt < 2 * HOST_REGISTRY.intervalMs);
    const previous = entries.find(({ taskQueue }) => taskQueue === host?.taskQueue);
    // An unsigned payload has no `sentAt`, and a replayed one has an old value.
    if (!host?.sentAt || host.sentAt <= (previous?.sentAt ?? 0)) return;
    entries = [...entries.filter((entry) => entry !== previous), { ...host, receivedAt: Date.now() }];
  });
  setHandler(defineQuery<HostRegistration[]>(HOST_REGISTRY.query), () => entries);

  await condition(() => workflowInfo().historyLength > MAX_HISTORY_LENGTH);
  await continueAsNew<typeof hostRegistry>(entries);
}
