import { mkdirSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { estimatePlan } from '../../src/app/queries/estimate-plan.ts';
import { loadSettings } from '../../src/config/config.ts';
import { KINDS } from '../../src/kinds/index.ts';
import { formatEstimate } from '../../src/lib/estimate.ts';
import { getHomePaths, getRunPaths } from '../../src/platform/home/paths.ts';
import { createTempDirectory } from '../support/files.ts';

const { config } = loadSettings({ kinds: KINDS, homeFile: '/no-such-config.yaml', flags: {}, objective: '' });
const REPO = { name: 'repo', source: '/repo', isUrl: false, baseRef: null, baseCommit: '', branch: '' };
const SPEC = {
  format: 1,
  id: 'run',
  kind: 'campaign',
  title: '',
  objective: '',
  constraints: [],
  approvePlan: false,
  allowRedBase: false,
  repos: [{ ...REPO, author: { name: '', email: '' }, setup: [], verify: [], copy: [] }],
  config: { ...config, roles: { ...config.roles, acceptor: [] } },
  notes: [],
};

const createTask = (id, ...needs) => ({ id, repo: 'repo', kind: 'code', depends_on: needs });
const CHAIN = { phases: [{ id: 'P', tasks: [createTask('C', 'B'), createTask('B', 'A'), createTask('A')] }] };

function createHome() {
  const home = getHomePaths(createTempDirectory());
  let runCount = 0;
  /** Stores a run of one task. Each attempt takes 60 s and each review 30 s, and each call costs `usd`. */
  function addRun({ attemptCount = 1, usd = 1, spec = SPEC, suffix = '' } = {}) {
    const events = [];
    let at = 0;
    const addStep = (fields, seconds, outcome) => {
      const step = { key: String(events.length), repo: 'repo', tips: {}, ...fields };
      events.push({ type: 'step_started', at, step });
      at += seconds * 1000;
      events.push({ type: 'step_finished', at, key: step.key, outcome: { result: 'done', ...outcome } });
    };
    const task = { ...createTask('T'), phase: 'P', title: '', needs: [], scopes: [], hasOwnChecks: false };
    const usage = { usd, tokens: 1 };
    addStep({ kind: 'adopt' }, 0, { outline: { phases: [], tasks: [task], more: false } });
    for (let attempt = 1; attempt <= attemptCount; attempt++) {
      addStep({ kind: 'execute', task: 'T' }, 60, { usage });
      addStep({ kind: 'review', task: 'T' }, 30, { usage, result: attempt < attemptCount ? 'rework' : 'approve' });
    }
    addStep({ kind: 'merge' }, 0, { landed: [{ task: 'T', commit: '' }] });
    const paths = getRunPaths(home, `run${++runCount}`);
    mkdirSync(paths.record, { recursive: true });
    writeFileSync(paths.spec, JSON.stringify(spec));
    writeFileSync(paths.events, events.map((event) => `${JSON.stringify(event)}\n`).join('') + suffix);
  }
  return { addRun, getEstimate: (plan) => estimatePlan(home, SPEC, plan) };
}

const toRange = (low, high = low) => ({ low, high });

describe('the estimate of a plan', () => {
  test('with no history says so, and gives the minimum number of calls', () => {
    const estimate = createHome().getEstimate(CHAIN);
    expect(estimate).toEqual({ runs: 0, min_calls: 6, default: null, stack: null });
    expect(formatEstimate(estimate, 'en', String).join(' ')).toMatch(/no history.*at least 6 calls/);
    expect(formatEstimate(estimate, 'zh', String).join(' ')).toMatch(/没有历史记录.*6 次调用/);
  });

  test('ranges from the cheapest earlier run to the most expensive', () => {
    const { addRun, getEstimate } = createHome();
    for (const attemptCount of [1, 2]) addRun({ attemptCount });
    const expected = { calls: toRange(6, 12), cost_usd: toRange(6, 12), seconds: toRange(270, 540) };
    expect(getEstimate(CHAIN).default).toEqual(expected);
  });

  test('with stacking overlaps reviews with work, and may waste a call for each rework', () => {
    const { addRun, getEstimate } = createHome();
    for (const attemptCount of [1, 2]) addRun({ attemptCount });
    expect(getEstimate(CHAIN).stack).toMatchObject({ calls: toRange(6, 14), seconds: toRange(210, 420) });
  });

  test('has no cost if the calls had no price', () => {
    const { addRun, getEstimate } = createHome();
    addRun({ usd: null });
    expect(getEstimate(CHAIN).default).toMatchObject({ calls: toRange(6), cost_usd: null });
  });

  test('prefers runs with the same models', () => {
    const { addRun, getEstimate } = createHome();
    const roles = { ...config.roles, executor: config.roles.planner };
    addRun({ usd: 9, spec: { ...SPEC, config: { ...config, roles } } });
    expect(getEstimate(CHAIN).default.cost_usd).toEqual(toRange(54));
    addRun();
    expect(getEstimate(CHAIN).default.cost_usd).toEqual(toRange(6));
  });

  test('skips a damaged record, but not one with an incomplete last line', () => {
    const { addRun, getEstimate } = createHome();
    for (const suffix of ['{"seq"\n', '{"seq"']) addRun({ suffix });
    expect(getEstimate(CHAIN).runs).toBe(1);
  });

  test('that is not written yet assumes the size of the earlier ones', () => {
    const { addRun, getEstimate } = createHome();
    addRun();
    expect(getEstimate(undefined)).toMatchObject({ min_calls: null, default: { calls: toRange(2) } });
  });
});
