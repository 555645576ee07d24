import { computeBackoffMs, getAttemptRole, getTask } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { Outcome, Step } from '../steps.ts';
import type { StepOwner } from '../task.ts';

/**
 * After this many consecutive process losses, the step itself is taken to be the cause, such as by exhausting memory.
 */
const MAX_PROCESS_LOSSES = 8;

/**
 * Schedules a retry of an interrupted `step`. The attempt is not counted unless `outcome.result` is `timeout`. Returns
 * undefined if the step is retried, and otherwise the outcome to apply.
 */
export function applyInterruption(
  state: RunState,
  owner: StepOwner,
  step: Step,
  outcome: Outcome,
): Outcome | undefined {
  const { agent, host, slot } = step;
  const previous = owner.interrupted;
  owner.interrupted = undefined;
  if (!scheduleRetry(state, owner, step, outcome)) {
    if (outcome.result !== 'lost') owner.processLossCount = 0;
    return outcome.result === 'lost' || outcome.result === 'timeout' ? { ...outcome, result: 'failed' } : outcome;
  }
  if (!agent || slot === undefined) return undefined;
  if (outcome.result !== 'timeout') decrementAttemptCount(owner, step);
  const session = outcome.session ?? agent.session;
  owner.interrupted = session ? { host, slot, role: agent.role, provider: agent.provider, session } : previous;
  return undefined;
}

/** Retries a merge whose checks were interrupted. The run is held after `MAX_PROCESS_LOSSES` consecutive losses. */
export function applyMergeInterruption(state: RunState, step: Step, outcome: Outcome): void {
  for (const { task: id } of step.candidates ?? []) {
    const task = getTask(state, id);
    if (scheduleRetry(state, task, step, outcome)) continue;
    task.processLossCount = 0;
    if (outcome.result === 'lost')
      state.hold ??= { code: 'trouble', note: 'The checks of the merged tree are killed each time.', step: step.key };
  }
}

export function decrementAttemptCount(owner: StepOwner, { agent }: Step): void {
  if (agent) owner.attempts[getAttemptRole(agent.role)] = agent.attempt - 1;
}

function scheduleRetry(state: RunState, owner: StepOwner, { agent, key }: Step, outcome: Outcome): boolean {
  switch (outcome.result) {
    case 'stopped':
      return true;
    case 'lost':
      return ++owner.processLossCount < MAX_PROCESS_LOSSES;
    case 'timeout':
      return ++owner.invalidResultCount <= state.policy.limits.failures;
    case 'limited':
      if (agent) startOutage(state, agent.provider, outcome);
      return true;
    case 'refused':
      state.hold ??= { code: 'agent', note: outcome.note, step: key };
      return true;
    case 'model_rejected':
      if (agent?.model && !state.rejectedModels.includes(agent.model)) state.rejectedModels.push(agent.model);
      return true;
    default:
      if (agent && (state.outages[agent.provider]?.until ?? 0) <= state.updatedAt) delete state.outages[agent.provider];
      return false;
  }
}

function startOutage(state: RunState, provider: string, { until, note }: Outcome): void {
  const now = state.updatedAt;
  const outage = state.outages[provider] ?? { until: 0, count: 0 };
  // Concurrent tasks report the same outage, which is counted once.
  if (outage.until > now) {
    outage.until = Math.max(outage.until, until ?? 0);
    return;
  }
  // A reset time in the past must not cause a busy loop.
  const backoffUntil = now + computeBackoffMs(outage.count, until === undefined ? 15_000 : 1000, 30 * 60_000);
  state.outages[provider] = { until: until && until > now ? until : backoffUntil, count: outage.count + 1, note };
}
