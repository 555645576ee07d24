import type { WorkReply } from '../../engine/replies.ts';
import type { Submission } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import { listChanges } from '../../platform/git/diff.ts';
import { runGit } from '../../platform/git/git.ts';
import { tryRebaseChange } from '../../platform/git/rebase.ts';
import { containsCommit } from '../../platform/git/refs.ts';
import { markAgentStart } from '../../platform/git/workspace.ts';
import { getCheckout } from '../../platform/git/worktree/git-dirs.ts';
import type { AgentResponse } from './agent-call.ts';
import type { StepContext } from './context.ts';
import { prepareWorkspace } from './workspace.ts';

/**
 * Writes the files of `submission` into the step's worktree, as an agent would have. They then pass through the same
 * snapshot, edit filter and inspection. `response` takes the place of the agent's.
 */
export async function applySubmission(
  context: StepContext,
  task: Task,
  submission: Submission,
): Promise<{ base: string; commit: string; response: AgentResponse }> {
  const [clone, worktree] = [context.getClone(), context.getWorktree()];
  const { base, commit } = await resolveCommits(context, task, submission.commit);
  await prepareWorkspace(context, 'submission', { commit: base, setup: false });
  await markAgentStart(worktree);
  const { agentGitDir, options } = getCheckout(clone, worktree);
  // The snapshot reads force-added files from the agent's index.
  const variables = { ...options.variables, GIT_INDEX_FILE: `${agentGitDir}/index` };
  await runGit(worktree, ['read-tree', '--reset', '-u', commit], { ...options, variables });

  const isUnchanged =
    task.kind !== 'research' && (await listChanges(clone, task.conflicted ?? base, commit)).length === 0;
  const summary = ['A person took this task over, and submitted the change.', submission.message].join(' ').trim();
  const reply: WorkReply = { status: isUnchanged ? 'unchanged' : 'done', summary };
  return { base, commit, response: { kind: 'replied', reply, text: summary } };
}

/** Rebases `commit` onto the tip if it applies cleanly. Otherwise its base is the last result commit that it contains. */
async function resolveCommits(context: StepContext, task: Task, commit: string) {
  if (task.merges) return { base: context.base, commit };
  const stackBase = await findStackBase(context, task, commit);
  if (stackBase) {
    context.outcomeFields.isStacked = true;
    return { base: stackBase, commit };
  }
  const { tip } = context;
  const clone = context.getClone();
  const base = (await runGit(clone.dir, ['merge-base', tip, commit], clone)).trim();
  const rebasedCommit = base === tip || task.conflicted ? undefined : await tryRebaseChange(clone, commit, tip);
  return rebasedCommit ? { base: tip, commit: rebasedCommit } : { base, commit };
}

/** The latest base of `task` in the history of `commit` that holds other tasks' work, which is not the person's change. */
async function findStackBase(context: StepContext, { id }: Task, commit: string): Promise<string | undefined> {
  const bases = context.record.history
    .getTaskSteps(id)
    .flatMap(({ step, outcome }) => (step.stack?.length && outcome?.base) || []);
  for (const base of bases.reverse()) if (await containsCommit(context.getClone(), commit, base)) return base;
  return undefined;
}
