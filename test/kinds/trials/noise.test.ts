import { describe, expect, test } from 'vitest';
import {
  computePairedTTestPValue,
  computeStudentTSurvival,
  getConfirmationAlpha,
} from '../../../src/kinds/trials/model/statistics.ts';
import { createPercentAmount, GOAL, TrialsSimulator } from './simulator.ts';

/** Park and Miller's generator, then the Box-Muller transform. */
function createSeededRandom(seed: number) {
  let last = seed;
  const drawUniform = () => {
    last = (last * 48_271) % 2_147_483_647;
    return last / 2_147_483_647;
  };
  return {
    uniform: drawUniform,
    normal: () => Math.sqrt(-2 * Math.log(drawUniform())) * Math.cos(2 * Math.PI * drawUniform()),
  };
}

/** Simulates `runCount` runs, and returns the fraction whose winners satisfy `isWin`. */
function computeWinRate(runCount: number, settings: object, isWin: (winners: string[]) => boolean): number {
  const runs = Array.from({ length: runCount }, () => new TrialsSimulator(settings).run().state);
  expect(runs.every(({ ended }) => ended === 'completed')).toBe(true);
  return runs.filter(({ trials }) => isWin(trials.rounds.flatMap(({ winner }) => winner ?? []))).length / runCount;
}

const NOISE_MODELS = {
  normal: ({ normal }) => 100 + 2 * normal(),
  'with rare long stalls': ({ normal, uniform: drawUniform }) =>
    100 + 2 * normal() + (drawUniform() < 0.1 ? 80 * drawUniform() : 0),
  'from a coarse timer': ({ normal }) => Math.round(100 + 0.5 * normal()),
};

test.each([
  ['normal', 1, 3, 10, 600],
  ['normal', 4, 4, 10, 400],
  ['with rare long stalls', 2, 3, 10, 200],
  ['from a coarse timer', 2, 3, 5, 200],
])(
  'noise that is %s, over %i rounds of %i trials, wins at most 5 percent of runs',
  (noise, rounds, hypothesisCount, pairCount, runCount) => {
    const random = createSeededRandom(20_270_104);
    const measureTrial = () => ({ ms: NOISE_MODELS[noise](random) });
    expect(
      computeWinRate(
        runCount,
        { rounds, hypothesisCount, pairCount, measure: measureTrial },
        (winners) => winners.length > 0,
      ),
    ).toBeLessThanOrEqual(0.05);
  },
);

test.each([
  ['trial-2', 1],
  ['trial-11', 4],
])('a true gain of 10 percent in %s, over %i noisy rounds, wins at least 95 percent of runs', (fasterTrial, rounds) => {
  const { normal } = createSeededRandom(7);
  const measureTrial = (trial) => ({ ms: (trial === fasterTrial ? 90 : 100) + 2 * normal() });
  expect(
    computeWinRate(150, { rounds, measure: measureTrial }, (winners) => winners.includes(fasterTrial)),
  ).toBeGreaterThanOrEqual(0.95);
});

describe('a gated metric with noise of 0.3%', () => {
  const BUDGET = { metric: 'accuracy', direction: 'higher', budget: createPercentAmount(0.1) };

  /** Simulates runs of one trial that is 10% faster, with a true accuracy `loss` percent below the baseline's. */
  function simulate(runCount, loss, { gate = BUDGET, ...overrides } = {}) {
    const { normal } = createSeededRandom(11);
    const measureTrial = (trial) => ({ ms: trial ? 90 : 100, accuracy: 100 - (trial ? loss : 0) + 0.3 * normal() });
    const settings = {
      goal: { ...GOAL, gates: [gate] },
      hypothesisCount: 1,
      panel: ['skeptic'],
      measure: measureTrial,
      ...overrides,
    };
    return Array.from({ length: runCount }, () => new TrialsSimulator(settings).run());
  }
  const getRate = (simulators, verdict) =>
    simulators.filter(({ verdicts }) => verdicts[0] === verdict).length / simulators.length;

  test.each([
    ['a budget', BUDGET],
    ['a minimum', { metric: 'accuracy', min: 99.9 }],
    ['a maximum', { metric: 'accuracy', max: 100.1 }],
  ])('and %s 0.1% away rejects at most one harmless trial in fifty', (_, gate) => {
    const simulators = simulate(400, 0, { gate });
    expect(getRate(simulators, 'reject')).toBeLessThanOrEqual(0.02);
    expect(getRate(simulators, 'merge')).toBeGreaterThan(0.65);
    expect(getRate(simulators, 'needs-more-evidence')).toBeGreaterThan(0.1);
  });

  test('rejects a true loss of 1%, with no review', () => {
    const simulators = simulate(400, 1);
    expect(getRate(simulators, 'reject')).toBeGreaterThanOrEqual(0.98);
    expect(
      simulators.filter((simulator) => simulator.countSteps('review') > 0).length / simulators.length,
    ).toBeLessThanOrEqual(0.01);
  });

  test('lets no trial win without its review', () => {
    const winners = simulate(50, 0).filter(({ verdicts }) => verdicts[0] === 'merge');
    expect(new Set(winners.map((simulator) => simulator.countSteps('review')))).toEqual(new Set([1]));
  });

  test('gives an inconclusive trial a new confirmation on accept', () => {
    const simulator = simulate(50, 0).find(({ verdictReasons }) => verdictReasons[0] === 'inconclusive');
    simulator.measure = (trial) => ({ ms: trial ? 90 : 100, accuracy: 100 });
    expect(simulator.sendControl('accept', { task: 'trial-1' })).toBeUndefined();
    expect(simulator.run().verdicts).toEqual(['merge']);
  });

  test('rejects every miss in a run that was recorded without a significance level', () => {
    const simulators = simulate(100, 0, { missAlpha: undefined });
    expect(getRate(simulators, 'needs-more-evidence')).toBe(0);
    expect(getRate(simulators, 'reject')).toBeGreaterThan(0.3);
  });
});

test.each([
  { name: 'a true gain of 1% is seldom', ms: 99, range: [0, 0.02] },
  { name: 'a true gain on min_gain is seldom', ms: 95, minGain: createPercentAmount(5), range: [0, 0.03] },
  { name: 'a true loss of 15% is', ms: 115, range: [0.98, 1] },
])('with noise of 2% in the primary metric, $name rejected', ({ ms, minGain, range: [min, max] }) => {
  const { normal } = createSeededRandom(13);
  const settings = {
    goal: { ...GOAL, minGain },
    hypothesisCount: 1,
    measure: (trial) => ({ ms: (trial ? ms : 100) + 2 * normal() }),
  };
  const verdicts = Array.from({ length: 400 }, () => new TrialsSimulator(settings).run().verdicts[0]);
  const rate = verdicts.filter((verdict) => verdict === 'reject').length / verdicts.length;
  expect(rate).toBeGreaterThanOrEqual(min);
  expect(rate).toBeLessThanOrEqual(max);
});

test("the tail of Student's distribution matches the published tables", () => {
  const table = [
    [6.314, 1, 0.05],
    [6.965, 2, 0.01],
    [2.776, 4, 0.025],
    [4.297, 9, 0.001],
    [2.457, 30, 0.01],
    [-1.833, 9, 0.95],
  ];
  for (const [t, degrees, tail] of table) expect(computeStudentTSurvival(t, degrees)).toBeCloseTo(tail, 4);
  expect([[1, 1, 1], [0, 0, 0], [5]].map(computePairedTTestPValue)).toEqual([0, 1, 1]);
});

test('the sum of the confirmation alphas stays below 0.05', () => {
  expect(Array.from({ length: 10_000 }, (_, i) => getConfirmationAlpha(i + 1)).reduce((a, b) => a + b)).toBeLessThan(
    0.05,
  );
});
