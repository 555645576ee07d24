import { describe, expect, test } from 'vitest';
import { describeControl } from '../../../src/engine/commands/effect.ts';
import { addMergeTask } from '../../../src/engine/reducers/merge-task.ts';
import { campaignModel } from '../../../src/kinds/campaign/model/index.ts';
import { createCampaignState } from '../../engine/rules/state-builder.ts';

const OUTLINE = { phase: 'P', title: '', repo: 'repo', kind: 'code', needs: [], scopes: [], hasOwnChecks: true };

const createControlEvent = (fields) => ({
  type: 'control',
  control: { id: fields.command, by: 'test', via: 'cli', ...fields },
});

/** A campaign in which the agent of A is running and B waits, after a `replan` with a given plan. */
function startReplan(fields = { keepsTasks: true }, run = createCampaignState(['A', 'B'])) {
  run.addEvents(createControlEvent({ command: 'replan', plan: 'given-2', ...fields }));
  function loadPlan(...tasks) {
    const outlines = tasks.map((task) => ({ ...OUTLINE, ...task }));
    const phases = [...new Set(outlines.map(({ phase }) => phase))].map((id) => ({ id, title: '' }));
    const outcome = { result: 'done', outline: { phases, tasks: outlines, more: false } };
    run.addEvents({ type: 'step_finished', key: run.state.running, outcome });
  }
  const stopAgent = () => run.addEvents(run.createFinishEvent('A', { result: 'stopped', commit: 'half' }));
  return { ...run, loadPlan, stopAgent, isStopping: () => run.state.inFlight['A.1.execute']?.stopping };
}

describe('a replan', () => {
  test('leaves the agent of an unchanged task running, and its directory in place', () => {
    const { state, loadPlan, isStopping } = startReplan();
    loadPlan({ id: 'A', phase: 'Q', isUnchanged: true }, { id: 'C', phase: 'Q' });
    expect(isStopping()).toBeUndefined();
    expect(state.tasks.A).toMatchObject({ running: 'A.1.execute', phase: 'Q', directoryPhase: 'P' });
    expect([state.active, state.backlog, state.tasks.B]).toEqual([['A'], ['C'], undefined]);
  });

  test("restarts a changed task without its old agent's edits, once that agent has stopped", () => {
    const { state, loadPlan, stopAgent, isStopping, getRunningStep } = startReplan();
    loadPlan({ id: 'A' });
    expect([isStopping(), state.plans]).toEqual([true, ['given']]);
    stopAgent();
    loadPlan({ id: 'A' });
    expect(getRunningStep('A')).toMatchObject({ key: 'A.2.execute', commit: undefined });
  });

  test('postpones an unchanged task that gains a dependency, and keeps its edits', () => {
    const { state, loadPlan, stopAgent, listRunningSteps } = startReplan();
    const tasks = [{ id: 'A', needs: ['C'], isUnchanged: true }, { id: 'C' }];
    loadPlan(...tasks);
    stopAgent();
    loadPlan(...tasks);
    expect(listRunningSteps()).toEqual(['C execute home']);
    expect([state.backlog, state.tasks.A.commit]).toEqual([['A'], 'half']);
  });

  test('calls no agent for a task that it postpones while a question blocks it', () => {
    const run = createCampaignState(['A']);
    run.state.tasks.A.triaged = true;
    run.addEvents(run.createFinishEvent('A', { result: 'blocked' }));
    const { state, loadPlan, addEvents, createFinishEvent, listRunningSteps } = startReplan(undefined, run);
    loadPlan(
      { id: 'C', kind: 'research', hasOwnChecks: false },
      { id: 'A', phase: 'Q', isUnchanged: true, keepsQuestion: true },
    );
    for (const result of ['done', 'approve']) addEvents(createFinishEvent('C', { result }));
    while (state.stage !== 'tasks') {
      const [{ step }] = Object.values(state.inFlight);
      addEvents({ type: 'step_finished', key: step.key, outcome: { result: step.agent ? 'approve' : 'done' } });
    }
    expect([state.active, state.tasks.A.reason.code, listRunningSteps()]).toEqual([['A'], 'question', []]);
  });

  test('from an older record cancels every unfinished task at once', () => {
    const { state, isStopping } = startReplan({});
    expect([isStopping(), state.tasks.A.next, state.tasks.B.next]).toEqual([true, 'cancelled', 'cancelled']);
  });
});

describe('a taken-over task', () => {
  function takeOverTask() {
    const run = createCampaignState(['A']);
    run.addEvents(createControlEvent({ command: 'takeover', task: 'A' }));
    run.addEvents(run.createFinishEvent('A', { result: 'stopped', commit: 'half' }));
    return run;
  }

  test('gets new instructions from a replan, and no agent', () => {
    const { state, loadPlan, listRunningSteps } = startReplan(undefined, takeOverTask());
    loadPlan({ id: 'A', title: 'Changed' });
    expect(state.tasks.A).toMatchObject({ title: 'Changed', plan: 'given-2', reason: { code: 'takeover' } });
    expect([state.active, listRunningSteps()]).toEqual([['A'], []]);
  });

  test('that a replan puts behind a dependency waits for its submission once that has finished', () => {
    const { state, loadPlan, addEvents, createFinishEvent, listRunningSteps } = startReplan(undefined, takeOverTask());
    loadPlan({ id: 'A', needs: ['C'], isUnchanged: true }, { id: 'C', kind: 'research', hasOwnChecks: false });
    expect([state.active, state.backlog]).toEqual([['C'], ['A']]);
    for (const result of ['done', 'approve']) addEvents(createFinishEvent('C', { result }));
    expect([state.active, state.tasks.A.reason.code, listRunningSteps()]).toEqual([['A'], 'takeover', []]);
  });

  test('keeps a submission that arrives while a replan changes it', () => {
    const { loadPlan, addEvents, getRunningStep } = startReplan(undefined, takeOverTask());
    addEvents(createControlEvent({ command: 'submit', task: 'A', commit: 'mine' }));
    loadPlan({ id: 'A', title: 'Changed' });
    expect(getRunningStep('A').submission).toEqual({ commit: 'mine' });
  });

  test('is not returned to its agent by an answer', () => {
    const { addEvents, listRunningSteps } = takeOverTask();
    addEvents(createControlEvent({ command: 'answer', task: 'A', message: 'Port 80' }));
    expect(listRunningSteps()).toEqual([]);
  });
});

test('steer --now interrupts the agent of a merge task that is named as people see it', () => {
  const { state, addEvents, getRunningStep } = createCampaignState(['A']);
  const id = addMergeTask(state, 'repo', 'head', { title: '', next: 'execute' });
  state.policy.parallel = 2;
  addEvents();
  addEvents(createControlEvent({ command: 'steer', task: 'base-merge:1', now: true, message: 'Keep both' }));
  expect([id, 'A'].map((task) => state.inFlight[getRunningStep(task).key].stopping)).toEqual([true, undefined]);
});

test('cancel names the direct and indirect dependents that it drops', () => {
  const { state, loadPlan } = startReplan();
  loadPlan({ id: 'A', isUnchanged: true }, { id: 'B', needs: ['A'] }, { id: 'C', needs: ['B'] }, { id: 'D' });
  expect(describeControl(campaignModel, state, { command: 'cancel', task: 'A' })).toMatch(/: B, C\.$/);
});
