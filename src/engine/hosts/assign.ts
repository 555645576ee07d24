import { getModelRole } from '../model-role.ts';
import type { RunState } from '../state.ts';
import type { Step } from '../steps.ts';
import type { Task } from '../task.ts';
import { findHost, listHosts } from './reducers.ts';

/** Undefined denotes the coordinator, which holds the run record. */
export type HostName = string | undefined;

/** The hosts that have a free slot, in descending order of free slots. */
export function listHostsWithCapacity(state: RunState): HostName[] {
  const taskSteps = Object.values(state.inFlight).filter(({ step }) => step.task);
  return [{ name: undefined, slots: Infinity }, ...listHosts(state)]
    .map(({ name, slots }) => ({
      name,
      freeSlotCount: Math.min(slots, state.policy.parallel) - taskSteps.filter(({ step }) => step.host === name).length,
    }))
    .filter(({ freeSlotCount }) => freeSlotCount > 0)
    .sort((a, b) => b.freeSlotCount - a.freeSlotCount)
    .map(({ name }) => name);
}

/** Returns the next step of `task` on the first of `hosts` that can run it. `task.lastHost` is tried first. */
export function assignStepHost(
  state: RunState,
  task: Task,
  hosts: HostName[],
  createHostStep: (hostName: HostName) => Step | undefined,
): Step | undefined {
  const lastHosts = task.base === undefined ? [] : hosts.filter((hostName) => hostName === task.lastHost);
  const allowedHosts = isPinnedToWorktree(state, task)
    ? hosts.filter((hostName) => hostName === task.interrupted?.host)
    : new Set([...lastHosts, ...hosts]);
  for (const hostName of allowedHosts) {
    const step = createHostStep(hostName);
    if (step && step.host === hostName && (hostName === undefined || canRunRemotely(state, step))) return step;
  }
  return undefined;
}

/** An interrupted session resumes only on its original host. The task waits for a slot there, but not for an outage. */
function isPinnedToWorktree(state: RunState, { interrupted }: Task): boolean {
  if (!interrupted || state.outages[interrupted.provider]) return false;
  const host = findHost(state, interrupted.host);
  return !host || (host.slots > 0 && host.roles.includes(interrupted.role));
}

/** Agents and checks need only a worktree. Other steps may need resources that only the coordinator can reach. */
function canRunRemotely(state: RunState, step: Step): boolean {
  return step.agent
    ? (findHost(state, step.host)?.roles.includes(getModelRole(step.agent)) ?? false)
    : step.kind === 'check';
}
