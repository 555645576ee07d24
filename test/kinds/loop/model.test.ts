import { expect, test } from 'vitest';
import { decideNextEvent } from '../../../src/engine/decide/decide.ts';
import { applyEvent, createState } from '../../../src/engine/reducers/apply-event.ts';
import { validateControl } from '../../../src/engine/validate-control.ts';
import { loopModel } from '../../../src/kinds/loop/model/index.ts';
import { getTodoState } from '../../../src/kinds/loop/model/state.ts';

const AGENT = [{ name: 'command', provider: 'script' }];
const IDLE = { result: 'failed', note: 'It changed nothing.', loop: { changed: false, claimed: true } };
const UNCHANGED = { result: 'done', loop: { changed: false, claimed: true } };
const CRASH = { result: 'failed', note: 'exit 1', loop: { changed: false, claimed: false } };
const FAILED_CHECK = { result: 'failed', loop: { command: 'npm test' } };
const REWORK = { result: 'rework' };

/**
 * Runs `loopModel`. `script` lists the outcomes of each step kind in order; the last repeats, and `null` is success.
 */
function simulateLoop(script = {}, { names = ['a'], rounds = 3, continueOnFailure = false, ...settings } = {}) {
  const policy = {
    kind: 'loop',
    parallel: 1,
    budget: {},
    limits: { failures: 2, reworks: 2 },
    roles: { executor: AGENT, reviewer: AGENT },
    repos: [{ name: 'repo', hasSetup: false, hasChecks: true }],
    loop: { todos: names.map((name) => ({ name, title: name, rounds, roundsBefore: 0 })), continueOnFailure },
    ...settings,
  };
  const state = createState(loopModel, {
    seq: 1,
    at: 0,
    type: 'created',
    policy,
    bases: { repo: 'base' },
    plan: 'given',
  });
  const appendEvent = (event) => applyEvent(loopModel, state, { seq: state.seq + 1, at: 0, ...event });
  const steps = [];
  const getOutcome = (step) => {
    const name = script[`${step.task} ${step.kind}`] ? `${step.task} ${step.kind}` : step.kind;
    const scriptedOutcome = script[name]?.length > 1 ? script[name].shift() : script[name]?.[0];
    const defaultOutcomes = {
      execute: { result: 'done', commit: step.key, loop: { changed: true, claimed: true } },
      review: { result: 'approve' },
      merge: { result: 'done', landed: step.candidates?.map(({ task }) => ({ task, commit: `landed ${task}` })) },
      publish: { result: 'done', loop: { published: [...state.loop.unpublished] } },
    };
    return scriptedOutcome ?? defaultOutcomes[step.kind] ?? { result: 'done' };
  };
  const runUntilIdle = () => {
    while (!state.ended && !state.isAwaitingInput) {
      if (state.seq > 1000) throw new Error('The loop did not terminate within 1000 events');
      const { event } = decideNextEvent(loopModel, state, 0);
      const step = Object.values(state.inFlight)[0]?.step;
      if (event?.step) steps.push(event.step);
      appendEvent(event ?? { type: 'step_finished', key: step.key, outcome: getOutcome(step) });
    }
  };
  const sendControl = (command, fields = {}) => {
    appendEvent({ type: 'control', control: { id: `${state.seq}`, command, ...fields } });
    runUntilIdle();
  };
  runUntilIdle();
  const countSteps = (kind) => steps.filter((step) => step.kind === kind).length;
  return { state, steps, countSteps, sendControl, listStates: () => names.map((name) => getTodoState(state, name)) };
}

test.each([
  ['passes in the first round', {}, 'passed', 1, undefined],
  ['passes after a rework', { review: [REWORK, null] }, 'passed', 2, undefined],
  ['passes after a crash', { execute: [CRASH, null] }, 'passed', 2, undefined],
  ['passes when the baseline checks fail', { baseline: [FAILED_CHECK] }, 'passed', 1, undefined],
  ['approval does not override a failed command', { check: [FAILED_CHECK] }, 'failed', 3, 'a failed at `npm test`'],
  ['passing commands do not override the checker', { review: [REWORK] }, 'failed', 3, 'a failed at check'],
  ['crashes are failures, not a stall', { execute: [CRASH] }, 'failed', 3, 'a failed at implement: exit 1'],
  ['a blocked implementer fails the task', { execute: [{ result: 'blocked' }] }, 'failed', 1, 'a failed at implement'],
  ['no verdict is no approval', { review: [{ result: 'failed' }] }, 'failed', 1, 'a failed at check'],
  ['two idle rounds stall', { execute: [IDLE] }, 'stalled', 2, 'a stalled'],
  ['two idle rounds after a change stall', { execute: [null, UNCHANGED], review: [REWORK] }, 'stalled', 3, 'a stalled'],
  [
    'non-consecutive idle rounds do not stall',
    { execute: [IDLE, null, UNCHANGED], review: [REWORK] },
    'failed',
    3,
    'a failed at check',
  ],
  [
    'an idle round can still pass',
    { execute: [null, UNCHANGED], review: [REWORK, REWORK, null] },
    'passed',
    3,
    undefined,
  ],
])('%s', (_, script, outcome, rounds, failure) => {
  const { state, listStates, countSteps } = simulateLoop(script);
  expect([listStates()[0], countSteps('execute'), state.failure]).toEqual([outcome, rounds, failure]);
  expect([state.ended, countSteps('publish')]).toEqual(outcome === 'passed' ? ['completed', 1] : ['failed', 0]);
});

test('an interrupted step costs no round, and a review with no verdict is retried', () => {
  const { state, countSteps } = simulateLoop(
    { execute: [{ result: 'lost' }, null], review: [{ result: 'failed' }, null] },
    { rounds: 1 },
  );
  expect([state.ended, countSteps('execute'), countSteps('review')]).toEqual(['completed', 2, 2]);
});

test('a setup that fails on the base stops the loop before any call', () => {
  const { state, countSteps, listStates } = simulateLoop({
    baseline: [{ ...FAILED_CHECK, loop: { command: 'npm ci', isSetup: true } }],
  });
  expect([state.hold.code, countSteps('execute'), listStates()]).toEqual(['red_base', 0, ['pending']]);
});

test('without a checker the commands decide, and without commands the checker does', () => {
  const unchecked = simulateLoop({ check: [FAILED_CHECK, null] }, { roles: { executor: AGENT, reviewer: [] } });
  expect([unchecked.state.ended, unchecked.countSteps('check'), unchecked.countSteps('review')]).toEqual([
    'completed',
    2,
    0,
  ]);
  const unverified = simulateLoop({ review: [REWORK, null] }, { repos: [{ name: 'repo' }] });
  expect([unverified.state.ended, unverified.countSteps('check'), unverified.countSteps('review')]).toEqual([
    'completed',
    0,
    2,
  ]);
});

test('a list skips the rest after a failure, and continues from there when resumed', () => {
  const run = simulateLoop({ 'b review': [REWORK, null] }, { names: ['constructor', 'b', 'c'], rounds: 1 });
  expect([run.state.ended, ...run.listStates()]).toEqual(['failed', 'passed', 'failed', 'skipped']);
  run.sendControl('resume');
  expect([run.state.ended, run.state.failure, ...run.listStates()]).toEqual([
    'completed',
    undefined,
    ...Array(3).fill('passed'),
  ]);
  expect(run.steps.filter(({ kind }) => kind === 'execute').map(({ task, base }) => `${task} on ${base}`)).toEqual([
    'constructor on base',
    'b on landed constructor',
    'b on landed constructor',
    'c on landed b',
  ]);
  expect(validateControl(loopModel, run.state, { command: 'resume' })).toMatch(/completed/);
});

test('with continueOnFailure, the next task starts from the last that passed', () => {
  const run = simulateLoop({ 'b execute': [IDLE] }, { names: ['a', 'b', 'c'], continueOnFailure: true });
  expect([run.state.ended, ...run.listStates()]).toEqual(['failed', 'passed', 'stalled', 'passed']);
  expect(run.steps.find(({ task }) => task === 'c').base).toBe('landed a');
  expect(validateControl(loopModel, run.state, { command: 'retry', task: 'b' })).toMatch(/more rounds with `resume`/);
});

test('a task that passes with no change does not end the run before its branch is published', () => {
  const merge = [{ result: 'done', landed: [{ task: 'a', commit: 'base' }] }];
  const run = simulateLoop({ merge, publish: [{ result: 'blocked', note: 'It is checked out.' }, null] });
  expect([run.state.ended, run.state.isAwaitingInput]).toEqual([undefined, true]);
  run.sendControl('resume');
  expect([run.state.ended, run.state.loop.unpublished]).toEqual(['completed', []]);
});

test('an exhausted budget pauses the loop, and an aborted one cannot be resumed', () => {
  const paidOutcome = { result: 'done', loop: { changed: true }, usage: { usd: 2, tokens: 0 } };
  const run = simulateLoop({ execute: [paidOutcome] }, { names: ['a', 'b'], budget: { usd: 1 } });
  expect([run.state.isAwaitingInput, run.countSteps('review'), ...run.listStates()]).toEqual([
    true,
    0,
    'running',
    'pending',
  ]);
  run.sendControl('abort');
  expect([run.state.ended, ...run.listStates()]).toEqual(['aborted', 'failed', 'skipped']);
  expect(validateControl(loopModel, run.state, { command: 'resume' })).toMatch(/aborted/);
});
