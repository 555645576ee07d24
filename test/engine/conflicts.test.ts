import { describe, expect, test } from 'vitest';
import { deferCompetingConflicts } from '../../src/engine/conflicts.ts';
import { decideNextEvent } from '../../src/engine/decide/decide.ts';
import { applyEvent, createState } from '../../src/engine/reducers/apply-event.ts';
import { campaignModel } from '../../src/kinds/campaign/model/index.ts';

/** A campaign whose tasks A, B, C and D have started together, and in which A has landed. */
function createCampaign() {
  const agent = [{ name: 'command', provider: 'command' }];
  const policy = {
    parallel: 4,
    budget: {},
    limits: { failures: 0, reworks: 2 },
    repos: [{ name: 'repo' }],
    roles: { executor: agent, debugger: agent, reviewer: agent },
  };
  const created = { seq: 1, at: 0, type: 'created', policy, bases: { repo: 'base' }, plan: 'given' };
  const state = createState(campaignModel, created);
  const findStep = (id) =>
    Object.values(state.inFlight).find(
      ({ step }) => step.task === id || step.key === (state.tasks[id] ?? state).running,
    )?.step;
  const apply = (event) => applyEvent(campaignModel, state, { ...event, seq: state.seq + 1, at: 0 });
  function startSteps() {
    for (
      let { event } = decideNextEvent(campaignModel, state, 0);
      event;
      { event } = decideNextEvent(campaignModel, state, 0)
    )
      apply(event);
  }
  function finishStep(id, outcome) {
    apply({ type: 'step_finished', key: findStep(id).key, outcome: { result: 'done', ...outcome } });
    startSteps();
  }
  const finishWork = (id) => finishStep(id, { commit: `${id}-work` });
  const approveAndLand = (id) => {
    finishStep(id, { result: 'approve' });
    finishStep(id, { landed: [{ task: id, commit: `${id}-landed` }] });
  };
  function reportConflict(id, path = 'shared') {
    const rejection = { task: id, base: state.repos.repo.tip, commit: `${id}-markers`, why: 'conflict', note: '' };
    finishStep(id, deferCompetingConflicts(state, [rejection], { [id]: [path] }));
  }
  const tasks = [...'ABCD'].map((id) => ({
    id,
    phase: 'P',
    title: id,
    repo: 'repo',
    kind: 'code',
    needs: [],
    scopes: [],
  }));
  startSteps();
  finishStep('run', { outline: { phases: [{ id: 'P', title: '' }], tasks, more: false } });
  finishWork('A');
  approveAndLand('A');
  /** B is approved, and then returned for a conflict in `shared`. */
  function returnFirstConflict() {
    finishWork('B');
    finishStep('B', { result: 'approve' });
    reportConflict('B');
  }
  return { state, findStep, finishStep, finishWork, approveAndLand, reportConflict, returnFirstConflict };
}

describe('the probe for a conflict', () => {
  test('does not run before the first conflict', () => {
    const { finishWork, findStep } = createCampaign();
    finishWork('B');
    expect(findStep('B').kind).toBe('review');
  });

  test('lets the review of a change that merges follow on the tip', () => {
    const { returnFirstConflict, finishWork, finishStep, findStep } = createCampaign();
    returnFirstConflict();
    finishWork('C');
    expect(findStep('C')).toMatchObject({ kind: 'restack', isProbe: true });
    finishStep('C', { base: 'A-landed', commit: 'C-moved' });
    expect(findStep('C')).toMatchObject({ kind: 'review', base: 'A-landed', commit: 'C-moved' });
  });

  test('returns a conflicting change without its review', () => {
    const { state, returnFirstConflict, finishWork, reportConflict, findStep } = createCampaign();
    returnFirstConflict();
    finishWork('C');
    reportConflict('C', 'other');
    expect(findStep('C')).toMatchObject({ kind: 'execute', commit: 'C-markers' });
    expect(state.tasks.C.attempts.reviewer).toBeUndefined();
  });

  test('gives a rework the conflict too', () => {
    const { returnFirstConflict, finishWork, finishStep, reportConflict, findStep } = createCampaign();
    finishWork('C');
    returnFirstConflict();
    finishStep('C', { result: 'rework' });
    reportConflict('C', 'other');
    expect(findStep('C')).toMatchObject({ kind: 'execute', commit: 'C-markers', agent: { attempt: 2 } });
  });
});

describe('a conflict in a file that another task is resolving', () => {
  test('waits with its own commit until that task has landed', () => {
    const { returnFirstConflict, finishWork, reportConflict, approveAndLand, findStep } = createCampaign();
    returnFirstConflict();
    finishWork('C');
    reportConflict('C');
    expect(findStep('C')).toBeUndefined();
    finishWork('B');
    approveAndLand('B');
    expect(findStep('C')).toMatchObject({ kind: 'restack', commit: 'C-work', tips: { repo: 'B-landed' } });
  });

  test('keeps its approval, and is merged again once that task is blocked', () => {
    const { returnFirstConflict, finishWork, finishStep, reportConflict, findStep } = createCampaign();
    finishWork('C');
    returnFirstConflict();
    finishStep('C', { result: 'approve' });
    reportConflict('C');
    expect(findStep('C')).toBeUndefined();
    finishStep('B', { result: 'failed' });
    expect(findStep('C')).toMatchObject({ kind: 'merge', candidates: [{ task: 'C', commit: 'C-work' }] });
  });
});
