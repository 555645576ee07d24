import { describe, expect, test } from 'vitest';
import { decideNextEvent } from '../../src/engine/decide/decide.ts';
import { applyEvent, createState } from '../../src/engine/reducers/apply-event.ts';
import { MODELS } from '../../src/kinds/models.ts';
import { TrialsSimulator } from '../kinds/trials/simulator.ts';
import { createCampaignState } from './rules/state-builder.ts';

const createError = (note = 'Region not enabled') => ({ result: 'failed', isProviderError: true, note });

/**
 * Runs the model until the run stops. `getOutcome` may supply the outcome of an agent step, which otherwise succeeds.
 */
function simulateRun(ids, getOutcome, { kind = 'campaign', name = 'claude', parallel = 1, failures = 2 } = {}) {
  const agent = [{ name, provider: name }];
  const policy = {
    kind,
    parallel,
    budget: {},
    limits: { failures, reworks: 2 },
    repos: [{ name: 'repo' }],
    roles: { executor: agent, debugger: agent },
    batch: { stages: { queue: [{ name: 'write', role: 'executor' }] }, panel: [] },
    loop: { continueOnFailure: true, todos: ids.map((id) => ({ name: id, title: id, rounds: 3, roundsBefore: 0 })) },
  };
  const model = MODELS.find((candidate) => candidate.name === kind);
  const state = createState(model, { seq: 1, at: 0, type: 'created', policy, bases: { repo: 'base' }, plan: 'given' });
  const calls = [];
  const apply = (event) => applyEvent(model, state, { ...event, seq: state.seq + 1, at: state.seq });
  const tasks = ids.map((id) => ({ id, phase: 'P', title: id, repo: 'repo', kind: 'code', needs: [], scopes: [] }));
  const getDefaults = ({ kind, key, candidates }) => {
    const items = state.batch?.round ? [] : ids.map((id) => ({ id, queue: 'queue' }));
    if (kind === 'adopt') return { outline: { phases: [{ id: 'P', title: '' }], tasks, more: false } };
    if (kind === 'draw') return { draw: { items, census: {}, stop: items.length > 0 ? undefined : 'queues' } };
    if (kind === 'merge') return { landed: candidates.map(({ task }) => ({ task, commit: key })) };
    if (kind === 'publish') return { loop: { published: ids } };
  };
  function runUntilStopped() {
    while (!state.ended && !state.isAwaitingInput) {
      if (state.seq > 5000) throw new Error('The run did not stop within 5000 events');
      const { event } = decideNextEvent(model, state, state.seq);
      const [{ step } = {}] = Object.values(state.inFlight);
      if (event?.step?.agent) calls.push(event.step.task);
      const outcome = !event && { result: 'done', ...(step.agent ? getOutcome(step) : getDefaults(step)) };
      apply(event ?? { type: 'step_finished', key: step.key, outcome });
    }
  }
  runUntilStopped();
  return {
    state,
    calls,
    listStates: () => ids.map((id) => state.tasks[id].next),
    listAttempts: () => ids.map((id) => state.tasks[id].attempts.executor ?? 0),
    resume() {
      apply({ type: 'control', control: { id: `resume-${state.seq}`, command: 'resume' } });
      runUntilStopped();
    },
  };
}

const IDS = ['A', 'B', 'C', 'D', 'E', 'F'];

describe('the same error on several tasks', () => {
  test.each([
    ['campaign', 1, 2],
    ['campaign', 4, 2],
    ['campaign', 1, 0],
    ['batch', 4, 0],
    ['loop', 1, 2],
  ])('holds a %s once and spends no attempt, with parallel %d and limits.failures %d', (kind, parallel, failures) => {
    let isBroken = true;
    const getOutcome = ({ key }) =>
      isBroken && createError(`Region not enabled (request id: ${key.replaceAll('.', '')})`);
    const run = simulateRun(IDS, getOutcome, { kind, parallel, failures });
    expect(run.state.hold).toMatchObject({ code: 'agent', note: expect.stringContaining('Region not enabled') });
    expect(run.listAttempts()).toEqual([0, 0, 0, 0, 0, 0]);

    isBroken = false;
    run.resume();
    expect([run.state.ended, run.listAttempts()]).toEqual(['completed', [1, 1, 1, 1, 1, 1]]);
  });

  test('holds a loop of a command agent at the third task, and requeues the first two', () => {
    let isBroken = true;
    const run = simulateRun(IDS, () => isBroken && createError(), { kind: 'loop', name: 'command' });
    expect([run.state.hold.code, run.calls.join(''), run.listAttempts()]).toEqual([
      'agent',
      'AAABBBC',
      [0, 0, 0, 0, 0, 0],
    ]);

    isBroken = false;
    run.resume();
    expect([run.state.ended, run.listAttempts()]).toEqual(['completed', [1, 1, 1, 1, 1, 1]]);
  });

  test('holds trials before any has a verdict', () => {
    const overrideOutcome = ({ kind }) => (kind === 'execute' ? createError() : undefined);
    const { state } = new TrialsSimulator({ measure: () => ({ ms: 100 }), overrideOutcome }).run();
    expect(state.hold.code).toBe('agent');
    expect(state.trials.trials.map(({ finalReason }) => finalReason)).toEqual([undefined, undefined, undefined]);
  });

  test('takes out only the host on which it occurs', () => {
    const { state, addEvents, createFinishEvent, getRunningStep } = createCampaignState(['A', 'B', 'C', 'D'], {
      other: {},
    });
    const remoteIds = [];
    for (let count = 0; count < 3; count++) {
      const id = state.active.find((taskId) => getRunningStep(taskId)?.host);
      remoteIds.push(id);
      addEvents(createFinishEvent(id, createError()));
    }
    expect([state.hold, state.hosts[0].slots]).toEqual([undefined, 0]);
    expect(remoteIds.map((id) => state.tasks[id].attempts.executor)).toEqual([0, 0, 0]);
  });

  test('spends no attempt when the run is resumed without a fix', () => {
    const run = simulateRun(IDS, () => createError());
    for (let count = 0; count < 3; count++) run.resume();
    expect([run.state.hold.code, run.listAttempts()]).toEqual(['agent', [0, 0, 0, 0, 0, 0]]);
  });

  test('is charged to those tasks after a resume, if the provider answers others', () => {
    const run = simulateRun(IDS, ({ task }) => task <= 'C' && createError());
    run.resume();
    expect(run.listStates()).toEqual(['blocked', 'blocked', 'blocked', 'done', 'done', 'done']);
  });
});

describe('an ordinary failure', () => {
  test.each(['A', 'F'])('is an error that only task %s gets', (id) => {
    const run = simulateRun(IDS, ({ task }) => task === id && createError());
    expect(run.listStates()).toEqual(IDS.map((other) => (other === id ? 'blocked' : 'done')));
    expect([run.state.hold, run.calls.length]).toEqual([undefined, 8]);
  });

  test('waits for a task that only an outage delays', () => {
    const { state, addEvents, createFinishEvent } = createCampaignState(['A', 'B']);
    addEvents(createFinishEvent('A', createError()));
    addEvents(createFinishEvent('B', { result: 'limited', until: 60_000 }));
    expect([state.tasks.A.failureCount, state.isAwaitingInput]).toEqual([0, false]);
  });

  test('is a different error on each task', () => {
    const run = simulateRun(IDS, ({ task }) => createError(`Invalid image ${task}`));
    expect([run.state.hold, run.listAttempts()]).toEqual([undefined, [3, 3, 3, 3, 3, 3]]);
  });

  test.each([
    ['made edits', { commit: 'edited' }],
    ['ran for minutes', { ms: 300_000 }],
  ])('is the error of a command agent that %s', (_, fields) => {
    const getOutcome = ({ key }) => ({ ...createError(), ...fields, commit: fields.commit && key });
    const run = simulateRun(IDS, getOutcome, { name: 'command' });
    expect([run.state.hold, run.listAttempts()]).toEqual([undefined, [3, 3, 3, 3, 3, 3]]);
  });
});
