import { describe, expect, test } from 'vitest';
import { formatStackingStop, formatTaskStatusReason } from '../../src/engine/explain.ts';
import { computeTaskStatus } from '../../src/engine/status.ts';
import { createPipelineRun, TimedRun } from './rules/timed-run.ts';

const CHAIN = { A: [], B: ['A'] };

/** A run in which the first review of each of `reworkedIds` takes 20 s and asks for a rework. */
function createReworkRun(needsById, reworkedIds, { script = () => undefined, ...settings } = {}) {
  const isReworked = ({ kind, task, agent }) => kind === 'review' && reworkedIds.includes(task) && agent.attempt === 1;
  return new TimedRun(needsById, {
    stack: true,
    ...settings,
    script: (step) => (isReworked(step) ? { result: 'rework', ms: 20_000 } : script(step)),
  });
}

/** Runs until B has passed its checks, while A is still in its first review. */
function startStackedChain(settings) {
  const run = createReworkRun(CHAIN, ['A'], settings);
  return run.runUntil(() => run.state.tasks.B?.next === 'review');
}

const describeTask = ({ state, now }, id) => [
  computeTaskStatus(state, state.tasks[id], now),
  formatTaskStatusReason(state, state.tasks[id], 'en', now),
];

const conflictAfterRework = ({ kind, isUpstreamChanged, stack }) =>
  kind === 'restack' && isUpstreamChanged ? { result: stack.length > 0 ? 'waiting' : 'conflict' } : undefined;

describe('a stacked task', () => {
  test('shortens the pipeline from 47 s to 33 s, with the same calls', () => {
    const run = createPipelineRun({ stack: true }).runUntil();
    expect([run.state.ended, run.state.spend.calls, run.now]).toEqual(['completed', 44, 33_000]);
  });

  test('starts on the work of all its dependencies, once the last has passed its checks', () => {
    const run = createReworkRun({ A: [], B: [], C: ['A', 'B'] }, ['A', 'B']).runUntil();
    const [{ startedAt, base }] = run.listSteps('C', 'execute');
    expect(startedAt).toBe(run.listSteps('B', 'check')[0].endsAt);
    expect(run.getEdits(base)).toEqual({ A: 'A.1.execute', B: 'B.1.execute' });
  });

  test('leaves a free slot to a task whose dependencies have landed', () => {
    const run = createReworkRun({ A: [], B: ['A'], C: [], D: [] }, ['A'], { parallel: 2 }).runUntil();
    expect(run.listSteps('B')[0].startedAt).toBeGreaterThan(run.listSteps('D')[0].startedAt);
  });

  test('is shown as waiting for its dependency, not for a review', () => {
    expect(describeTask(startStackedChain(), 'B')).toEqual([
      'waiting',
      'It is stacked on the unlanded work of A, and waits for it.',
    ]);
  });

  test('does not start in the last fifth of a budget', () => {
    const run = createReworkRun(CHAIN, ['A'], { budget: { usd: 0.6 } }).runUntil();
    expect([run.listCalledRoles('A'), run.listSteps('B')]).toEqual([['executor', 'reviewer'], []]);
  });

  test('waits without a call if its dependencies conflict with each other', () => {
    const script = ({ stack }) => (stack?.length > 0 ? { result: 'waiting' } : undefined);
    const run = createReworkRun({ A: [], B: [], C: ['A', 'B'] }, ['A', 'B'], { script }).runUntil();
    expect(run.listCalledRoles('C')).toEqual(['executor', 'reviewer']);
    expect(run.getEdits(run.listSteps('C', 'execute')[0].base)).toEqual({ A: 'A.4.execute', B: 'B.4.execute' });
  });
});

describe('after a rework upstream', () => {
  test('a stacked task is checked and reviewed on the new version, with no other call', () => {
    const run = startStackedChain().runUntil();
    expect(run.listCalledRoles('B')).toEqual(['executor', 'reviewer']);
    for (const kind of ['check', 'review'])
      expect(run.getEdits(run.listSteps('B', kind).at(-1).commit).A).toBe('A.4.execute');
  });

  test('a conflict costs one call, once the dependency has landed', () => {
    const run = startStackedChain({ script: conflictAfterRework }).runUntil();
    expect(run.listCalledRoles('B')).toEqual(['executor', 'executor', 'reviewer']);
    expect(run.listSteps('B', 'execute')[1].base).toMatch(/^A@/);
    expect(formatStackingStop(run.state, 'en')).toBeUndefined();
  });

  test('a second wasted call stops stacking, and the run says so', () => {
    const needsById = { A: [], B: ['A'], C: [], D: ['C'], E: ['B', 'D'], F: ['E'] };
    // E cannot be stacked, so F is the first task that could start after the second conflict.
    const script = (step) =>
      step.task === 'E' && step.stack?.length ? { result: 'waiting' } : conflictAfterRework(step);
    const run = createReworkRun(needsById, ['A', 'C'], { script }).runUntil();
    expect(formatStackingStop(run.state, 'en')).toMatch(/^Stacking has stopped.* 2 calls/);
    expect([run.state.ended, run.listSteps('F', 'execute')[0].base]).toEqual([
      'completed',
      expect.stringMatching(/^E@/),
    ]);
  });
});

describe('when a dependency is dropped', () => {
  test('by cancel, the stacked work is kept and reported', () => {
    const run = startStackedChain().sendControl({ command: 'cancel', task: 'A' }).runUntil();
    expect([run.getEdits(), run.getEdits(run.state.tasks.B.commit).B]).toEqual([{}, 'B.2.execute']);
    expect(describeTask(run, 'B')).toEqual(['cancelled', expect.stringContaining('Its work is kept')]);
  });

  test('by a replan that keeps the stacked task, only its own work lands', () => {
    const run = startStackedChain();
    run.needsById = { B: [] };
    run.sendControl({ command: 'replan', plan: 'second', keepsTasks: true }).runUntil();
    expect([run.getEdits(), run.listCalledRoles('B')]).toEqual([{ B: 'B.2.execute' }, ['executor', 'reviewer']]);
    expect(run.getEdits(run.listSteps('B', 'check').at(-1).commit)).toEqual({ B: 'B.2.execute' });
  });

  test('by its failure, the stacked task waits, and continues after a retry', () => {
    const run = startStackedChain({ limits: { failures: 0, reworks: 0 } }).runUntil();
    expect(describeTask(run, 'B')).toEqual(['waiting', expect.stringContaining('A, which is blocked')]);
    run.sendControl({ command: 'retry', task: 'A' }).runUntil();
    expect([run.state.ended, run.listCalledRoles('B')]).toEqual(['completed', ['executor', 'reviewer']]);
  });
});

test('a replan that keeps a stack repeats none of its calls', () => {
  const run = startStackedChain().sendControl({ command: 'replan', plan: 'second', keepsTasks: true }).runUntil();
  expect([run.state.ended, run.listCalledRoles('B')]).toEqual(['completed', ['executor', 'reviewer']]);
});
