import type { Policy } from '../policy.ts';
import type { RunState } from '../state.ts';
import type { Host } from './host.ts';

export const listHosts = (state: RunState): Host[] => state.hosts ?? [];

export const findHost = (state: RunState, name: string | undefined): Host | undefined =>
  listHosts(state).find((host) => host.name === name);

/** The maximum number of concurrent task steps across all hosts. */
export const countTotalSlots = (state: RunState): number =>
  listHosts(state).reduce((sum, { slots }) => sum + Math.min(slots, state.policy.parallel), state.policy.parallel);

export function updateHost(state: RunState, host: Host): void {
  const existing = findHost(state, host.name);
  if (host.turn !== (existing?.turn ?? 0) + 1) return;
  state.hosts = existing
    ? listHosts(state).map((entry) => (entry === existing ? host : entry))
    : [...listHosts(state), host];
}

/** Returns `host` with no slots. It is asked to rejoin once its running steps have finished. */
export const markHostUnavailable = (host: Host, note?: string): Host => ({
  ...host,
  slots: 0,
  note,
  turn: host.turn + 1,
});

export function markHostsUnavailable(state: RunState): void {
  state.hosts &&= state.hosts.map((host) => markHostUnavailable(host, host.slots > 0 ? undefined : host.note));
}

/** A host was probed only for the roles and checks that the run had when the host joined. */
export const hasNewHostRequirements = (old: Policy, next: Policy): boolean =>
  JSON.stringify([old.roles, old.repos]) !== JSON.stringify([next.roles, next.repos]);
