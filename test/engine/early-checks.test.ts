import { describe, expect, test } from 'vitest';
import { createPipelineRun, TimedRun } from './rules/timed-run.ts';

const listEarlyChecks = (run) => run.steps.filter(({ kind }) => kind === 'premerge');
const listMergeDurations = (run) =>
  run.steps.filter(({ kind }) => kind === 'merge').map(({ startedAt, endsAt }) => endsAt - startedAt);

describe('a likely merge is checked during the review', () => {
  test('so that the pipeline takes only the baseline check longer than its sequential bound', () => {
    const run = createPipelineRun().runUntil();
    expect([run.state.ended, run.state.spend.calls, run.now]).toEqual(['completed', 44, 47_000]);
  });

  test('and again when another task lands first', () => {
    const script = ({ kind, task }) => (kind === 'review' && task === 'A' ? { ms: 9000 } : undefined);
    const run = new TimedRun({ A: [], B: [] }, { script }).runUntil();
    expect(listMergeDurations(run)).toEqual([0, 0]);
  });

  test('and an approval waits for that check instead of repeating it', () => {
    const script = ({ kind, task }) => (kind === 'review' ? { ms: task === 'A' ? 400 : 700 } : undefined);
    const run = new TimedRun({ A: [], B: [] }, { script }).runUntil();
    expect(listMergeDurations(run)).toEqual([0, 0]);
  });

  test('but not during a short one', () => {
    const script = ({ kind }) => (kind === 'review' ? { ms: 100 } : undefined);
    expect(listEarlyChecks(new TimedRun({ A: [], B: [] }, { script }).runUntil())).toEqual([]);
  });
});

describe('an early check', () => {
  test('that fails costs no call, and leaves the decision to the merge', () => {
    const script = ({ kind }) => (kind === 'premerge' ? { result: 'failed' } : undefined);
    const run = new TimedRun({ A: [], B: [] }, { script }).runUntil();
    expect(listEarlyChecks(run)).not.toEqual([]);
    expect([run.state.ended, run.state.spend.calls]).toEqual(['completed', 4]);
  });

  test('leaves its capacity to an executor that is still running', () => {
    const durationsMs = { 'C execute': 9000, 'A review': 60_000, 'B review': 60_000, 'undefined premerge': 30_000 };
    const script = ({ kind, task }) => ({ ms: durationsMs[`${task} ${kind}`] });
    const run = new TimedRun({ A: [], B: [], C: [] }, { script, parallelChecks: 1 }).runUntil();
    const [check] = run.listSteps('C', 'check');
    expect([check.startedAt, listEarlyChecks(run)[0].startedAt]).toEqual([10_000, check.endsAt]);
  });

  test('is not needed for a task that was checked on the tip', () => {
    expect(listEarlyChecks(new TimedRun({ A: [], B: ['A'] }).runUntil())).toEqual([]);
  });
});
