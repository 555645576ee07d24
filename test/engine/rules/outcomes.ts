import type { Step } from '../../../src/engine/steps.ts';

/** The results with which each kind of step can fail, other than by interruption. */
export const FAILURES = {
  baseline: ['failed'],
  plan: ['failed', 'questions', 'timeout'],
  plan_review: ['rework', 'failed', 'needs_human', 'timeout'],
  execute: ['failed', 'unchanged', 'blocked', 'waiting', 'timeout'],
  debug: ['failed', 'unchanged', 'blocked', 'waiting', 'timeout'],
  check: ['failed'],
  review: ['rework', 'failed', 'timeout'],
  premerge: ['failed'],
  merge: ['conflict'],
  recheck: ['rework'],
  milestone: ['rework', 'failed', 'timeout'],
  accept: ['rework', 'failed', 'timeout'],
};

const REVIEW_STEP_KINDS = ['plan_review', 'review', 'milestone', 'accept'];
const OTHER_RESULTS = {
  job: ['running', 'vanished', 'unreachable'],
  poll: ['failed'],
  merge: ['checks'],
  follow: ['moved'],
  publish: ['blocked', 'committed', 'amended'],
};

export const getSuccessResult = ({ kind }: Step) => (REVIEW_STEP_KINDS.includes(kind) ? 'approve' : 'done');

/** All results of this step other than success. */
export function listFailureOutcomes({ kind, agent, slot, stack, commit }: Step, isStopping: boolean): string[] {
  if (stack?.length) return ['waiting'];
  if (stack) return [commit ? 'conflict' : 'done', ...(isStopping ? ['stopped'] : [])];
  return [
    ...(FAILURES[kind] ?? []),
    ...(OTHER_RESULTS[kind] ?? []),
    ...(slot === undefined ? [] : ['lost', 'refused']),
    ...(agent ? ['limited'] : []),
    ...(agent?.model ? ['model_rejected'] : []),
    ...(isStopping ? ['stopped', 'stopped', 'stopped'] : []),
  ];
}

/** The outcome that a real step returns for `result`. `variant` selects the optional fields. */
export function createOutcome(step: Step, result: string, variant: number, now: number) {
  const { key, kind, agent, candidates } = step;
  const includeIfOdd = (value) => (variant % 2 ? value : undefined);
  if (result === 'moved') return { result: 'done', commit: `base@${key}` };
  if (result === 'committed' || result === 'amended') {
    const graft = result === 'amended' ? `graft@${key}` : undefined;
    return { result: 'unchanged', adoption: { head: `person@${key}`, graft, removedTasks: [] } };
  }
  if (step.stack) return createRestackOutcome(step, result);
  if (step.job) {
    const end = step.job.act === 'cancel' ? 'cancelled' : 'succeeded';
    const state = { done: end, running: 'running', vanished: 'lost' }[result];
    return state ? { result: 'done', job: { state } } : { result: 'failed', note: result };
  }
  if (candidates && ['done', 'conflict', 'checks'].includes(result)) {
    const rejected = result === 'done' ? [] : candidates.filter((_, index) => variant % 2 || index === 0);
    return {
      result: 'done',
      landed: candidates
        .filter((candidate) => !rejected.includes(candidate))
        .map(({ task }) => ({ task, commit: `${task}@${key}` })),
      returned: rejected.map(({ task }) => ({
        task,
        base: step.tips[step.repo],
        commit: key,
        why: result,
        note: result,
      })),
    };
  }
  return {
    result,
    ms: 1000,
    ...(agent && { usage: { usd: variant % 3 === 2 ? null : 0.5, tokens: 10 }, session: includeIfOdd(key) }),
    ...(agent && result === 'failed' && { isProviderError: includeIfOdd(true) }),
    ...((kind === 'execute' || kind === 'debug') && { commit: key, base: step.base }),
    ...((result === 'waiting' || result === 'limited') && { until: includeIfOdd(now + 30_000) }),
    ...(result === 'waiting' && variant % 3 === 2 && { order: { resource: 'local', trees: [] } }),
  };
}

function createRestackOutcome({ key, task, repo, tips, stack, commit }: Step, result: string) {
  const base = stack.length > 0 ? `stack@${key}` : tips[repo];
  if (result === 'conflict')
    return { result: 'done', returned: [{ task, base, commit: key, why: result, note: result }] };
  return result === 'done' ? { result, base, commit: commit && key } : { result };
}

/** The outline of `draft`, as the adopt step returns it. A replan numbers its tasks from 0 again, so that ids recur. */
export function createOutline(draft, { name, prefix, repos, tasks: existingTasks }) {
  const ids: string[] = [];
  const tasks = draft.flatMap((phase, index) =>
    phase.map(({ needs, repo, isResearch, hasOwnChecks, scopes }) => {
      const id = `${prefix}${ids.length}`;
      const task = {
        id,
        phase: `${name}-P${index}`,
        title: id,
        repo: repos[repo % repos.length].name,
        hasOwnChecks,
        scopes,
        kind: isResearch ? 'research' : 'code',
        needs: [...new Set(needs.flatMap((need) => ids[need % ids.length] ?? []))],
      };
      const existing = existingTasks[id];
      if (existing && ['repo', 'kind', 'hasOwnChecks'].every((key) => existing[key] === task[key]))
        task.isUnchanged = true;
      ids.push(id);
      return task;
    }),
  );
  return {
    phases: draft.map((_, index) => ({ id: `${name}-P${index}`, title: 'A phase' })),
    tasks: tasks.filter(({ id }) => existingTasks[id]?.next !== 'done'),
  };
}
