import fc from 'fast-check';
import { expect, test } from 'vitest';
import { countTasksByStatus, listTasks, listUnverifiedRepos } from '../../../src/engine/progress.ts';
import { computeTaskStatus } from '../../../src/engine/status.ts';
import { getSuggestedCommands } from '../../../src/engine/suggested-commands.ts';
import { trialsModel } from '../../../src/kinds/trials/model/index.ts';
import { createExactMeasure, createPercentAmount, GOAL, TrialsSimulator } from './simulator.ts';

const GATED_GOAL = { ...GOAL, gates: [{ metric: 'acc', direction: 'higher', budget: createPercentAmount(1) }] };
const FASTER_METRICS = { 'trial-1': { ms: 50 }, 'trial-2': { ms: 60 }, 'trial-3': { ms: 70 } };
const BLOCKING_OUTCOME = { result: 'rework', note: 'It leaks', trials: { stance: 'blocking' } };
const createReviewContribution = (stance: string) => ({
  contribution: { type: 'review', stance, reviewer: 'me', note: 'Why' },
});
const isConfirming = (step) => step.job?.purpose === 'confirm';

test('gates come before ranking, and only trials that pass them cost a review', () => {
  const table = { base: { acc: 1 }, 'trial-1': { ms: 10, acc: 0.98 }, 'trial-2': { ms: 80, acc: 0.99 } };
  const simulator = new TrialsSimulator({
    goal: GATED_GOAL,
    panel: ['a', 'b'],
    measure: createExactMeasure(table),
  }).run();
  expect(simulator.verdictReasons).toEqual(['over_budget', 'confirmed', 'no_gain']);
  expect([simulator.countSteps('review'), simulator.countSteps('review', 'trial-2'), simulator.state.ended]).toEqual([
    2,
    2,
    'completed',
  ]);
  expect(simulator.steps.findIndex((step) => step.agent)).toBeGreaterThan(
    simulator.steps.findIndex((step) => step.kind === 'tally'),
  );
});

test('a tie goes to the secondary metric, and then to the smaller change', () => {
  const goal = { ...GOAL, secondary: [{ name: 'mb', direction: 'lower' }] };
  const table = { base: { mb: 9 }, 'trial-1': { ms: 50 }, 'trial-2': { ms: 50, mb: 5 }, 'trial-3': { ms: 50, mb: 5 } };
  const overrideOutcome = ({ kind, task }) =>
    kind === 'execute' && task === 'trial-3' ? { commit: task, trials: { lines: 2 } } : undefined;
  expect(new TrialsSimulator({ goal, overrideOutcome, measure: createExactMeasure(table) }).run().verdicts).toEqual([
    'hold',
    'hold',
    'merge',
  ]);
});

test('trials are assigned to resources round-robin, and are compared with the baseline of their resource', () => {
  const table = createExactMeasure({ 'trial-1': { ms: 90 }, 'trial-2': { ms: 50 } });
  const measureTrial = (trial, _, resource) => ({ ms: table(trial).ms / (resource === 'gpu' ? 10 : 1) });
  const simulator = new TrialsSimulator({
    resources: ['gpu', 'local'],
    measure: measureTrial,
    policy: { resources: { gpu: { capacity: 1 } } },
  }).run();
  expect(simulator.state.trials.trials.map(({ resource }) => resource)).toEqual(['gpu', 'local', 'gpu']);
  expect(simulator.verdictReasons).toEqual(['outranked', 'confirmed', 'no_gain']);
});

test('a leader whose confirmation fails is replaced by the next trial', () => {
  let runs = 0;
  const retestValues = { 'trial-1': () => 99 + (++runs % 2 ? 9 : -9), 'trial-2': () => 101 };
  const measureTrial = (trial, purpose) =>
    purpose === 'confirm' && retestValues[trial]
      ? { ms: retestValues[trial]() }
      : createExactMeasure(FASTER_METRICS)(trial);
  expect(new TrialsSimulator({ measure: measureTrial }).run().verdicts).toEqual([
    'needs-more-evidence',
    'reject',
    'merge',
  ]);
});

test("the winner is the next round's baseline, and a budget cannot be spent again each round", () => {
  const table = {
    base: { acc: 1 },
    'trial-1': { ms: 50, acc: 0.992 },
    'trial-3': { ms: 60 },
    'trial-4': { ms: 40, acc: 0.985 },
  };
  const simulator = new TrialsSimulator({
    goal: GATED_GOAL,
    rounds: 2,
    hypothesisCount: 2,
    measure: createExactMeasure(table),
  }).run();
  expect(simulator.verdictReasons).toEqual(['confirmed', 'no_gain', 'no_gain', 'over_budget']);
  expect(simulator.steps.find(({ task }) => task === 'trial-3').base).toBe('trial-1');
});

test('a blocking finding is reworked, measured and reviewed again; an unresolved one rejects; a missing verdict blocks', () => {
  let first = true;
  const overrideOutcome = ({ kind, task, agent }) => {
    if (kind !== 'review' || agent.role !== 'b') return undefined;
    if (task === 'trial-3') return { result: 'failed' };
    const blocks = task === 'trial-1' || first;
    first &&= task !== 'trial-2';
    return blocks ? BLOCKING_OUTCOME : undefined;
  };
  const simulator = new TrialsSimulator({
    panel: ['a', 'b'],
    overrideOutcome,
    measure: createExactMeasure(FASTER_METRICS),
  }).run();
  expect([simulator.state.isAwaitingInput, simulator.verdictReasons]).toEqual([
    true,
    ['blocking', undefined, 'blocked'],
  ]);
  simulator.sendControl('cancel', { task: 'trial-3' });
  expect(simulator.run().verdicts).toEqual(['reject', 'merge', 'aborted']);
  expect([simulator.countSteps('execute', 'trial-2'), simulator.countSteps('review', 'trial-2')]).toEqual([2, 4]);
});

test('a missing metric, a failed check and a job that is lost or hangs never pass', () => {
  const overrideOutcome = ({ kind, task, job }) => {
    if (kind === 'check' && task === 'trial-2') return { result: 'failed' };
    const status = { 'trial-3': { state: 'lost' }, 'trial-4': { state: 'running', ms: 2e6 } }[job?.task];
    return status && job.act !== 'cancel' ? { job: status } : undefined;
  };
  const simulator = new TrialsSimulator({
    hypothesisCount: 4,
    overrideOutcome,
    measure: (trial) => (trial === 'trial-1' ? {} : { ms: trial ? 1 : 100 }),
  }).run();
  expect([simulator.verdictReasons, simulator.countSteps('record'), simulator.state.ended]).toEqual([
    ['missing', 'checks', 'unmeasured', 'crashed'],
    1,
    'completed',
  ]);
});

test('a confirmation that hangs is stopped, and the next trial is confirmed', () => {
  const overrideOutcome = ({ job }) => {
    if (job?.act === 'cancel' || !job) return undefined;
    const hangs = job.task === 'trial-1' && job.purpose === 'confirm';
    return { job: hangs ? { state: 'running', ms: simulator.now } : { state: 'succeeded', ms: 1e5 } };
  };
  const simulator = new TrialsSimulator({
    overrideOutcome,
    confirmScale: 4,
    measure: createExactMeasure({ ...FASTER_METRICS, 'trial-3': {} }),
  });
  expect(simulator.run().verdictReasons).toEqual(['unmeasured', 'confirmed', 'no_gain']);
  expect(simulator.now).toBeGreaterThan(8e6);
  expect(listTasks(simulator.state).map((task) => computeTaskStatus(simulator.state, task, 0))).toEqual([
    'set_aside',
    'done',
    'rejected',
  ]);
  expect(countTasksByStatus(simulator.state)).toMatchObject({ done: 1, lost: 2, failed: 0, cancelled: 0 });
});

test('the result is verified only if the checks pass with the experiment log committed', () => {
  const getFinalState = (recheck, stop?: string) => {
    const simulator = new TrialsSimulator({
      measure: createExactMeasure(FASTER_METRICS),
      overrideOutcome: ({ kind }) => (kind === 'recheck' ? recheck : undefined),
    });
    if (stop) simulator.run(isConfirming).sendControl(stop);
    const { state } = simulator.run();
    return [state.ended, listUnverifiedRepos(state), state.trials.failedChecks];
  };
  expect(getFinalState({})).toEqual(['completed', [], undefined]);
  expect(getFinalState({ result: 'rework', note: 'Not formatted' })).toEqual(['completed', ['app'], 'Not formatted']);
  expect(getFinalState({}, 'abort')).toEqual(['aborted', [], undefined]);
});

test('steering ranks again, even during a confirmation, and reviews trials that become eligible', () => {
  const goal = { ...GATED_GOAL, secondary: [{ name: 'decode', direction: 'lower' }] };
  const table = { base: { acc: 1, decode: 9 }, 'trial-1': { ms: 50, decode: 8 }, 'trial-2': { decode: 2, acc: 0.96 } };
  const simulator = new TrialsSimulator({
    goal,
    hypothesisCount: 2,
    panel: ['a'],
    measure: createExactMeasure(table),
  }).run(isConfirming);
  expect(simulator.sendControl('steer', { message: 'primary_metric=decod' })).toContain('nearest one is "decode"');
  expect(simulator.sendControl('steer', { message: 'primary_metric=decode acc_budget=5%' })).toBeUndefined();
  expect([simulator.run().verdicts, simulator.countSteps('review', 'trial-2')]).toEqual([['hold', 'merge'], 1]);
});

test('accept chooses the candidate, but bypasses no gate', () => {
  const simulator = new TrialsSimulator({ measure: createExactMeasure({ ...FASTER_METRICS, 'trial-3': {} }) }).run(
    isConfirming,
  );
  expect(simulator.sendControl('accept', { task: 'trial-3' })).toContain('does not gain enough');
  simulator.sendControl('accept', { task: 'trial-2' });
  expect(simulator.run().verdicts).toEqual(['hold', 'merge', 'reject']);

  // After the run has ended, trial-1 is rebased onto the winner and must improve on it.
  expect(simulator.sendControl('accept', { task: 'trial-1', via: 'gitlab' })).toContain('in a terminal');
  simulator.sendControl('accept', { task: 'trial-1' });
  expect([simulator.run().verdicts, simulator.state.ended]).toEqual([['merge', 'merge', 'reject'], 'completed']);
  expect([simulator.steps.findLast(({ kind }) => kind === 'execute').refresh, simulator.countSteps('record')]).toEqual([
    true,
    2,
  ]);
});

test('a merge request is merged only on accept or auto_merge, and not over a blocking review', () => {
  const settings = { policy: { hasForge: true }, measure: createExactMeasure(FASTER_METRICS) };
  expect(new TrialsSimulator({ ...settings, autoMerge: true }).run().state.trials.trials[0].isMerged).toBe(true);
  const answers = [{ result: 'waiting' }, { result: 'blocked', note: 'Conflict' }];
  const simulator = new TrialsSimulator({
    ...settings,
    overrideOutcome: ({ kind }) => (kind === 'merge_request' ? answers.shift() : undefined),
  }).run();
  expect([simulator.countSteps('merge_request'), getSuggestedCommands(trialsModel, simulator.state, 'x')[0]]).toEqual([
    0,
    'codearmy accept x trial-1',
  ]);
  simulator.sendControl('contribute', { task: 'trial-1', ...createReviewContribution('blocking') });
  expect(simulator.run().sendControl('accept', { task: 'trial-1' })).toContain('me has a blocking finding');
  simulator.sendControl('contribute', { task: 'trial-1', ...createReviewContribution('approve') });
  simulator.run().sendControl('accept', { task: 'trial-1' });
  expect(simulator.run().state.trials.trials[0]).toMatchObject({ isMerged: false, mergeFailure: { note: 'Conflict' } });
  simulator.sendControl('accept', { task: 'trial-1' });
  expect([simulator.run().state.trials.trials[0].isMerged, simulator.countSteps('merge_request')]).toEqual([true, 3]);
});

test('an aborted run still records its trials, and a baseline with no numbers stops before any paid call', () => {
  const simulator = new TrialsSimulator({ measure: createExactMeasure({ ...FASTER_METRICS, 'trial-3': {} }) }).run(
    isConfirming,
  );
  simulator.sendControl('abort');
  expect([simulator.run().verdicts, simulator.countSteps('record'), simulator.state.ended]).toEqual([
    ['aborted', 'aborted', 'reject'],
    1,
    'aborted',
  ]);
  const { state, steps } = new TrialsSimulator({ measure: () => ({}) }).run();
  expect([state.hold.code, steps.filter((step) => step.agent)]).toEqual(['measure', []]);
});

test('for any controls and job failures, every trial gets a verdict and only confirmed commits land', () => {
  const task = fc.constantFrom('trial-1', 'trial-2', 'trial-3', 'trial-4');
  const control = fc.oneof(
    fc.tuple(fc.constantFrom('accept', 'cancel', 'retry'), fc.record({ task })),
    fc.tuple(fc.constantFrom('pause', 'resume', 'update'), fc.record({ now: fc.boolean() })),
    fc.tuple(
      fc.constant('steer'),
      fc.record({ message: fc.constantFrom('primary_metric=acc', 'primary_metric=ms', 'acc_budget=0') }),
    ),
    fc.tuple(
      fc.constant('contribute'),
      fc
        .tuple(task, fc.constantFrom('blocking', 'approve'))
        .map(([task, stance]) => ({ task, ...createReviewContribution(stance) })),
    ),
    fc.nat().map((n) => ['contribute', { contribution: { type: 'trial', hypothesis: `Idea ${n}` } }]),
  );
  const script = fc.array(fc.tuple(fc.nat(25), control), { maxLength: 12 });
  const table = {
    base: { acc: 1 },
    ...FASTER_METRICS,
    'trial-3': { ms: 70, acc: 1.1 },
    'trial-4': { ms: 20, acc: 0.995 },
  };
  const property = fc.property(script, fc.array(fc.nat(150), { maxLength: 8 }), (controls, faultyStepIndexes) => {
    let finished = 0;
    const overrideOutcome = (step) => {
      const { next, trials } = { ...simulator.state.tasks[step.task], trials: simulator.state.trials.trials };
      const runningJobCount = Object.values(simulator.state.jobs ?? {}).filter(({ isSent }) => isSent).length;
      expect(
        runningJobCount +
          Math.min(1, Object.values(simulator.state.inFlight).filter((entry) => entry.step.kind === 'check').length),
      ).toBeLessThan(2);
      for (const { task, commit } of step.candidates ?? [])
        expect(trials.find(({ id }) => id === task)).toMatchObject({ isReviewed: true, confirmation: { commit } });
      if (!faultyStepIndexes.includes(++finished) || next === 'cancelled') return undefined;
      return {
        job: { job: { state: 'lost' } },
        check: { result: 'failed' },
        review: BLOCKING_OUTCOME,
        execute: { result: 'lost' },
      }[step.kind];
    };
    const simulator = new TrialsSimulator({
      goal: GATED_GOAL,
      rounds: 2,
      panel: ['a'],
      overrideOutcome,
      measure: createExactMeasure(table),
    });
    for (let [steps, [command, fields]] of controls) simulator.run(() => steps-- === 0).sendControl(command, fields);
    for (let attempt = 0; attempt < 5 && !simulator.run().state.ended; attempt++) simulator.sendControl('resume');
    const { ended, jobs = {}, trials } = simulator.state;
    expect([ended, jobs, trials.pendingHypotheses, simulator.verdicts.includes(undefined)]).toEqual([
      'completed',
      {},
      [],
      false,
    ]);
    expect(simulator.verdicts.filter((verdict) => verdict === 'merge').length).toBe(
      trials.rounds.filter(({ winner }) => winner).length,
    );
  });
  fc.assert(property, { numRuns: 150, seed: 1 });
});
