import { getCheckCapacity, isCheckStep } from '../early-checks.ts';
import type { NewEvent } from '../events.ts';
import { listModelRoles } from '../model-role.ts';
import type { Role } from '../roles.ts';
import {
  findExceededBudget,
  getAttemptRole,
  getFirstRepoName,
  isTipPending,
  listActiveTasks,
  listAgentCandidates,
} from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { StepKind } from '../step-kinds.ts';
import type { Step } from '../steps.ts';
import type { Task } from '../task.ts';
import type { Clock } from './clock.ts';

export const toStartEvent = (step: Step | undefined): NewEvent | undefined => step && { type: 'step_started', step };

export function createStep(state: RunState, kind: StepKind, fields: Partial<Step> = {}, task?: Task): Step {
  const tips = Object.fromEntries(Object.entries(state.repos).map(([name, { tip }]) => [name, tip]));
  const repo = task?.repo ?? fields.repo ?? getFirstRepoName(state);
  const key = `${task?.id ?? 'run'}.${(task ?? state).stepCount + 1}.${kind}`;
  const change = task && { task: task.id, base: task.base ?? tips[repo], commit: task.commit };
  return { key, kind, ...fields, repo, tips, ...change };
}

/** Returns undefined if a budget is exceeded, every provider of `role` has an outage, or the tip is about to move. */
export function createAgentStep(
  state: RunState,
  clock: Clock,
  kind: StepKind,
  role: Role,
  fields: Partial<Step> = {},
  task?: Task,
): Step | undefined {
  const startsFromTip = task?.base === undefined || (task.refresh && !task.merges);
  if (startsFromTip && isTipPending(state)) return undefined;
  const { host } = fields;
  const findIndex = (candidateRole: Role) => findAvailableAgentIndex(state, clock, candidateRole, host);
  const modelRole = listModelRoles(state, role, task).find((candidateRole) => findIndex(candidateRole) >= 0);
  if (!modelRole) return undefined;
  const agentIndex = findIndex(modelRole);
  const spec = listAgentCandidates(state, modelRole)[agentIndex];
  if (!spec) return undefined;

  const { attempts, interrupted } = task ?? state;
  const { name } = spec;
  const provider = getHostProviderId(host, spec.provider);
  const model = spec.modelIsDefault && state.rejectedModels.includes(spec.model ?? '') ? undefined : spec.model;
  const session = interrupted?.role === role && interrupted.provider === provider ? interrupted.session : undefined;
  const agent = {
    role,
    ...(modelRole !== role && { modelRole }),
    choice: agentIndex,
    name,
    provider,
    model,
    session,
    attempt: (attempts[getAttemptRole(role)] ?? 0) + 1,
  };
  const slot = interrupted && interrupted.host === host ? interrupted.slot : findFreeSlot(state, task?.lastSlot, host);
  return createStep(state, kind, { ...fields, agent, slot }, task);
}

/** Each host has its own provider logins, with separate usage limits and sessions. */
const getHostProviderId = (host: string | undefined, provider: string): string =>
  host ? `${provider}@${host}` : provider;

/** The index of the first available agent among the candidates for `role`, or -1. */
const findAvailableAgentIndex = (state: RunState, clock: Clock, role: Role, host?: string): number =>
  findExceededBudget(state)
    ? -1
    : listAgentCandidates(state, role).findIndex(({ provider }) =>
        clock.hasReached(state.outages[getHostProviderId(host, provider)]?.until ?? 0),
      );

export function findFreeSlot(state: RunState, preferredSlot?: number, host?: string): number {
  const slotOwners = [
    ...Object.values(state.inFlight).map(({ step }) => step),
    ...[state, ...listActiveTasks(state)].map(({ interrupted }) => interrupted),
  ];
  const usedSlots = new Set(slotOwners.map((owner) => (owner?.host === host ? owner?.slot : undefined)));
  if (preferredSlot !== undefined && !usedSlots.has(preferredSlot)) return preferredSlot;
  let slot = 0;
  while (usedSlots.has(slot)) slot += 1;
  return slot;
}

export function canRunChecks(state: RunState, host?: string): boolean {
  const runningChecks = Object.values(state.inFlight).filter(({ step }) => step.host === host && isCheckStep(step));
  return runningChecks.length < getCheckCapacity(state, host);
}
