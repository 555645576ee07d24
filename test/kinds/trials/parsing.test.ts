import { expect, test } from 'vitest';
import { findFailedGate } from '../../../src/kinds/trials/model/gates.ts';
import { collectSamples, parseMetricsReport } from '../../../src/kinds/trials/model/metrics.ts';
import { createUniqueSlug, findRepeatedPitfall } from '../../../src/kinds/trials/model/pitfalls.ts';
import { applySteerToGoal } from '../../../src/kinds/trials/model/steer.ts';
import { createPercentAmount, GOAL } from './simulator.ts';

const parseMetrics = (output: string) => parseMetricsReport(output).metrics;

test.each([
  ['warming up\n{"ms": 5}\ndone\n', { ms: 5 }],
  ['{"step": 9}\r\n{"ms": 5}\r\n', { ms: 5 }],
  ['\uFEFF{\n  "ms": 5,\n  "io": {\n    "p99": 2\n  }\n}\nbye', { ms: 5, 'io.p99': 2 }],
  ['{"ms": "5", "a": null, "b": true, "c": NaN, "d": -Infinity, "e": 1e999, "f": [1], "ok": 0}', { ok: 0 }],
  ['{"ms": 1}\n{"ms": 5, "cut', {}],
  ['ms: 5', {}],
])('the metrics in %j', (output, metrics) => expect(Object.fromEntries(parseMetrics(output))).toEqual(metrics));

test('a metric that one run lacks is missing, even if it is named like a prototype member', () => {
  const samples = collectSamples(['{"ms": 1, "a": 1}', '{"a": 2}'].map(parseMetrics), GOAL);
  expect(findFailedGate(GOAL, samples, { ms: [9] })).toEqual({ why: 'missing', metric: 'ms' });
  const goal = { ...GOAL, gates: [{ metric: 'constructor', max: 1 }] };
  expect(findFailedGate(goal, { ms: [1] }, { ms: [9] })?.why).toBe('missing');
});

test.each([
  [{ direction: 'higher', budget: createPercentAmount(0.1) }, 0.9, 0.8991, 0.899],
  [{ direction: 'higher', budget: createPercentAmount(10) }, -2, -2.2, -2.21],
  [{ direction: 'lower', budget: { value: 0.2, isPercent: false } }, 0.1, 0.3, 0.31],
  [{ direction: 'lower', budget: createPercentAmount(50), max: 12 }, 10, 12, 13],
  [{ min: 5 }, 1, 5, 4.9],
])('the gate %j, from %d, passes %d and fails %d', (gate, baseline, passingValue, failingValue) => {
  const goal = { ...GOAL, gates: [{ metric: 'x', ...gate }] };
  const getReasonCode = (x: number) => findFailedGate(goal, { ms: [1], x: [x] }, { ms: [2], x: [baseline] })?.why;
  expect([getReasonCode(passingValue), getReasonCode(failingValue)]).toEqual([undefined, 'over_budget']);
});

test('steering takes settings, leaves sentences to the agents, and never guesses a direction', () => {
  const measured = ['ms', 'decode_latency', 'accuracy'];
  expect(
    applySteerToGoal(GOAL, 'primary_metric=decode_latency:lower, accuracy_budget = 0.1%:higher', measured),
  ).toEqual({
    primary: { name: 'decode_latency', direction: 'lower' },
    secondary: [GOAL.primary],
    gates: [{ metric: 'accuracy', direction: 'higher', budget: createPercentAmount(0.1) }],
  });
  expect(applySteerToGoal(GOAL, 'Try batch=32 next', measured)).toBe(GOAL);
  const getSteerError = (message: string) => applySteerToGoal(GOAL, message, measured).errorMessage;
  expect(getSteerError('primary_metric=accuracy')).toContain('primary_metric=accuracy:higher');
  expect(getSteerError('primary_metrc=ms')).toContain('is not primary_metric');
  expect(getSteerError('ms_budget=-1')).toContain('0 or more');
  expect(getSteerError('ms_budget=')).toContain('0 or more');
});

test('a hypothesis repeats a pitfall despite its wording, but not with other numbers or new evidence', () => {
  const pitfalls = [
    'Cache the parsed headers — no gain. Tried on the evidence: a profile',
    'Use batch size 32 — no gain (only for ms)',
    '把权重量化到四位 — 精度下降',
  ];
  const findPitfallIndex = (hypothesis: string, overrides = {}) =>
    pitfalls.indexOf(findRepeatedPitfall({ hypothesis, ...overrides }, pitfalls, 'ms'));
  expect(
    ['caching parsed HEADERS!', 'Use a batch size of 32', '把权重量化到四位。'].map((text) => findPitfallIndex(text)),
  ).toEqual([0, 1, 2]);
  expect(['Use batch size 64', 'Cache', 'Cache the parsed bodies'].map((text) => findPitfallIndex(text))).toEqual([
    -1, -1, -1,
  ]);
  expect(findRepeatedPitfall({ hypothesis: 'Use batch size 32' }, pitfalls, 'memory')).toBeUndefined();
  expect(findPitfallIndex('Memoise them', { repeats: pitfalls[0] })).toBe(0);
  expect(
    ['A profile', 'The parser changed'].map((evidence) => findPitfallIndex('Cache parsed headers', { evidence })),
  ).toEqual([0, -1]);
});

test('any title gives a slug that is valid in a git ref', () => {
  const slugs = ['../Use "SIMD".lock', '量化', 'x'.repeat(99), 'taken'].map((text) =>
    createUniqueSlug(text, (slug) => slug === 'taken'),
  );
  expect(slugs).toEqual(['use-simd-lock', 'idea', 'x'.repeat(41), 'taken-2']);
});
