import type { Query } from '@tanstack/react-query';
import { EventSource } from 'eventsource';
import { useSyncExternalStore } from 'react';
import { queryClient } from './queries.ts';
import { fetchWithToken, loadReconnectKey } from './token.ts';

export type Connection = 'connected' | 'disconnected' | 'unauthorized';
/** With no `runIds`, any run may have changed. */
type Update = { connection: Connection; runIds?: string[] };

const RECONNECT_DELAY_MS = 1000;
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

let connection: Connection = 'connected';
let notifyReact = () => {};
let pendingUpdates: Update[] = [];
let isRefetching = false;

// A browser opens at most six connections to a server, so one tab holds the stream and forwards it to the others.
const channel = new BroadcastChannel('changes');
channel.onmessage = ({ data }) => applyUpdate(data);
// Web Locks are unavailable over plain HTTP to another machine.
queueMicrotask(() => (navigator.locks ? navigator.locks.request('changes', readChanges) : readChanges()));

export const useConnection = (): Connection => useSyncExternalStore(subscribe, () => connection);

function subscribe(listener: () => void): () => void {
  notifyReact = listener;
  return () => {};
}

async function readChanges(): Promise<never> {
  const publishUpdate = (update: Update) => {
    channel.postMessage(update);
    applyUpdate(update);
  };
  for (; ; await sleep(RECONNECT_DELAY_MS)) {
    const source = new EventSource('/api/changes', { fetch: fetchWithToken });
    source.onopen = () => publishUpdate({ connection: 'connected' });
    source.onmessage = ({ data }) => publishUpdate({ connection: 'connected', runIds: JSON.parse(data) });
    const { code } = await new Promise<{ code?: number }>((resolve) => source.addEventListener('error', resolve));
    source.close();
    publishUpdate({ connection: code === 401 ? 'unauthorized' : 'disconnected' });
  }
}

function applyUpdate(update: Update): void {
  connection = update.connection;
  notifyReact();
  if (connection !== 'connected') return;
  if (!update.runIds) void loadReconnectKey();
  pendingUpdates.push(update);
  if (!isRefetching) void refetchChangedRuns();
}

/** One round at a time, with a pause as long as the round, so that a busy run cannot saturate the server. */
async function refetchChangedRuns(): Promise<void> {
  isRefetching = true;
  while (pendingUpdates.length > 0) {
    const updates = pendingUpdates;
    pendingUpdates = [];
    const predicate = ({ queryKey }: Query) => {
      const { id } = queryKey[1] as { id?: string };
      return updates.some(({ runIds }) => !runIds || !id || runIds.includes(id));
    };
    // A request in flight may predate the change.
    await queryClient.refetchQueries({ predicate, fetchStatus: 'fetching' }, { cancelRefetch: false });
    const startedAt = performance.now();
    await queryClient.invalidateQueries({ predicate, refetchType: document.hidden ? 'none' : 'active' });
    await sleep(performance.now() - startedAt);
  }
  isRefetching = false;
}
