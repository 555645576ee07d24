import { isResourceUnreachable, listJobs } from './jobs/job.ts';
import { isRepositoryMissing } from './missing-repository.ts';
import type { RunModel } from './model.ts';
import { listBlockedTasks } from './progress.ts';
import { findExceededBudget } from './selectors.ts';
import type { BlockingReason, RunState } from './state.ts';
import type { Task } from './task.ts';
import { formatTaskArgument } from './task-argument.ts';

/** The commands that the user can run next, most likely first. `…` and upper-case words are placeholders. */
export function getSuggestedCommands(model: RunModel, state: RunState, id: string): string[] {
  const defaults = getDefaultCommands(state);
  const commands = model.getSuggestedCommands?.(state, defaults) ?? defaults;
  // A plain `resume` would fail again on the repository's old path.
  const resume = isRepositoryMissing(state) ? 'resume --config FILE' : 'resume';
  return formatCommands(
    commands.map((command) => (command === 'resume' ? resume : command)),
    id,
  );
}

/** The commands for one `task` of run `id`. Unless the task is blocked, they end with the run's. */
export function getTaskCommands(model: RunModel, state: RunState, task: Task, id: string): string[] {
  const name = formatTaskArgument(task.id);
  const isBlocked = task.next === 'blocked' && !state.ended && !state.aborting;
  const commands = [
    ...(isBlocked ? getUnblockCommands(task) : []),
    ...(task.commit && task.commit !== task.emptyCommit ? [`diff ${name}`] : []),
    ...(task.stepCount > 0 ? [`logs ${name}${task.running ? ' --follow' : ''}`] : []),
  ];
  return [...new Set([...formatCommands(commands, id), ...(isBlocked ? [] : getSuggestedCommands(model, state, id))])];
}

const formatCommands = (commands: string[], id: string): string[] =>
  [...new Set(commands)].map((command) => `codearmy ${command.replace(/^\w+/, (verb) => `${verb} ${id}`)}`);

const COMMANDS_BY_HOLD_REASON: Record<BlockingReason['code'], string[]> = {
  red_base: ['resume', 'resume --allow-red-base'],
  measure: ['resume', 'abort'],
  questions: ['answer "…"'],
  plan_review: ['answer "…"', 'approve'],
  no_plan: ['resume', 'replan "…" --plan FILE'],
  approval: ['approve', 'answer "…"'],
  rounds: ['answer "…"', 'replan "…"'],
  no_verdict: ['resume', 'resume --config FILE'],
  agent: ['resume', 'resume --env', 'resume --config FILE'],
  trouble: ['resume'],
  sync: ['resume', 'resume --env', 'resume --config FILE'],
};

function getDefaultCommands(state: RunState): string[] {
  if (state.ended) return state.ended === 'completed' ? ['diff', 'land'] : ['diff'];
  if (state.aborting) return ['watch'];
  const hasPublishError = Object.values(state.repos).some((repo) => repo.publishError);
  return [
    ...(getBudgetCommands(state) ?? (state.paused || hasPublishError ? ['resume'] : [])),
    ...getHoldCommands(state),
    ...(listJobs(state).some(isResourceUnreachable) ? ['resume', 'resume --config FILE', 'resume --env'] : []),
    ...listBlockedTasks(state).slice(0, 3).flatMap(getUnblockCommands),
    ...(state.paused ? ['abort'] : state.isAwaitingInput || state.hold ? [] : ['watch']),
  ];
}

function getHoldCommands({ hold, repos }: RunState): string[] {
  // An installer may extend PATH, which a plain `resume` does not pick up. No task can supply the program.
  if (hold?.code === 'red_base' && Object.values(repos).some((repo) => repo.lacksProgram))
    return ['resume --env', 'resume --config FILE'];
  return hold ? COMMANDS_BY_HOLD_REASON[hold.code] : [];
}

function getBudgetCommands(state: RunState): string[] | undefined {
  const exceededBudget = findExceededBudget(state);
  if (exceededBudget === 'usd') return [`resume --budget ${Math.ceil(state.spend.usd * 2) || 1}`];
  return exceededBudget && ['resume --config FILE'];
}

function getUnblockCommands({ id: taskId, reason }: Task): string[] {
  const id = formatTaskArgument(taskId);
  const answer = `answer "…" --task ${id}`;
  if (reason?.code === 'takeover') return [`submit ${id}`, `takeover ${id}`, `retry ${id}`, `cancel ${id}`];
  if (reason?.code === 'approval') return [`diff ${id}`, `approve --task ${id}`, answer, `cancel ${id}`];
  return [...(reason?.code === 'question' ? [answer] : [`retry ${id}`, answer]), `cancel ${id}`];
}
