import { getRemainingJobMs } from './jobs/job.ts';
import type { Policy } from './policy.ts';
import type { Role } from './roles.ts';
import type { RepoSpec } from './spec.ts';
import type { Phase, Repo, RunningStep, RunState } from './state.ts';
import type { StepOwner, Task } from './task.ts';
import { parseTaskArgument } from './task-argument.ts';
import { findUnpricedAgent } from './unpriced.ts';

/** Throws if the task does not exist. Use it for ids that come from `state`. */
export function getTask(state: RunState, id: string | undefined): Task {
  const task = findTask(state, id);
  if (!task) throw new Error(`The run has no task ${id}`);
  return task;
}

/** Safe for user-supplied ids, such as "constructor". */
export function findTask(state: RunState, id: string | undefined): Task | undefined {
  if (id === undefined) return undefined;
  const key = Object.hasOwn(state.tasks, id) ? id : parseTaskArgument(id);
  return Object.hasOwn(state.tasks, key) ? state.tasks[key] : undefined;
}

export function getRepo(state: RunState, name: string): Repo {
  const repo = state.repos[name];
  if (!repo) throw new Error(`The run has no repository ${name}`);
  return repo;
}

/** For a kind of run that works in one repository. */
export const getOnlyRepo = (state: RunState): Repo => getRepo(state, getFirstRepoName(state));

export const getFirstRepoName = (state: RunState): string => state.policy.repos[0]?.name ?? '';

export const findCurrentPhase = (state: RunState): Phase | undefined => state.phases.find((phase) => !phase.finished);

export const listActiveTasks = (state: RunState): Task[] => state.active.map((id) => getTask(state, id));

export const findRunningStep = ({ inFlight }: RunState, { running = '' }: StepOwner): RunningStep | undefined =>
  inFlight[running];

export const haveLanded = (state: RunState, ids: string[]): boolean =>
  ids.every((id) => state.tasks[id]?.next === 'done');

/** Whether the run waits for a decision about its plan, rather than for a fix. */
export const isHeldForPlan = ({ hold }: RunState): boolean =>
  hold?.code === 'questions' || hold?.code === 'plan_review' || hold?.code === 'approval';

export const isRoleEnabled = (state: RunState, role: Role): boolean => listAgentCandidates(state, role).length > 0;

export const listAgentCandidates = (state: RunState, role: Role): Policy['roles'][Role] =>
  state.policy.roles[role] ?? [];

/** The role that the task's next step calls, if it calls one. */
export const findNextRole = ({ next, role }: Task): Role | undefined =>
  DEFAULT_STEP_ROLES[next] && (role ?? DEFAULT_STEP_ROLES[next]);

const DEFAULT_STEP_ROLES: Partial<Record<Task['next'], Role>> = {
  execute: 'executor',
  debug: 'debugger',
  review: 'reviewer',
};

export const isTaskFinished = (task: Task): boolean =>
  task.next === 'done' || task.next === 'failed' || task.next === 'cancelled';

/** False for a merge, and for a task that a person added. A change of plan leaves those alone. */
export const isPlannedTask = ({ kind, requestId }: Task): boolean => kind !== 'base' && requestId === undefined;

/** Whether a person asked for the task's change, or made it. It has to pass the `verify` of every landed task. */
export const isFeedbackTask = ({ requestId, adoption }: Task): boolean => Boolean(requestId || adoption);

/** Whether a person's commits are queued for `repo`, or being merged into it. */
export const isAdopting = (state: RunState, repo: string): boolean =>
  getRepo(state, repo).adoptions !== undefined ||
  listActiveTasks(state).some((task) => task.adoption && task.repo === repo);

/** Whether the tip is about to get commits that new work should be based on. */
export const isTipPending = (state: RunState): boolean =>
  Object.values(state.repos).some((repo) => repo.needsBranchCheck || repo.updatesOnlyIfLanded) ||
  listActiveTasks(state).some(
    ({ next, kind, adoption }) => next === 'merge' && kind === 'base' && (adoption || state.restorePoint),
  );

export const hasChecks = (state: RunState, task: Task): boolean =>
  task.hasOwnChecks ||
  (task.kind !== 'research' && state.policy.repos.some((repo) => repo.name === task.repo && repo.hasChecks));

/** The debugger continues the executor's work, so they share one attempt counter. */
export const getAttemptRole = (role: Role): Role => (role === 'debugger' ? 'executor' : role);

/** The executor's attempt count or, if the task has none, the highest count of any role. */
export const countAttempts = ({ attempts }: Task): number =>
  attempts.executor ?? Math.max(0, ...Object.values(attempts).map(Number));

/** Returns the exceeded budget, if any, or `unpriced` if `budget.usd` cannot be enforced. */
export function findExceededBudget(state: RunState): 'usd' | 'unpriced' | 'tokens' | 'time' | 'job_hours' | undefined {
  const { spend, activeDurationMs } = state;
  const { budget } = state.policy;
  // The tolerance absorbs floating-point rounding.
  if (budget.usd !== undefined && spend.usd >= budget.usd - 1e-9) return 'usd';
  if (findUnpricedAgent(state)) return 'unpriced';
  if (budget.tokens !== undefined && spend.tokens >= budget.tokens) return 'tokens';
  if (budget.ms !== undefined && activeDurationMs >= budget.ms) return 'time';
  return getRemainingJobMs(state) <= 0 ? 'job_hours' : undefined;
}

/** Nothing is left to run or to merge, in this phase or from the base. */
export const isDrained = (state: RunState): boolean =>
  state.backlog.length + state.active.length === 0 && !Object.values(state.repos).some((repo) => repo.needsBaseUpdate);

/** Exponential backoff: `initialMs`, doubled for each attempt and capped at `maxMs`. `attemptIndex` starts at 0. */
export const computeBackoffMs = (attemptIndex: number, initialMs: number, maxMs: number): number =>
  Math.min(initialMs * 2 ** attemptIndex, maxMs);

/** From 1 second to 2 hours. Each interval, and so the detection latency, is about a fifth of the elapsed wait. */
export const computePollDelayMs = (pollCount: number): number =>
  Math.round(computeBackoffMs(pollCount / 4, 1000, 2 * 3_600_000));

/** The optional commands of `repo` that failed on the base. One that the user has configured since is not optional. */
export function listSkippedCommands(state: RunState, { name, optional }: RepoSpec): string[] {
  const { baseChecked, skippedCommands = [] } = state.repos[name] ?? {};
  return baseChecked ? skippedCommands.filter((command) => optional?.includes(command)) : [];
}

export function omitSkippedCommands(state: RunState, repo: RepoSpec): RepoSpec {
  const skipped = listSkippedCommands(state, repo);
  if (skipped.length === 0) return repo;
  const isKept = (command: string) => !skipped.includes(command);
  return { ...repo, setup: repo.setup.filter(isKept), verify: repo.verify.filter(isKept) };
}
