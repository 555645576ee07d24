import { expect, test } from 'vitest';
import { listWaitRows } from '../../src/cli/view/waits.ts';
import { decideNextEvent } from '../../src/engine/decide/decide.ts';
import { formatRunStatusReason } from '../../src/engine/explain.ts';
import { enqueueJob } from '../../src/engine/jobs/enqueue.ts';
import { HOUR_MS, listJobs } from '../../src/engine/jobs/job.ts';
import { applyEvent, createState } from '../../src/engine/reducers/apply-event.ts';
import { createTask } from '../../src/engine/reducers/task.ts';
import { computeRunStatus } from '../../src/engine/status.ts';
import { getSuggestedCommands } from '../../src/engine/suggested-commands.ts';
import { campaignModel } from '../../src/kinds/campaign/model/index.ts';

const DAY_MS = 24 * HOUR_MS;

/** A campaign in the middle of a phase. The test replaces the workflow. */
function createRun(tasks, settings = {}) {
  const policy = {
    parallel: 4,
    limits: {},
    budget: {},
    capacities: { gpu: 2 },
    ...settings,
    roles: { executor: [{ name: 'command', provider: 'p' }] },
    repos: [{ name: 'app', hasSetup: false, hasChecks: false }],
  };
  const state = createState(campaignModel, { seq: 1, at: 0, type: 'created', policy, bases: { app: 'base' } });
  Object.assign(state, { stage: 'tasks', planning: undefined, active: Object.keys(tasks) });
  state.phases = [{ id: 'P', tasks: Object.keys(tasks), finished: false }];
  for (const [id, request] of Object.entries(tasks)) {
    state.tasks[id] = createTask({ id, repo: 'app', kind: 'code', needs: [], scopes: [], base: 'base', next: 'check' });
    if (request) enqueueJob(state, { trees: [], task: id, ...request });
  }
  const run = {
    state,
    now: 0,
    wakeAt: undefined,
    addEvent(event) {
      if (event) applyEvent(campaignModel, state, { seq: state.seq + 1, at: run.now, ...event });
      let next = decideNextEvent(campaignModel, state, run.now);
      for (; next.event; next = decideNextEvent(campaignModel, state, run.now))
        applyEvent(campaignModel, state, { seq: state.seq + 1, at: run.now, ...next.event });
      run.wakeAt = next.wakeAt;
    },
    listSteps: () => Object.values(state.inFlight).map(({ step }) => step),
    listActions: () =>
      run.listSteps().map(({ job, task, kind }) => (job ? `${job.task} ${job.act}` : `${task} ${kind}`)),
    /** Finishes the oldest step. An undefined `job` means that its resource was unreachable. */
    finishStep: (job, result = 'done') =>
      run.addEvent({ type: 'step_finished', key: run.listSteps()[0].key, outcome: { result, job, note: 'no route' } }),
    sendControl: (command, task) => run.addEvent({ type: 'control', control: { id: `${state.seq}`, command, task } }),
    advanceToWakeTime() {
      run.now = run.wakeAt;
      run.addEvent();
    },
  };
  run.addEvent();
  return run;
}

const gpu = { resource: 'gpu' };

test('a wait of 30 days takes under 1,000 events, at intervals from a second to two hours, and no slot or agent', () => {
  const run = createRun({ A: gpu });
  const intervals = [];
  while (run.now < 30 * DAY_MS) {
    expect(run.listSteps()).toMatchObject([{ kind: 'job' }]);
    expect(run.listSteps()[0].slot ?? run.listSteps()[0].agent).toBeUndefined();
    run.finishStep({
      state: run.now < DAY_MS ? 'pending' : 'running',
      note: run.now < DAY_MS ? `reason ${run.now}` : undefined,
    });
    intervals.push(run.wakeAt - run.now);
    run.advanceToWakeTime();
  }
  expect([intervals[0], intervals.at(-1)]).toEqual([1000, 2 * HOUR_MS]);
  expect(run.state.seq).toBeLessThan(1000);
  run.finishStep({ state: 'succeeded' });
  expect(run.listActions()).toEqual(['A execute']);
});

test('a resource runs at most its capacity of jobs, in request order', () => {
  const run = createRun({ A: gpu, B: gpu, C: gpu, D: gpu });
  expect(run.listActions()).toEqual(['A submit', 'B submit']);
  run.finishStep({ state: 'failed', exit: 1 });
  expect(run.listActions()).toEqual(['B submit', 'A execute', 'C submit']);
});

test('an exclusive local job overlaps no check and no other local job', () => {
  const run = createRun({ Checked: undefined, Other: undefined }, { parallelChecks: 1, capacities: { local: 4 } });
  for (const exclusive of [true, true, false]) enqueueJob(run.state, { resource: 'local', trees: [], exclusive });
  const listRunning = () => run.listSteps().map(({ job, task }) => job?.id ?? task);
  run.addEvent();
  expect(listRunning()).toEqual(['Checked', 'job-3']);
  run.finishStep();
  expect(listRunning().filter((name) => name)).toEqual(['job-3']);
  for (const next of ['job-1', 'job-2', 'Other']) {
    const { key } = run.listSteps().find(({ job }) => job);
    run.addEvent({ type: 'step_finished', key, outcome: { result: 'done', job: { state: 'succeeded' } } });
    expect(listRunning().filter((name) => name)).toEqual([next]);
  }
});

test('a paused run submits nothing, but polls its jobs and cancels them when job_hours is exceeded', () => {
  const run = createRun({ A: gpu, B: gpu, C: gpu }, { budget: { jobHours: 100 } });
  run.sendControl('pause');
  while (!run.listActions().includes('A cancel')) {
    if (run.listSteps().length > 0) run.finishStep({ state: 'running', ms: run.now });
    else run.advanceToWakeTime();
    expect(run.listActions()).not.toContain('C submit');
  }
  expect(run.state.isAwaitingInput).toBe(true);
  expect(run.state.jobMs / HOUR_MS).toBeCloseTo(100, 1);
});

test('an unreachable cluster ends no job, and cannot block an abort', () => {
  const run = createRun({ A: gpu });
  run.finishStep({ state: 'running', ref: '4711' });
  while (run.now < 7 * DAY_MS) {
    run.advanceToWakeTime();
    run.finishStep();
  }
  expect(listJobs(run.state)).toMatchObject([{ status: { state: 'running' }, resourceError: { note: 'no route' } }]);
  run.sendControl('abort');
  while (!run.state.ended) run.listSteps().length > 0 ? run.finishStep() : run.advanceToWakeTime();
  expect(computeRunStatus(run.state)).toBe('aborted');
  expect(formatRunStatusReason(run.state, 'en', run.now)).toMatch(/may still be running.*gpu 4711/);
});

test('a run that can only wait for an unreachable cluster is needs_human after 15 minutes, and continues on reconnection', () => {
  const run = createRun({ A: gpu, B: gpu }, { capacities: { gpu: 1 } });
  for (run.finishStep(); computeRunStatus(run.state) === 'running' && run.now < DAY_MS; run.finishStep())
    run.advanceToWakeTime();
  expect([computeRunStatus(run.state), Math.round(run.now / 600_000)]).toEqual(['needs_human', 2]);
  expect(formatRunStatusReason(run.state, 'en', run.now)).toBe('Jobs cannot reach gpu, and need a person: no route');
  run.advanceToWakeTime();
  expect([run.listActions(), computeRunStatus(run.state)]).toEqual([['A submit'], 'needs_human']);
  run.finishStep({ state: 'pending' });
  expect([computeRunStatus(run.state), formatRunStatusReason(run.state, 'en', run.now)]).toEqual(['running', null]);
});

test('a rejected login needs intervention immediately, blocks no other work, and is retried with a long delay', () => {
  const run = createRun({ A: gpu, B: { resource: 'local' } });
  run.finishStep(undefined, 'blocked');
  run.finishStep({ state: 'running' });
  expect(computeRunStatus(run.state)).toBe('running');
  expect(getSuggestedCommands(campaignModel, run.state, 'r')).toContain('codearmy resume r --config FILE');
  run.sendControl('cancel', 'B');
  run.finishStep({ state: 'cancelled' });
  expect([computeRunStatus(run.state), run.wakeAt]).toEqual(['needs_human', HOUR_MS / 2]);
  run.sendControl('resume');
  expect([run.listActions(), computeRunStatus(run.state)]).toEqual([['A submit'], 'running']);
});

test('waits for a time and for a condition, as format 1 recorded them, keep their meaning', () => {
  const run = createRun({ Time: undefined, Until: undefined });
  const finishStep = (task, outcome) =>
    run.addEvent({ type: 'step_finished', key: run.state.tasks[task].running, outcome });
  finishStep('Time', { result: 'waiting', until: DAY_MS });
  finishStep('Until', { result: 'waiting', note: 'tset -e ready' });
  expect(run.listActions()).toEqual(['Until poll']);
  finishStep('Until', { result: 'failed', note: '`tset -e ready` exited 127' });
  expect(listWaitRows(run.state, run.now)).toEqual([
    ['Time', expect.stringContaining('Waiting until 1970-01-02')],
    ['Until', 'Waiting for a condition: `tset -e ready` exited 127'],
  ]);
  run.advanceToWakeTime();
  finishStep('Until', { result: 'done' });
  expect([run.listActions(), run.wakeAt]).toEqual([['Until execute'], DAY_MS]);
  run.advanceToWakeTime();
  expect(run.listActions()).toEqual(['Until execute', 'Time execute']);
});

test('a condition that cannot be run returns to its agent, and blocks the task after limits.failures', () => {
  const run = createRun({ A: undefined }, { limits: { failures: 1 } });
  const finishStep = (outcome) => run.addEvent({ type: 'step_finished', key: run.state.tasks.A.running, outcome });
  for (const next of [['A execute'], []]) {
    finishStep({ result: 'waiting' });
    finishStep({ result: 'blocked', note: '`tset` exited 127' });
    expect(run.listActions()).toEqual(next);
  }
  expect([computeRunStatus(run.state), formatRunStatusReason(run.state, 'en', run.now)]).toEqual([
    'needs_human',
    'A is blocked. The command that the agent asked to wait for cannot be run: `tset` exited 127',
  ]);
});

test('retry ends the wait and cancels the job, whose result is then ignored', () => {
  const run = createRun({ A: gpu });
  run.finishStep({ state: 'running' });
  run.sendControl('retry', 'A');
  expect(run.listActions()).toEqual(['A execute', 'A cancel']);
  run.addEvent({
    type: 'step_finished',
    key: run.listSteps()[1].key,
    outcome: { result: 'done', job: { state: 'cancelled' } },
  });
  expect([run.listActions(), listJobs(run.state)]).toEqual([['A execute'], []]);
});
