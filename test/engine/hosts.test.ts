import { expect, test } from 'vitest';
import { findHost, markHostUnavailable } from '../../src/engine/hosts/reducers.ts';
import { createCampaignState } from './rules/state-builder.ts';

test('each host has its own slots, a task stays on its host, and the coordinator merges', () => {
  const { addEvents, createFinishEvent, listRunningSteps, getRunningStep } = createCampaignState(['A', 'B', 'C'], {
    beta: {},
  });
  expect(listRunningSteps()).toEqual(['A execute home', 'B execute beta']);
  expect([getRunningStep('A').slot, getRunningStep('B').slot]).toEqual([0, 0]);
  addEvents(
    createFinishEvent('B', { result: 'done', commit: 'b' }),
    createFinishEvent('A', { result: 'done', commit: 'a' }),
  );
  expect(listRunningSteps()).toEqual(['A check home', 'B check beta']);
  addEvents(createFinishEvent('B', { result: 'done' }), createFinishEvent('A', { result: 'done' }));
  addEvents(createFinishEvent('B', { result: 'approve' }));
  expect(listRunningSteps()).toEqual(['A review home', 'run merge home', 'C execute beta']);
});

test('a host runs only the roles that it has, and never a poll step', () => {
  const { addEvents, createFinishEvent, listRunningSteps } = createCampaignState(['A', 'B', 'C'], {
    beta: { roles: ['executor'] },
    gamma: { roles: [] },
  });
  addEvents(createFinishEvent('B', { result: 'waiting', note: 'true' }));
  expect(listRunningSteps()).toEqual(['A execute home', 'C execute beta']);
  addEvents(createFinishEvent('C', { result: 'done', commit: 'c' }));
  addEvents(createFinishEvent('C', { result: 'done' }));
  expect(listRunningSteps()).toEqual(['A execute home']);
});

test('a usage limit blocks only its host, and the session is not resumed on another', () => {
  const { addEvents, createFinishEvent, listRunningSteps, getRunningStep } = createCampaignState(['A', 'B'], {
    beta: {},
    gamma: {},
  });
  addEvents(createFinishEvent('B', { result: 'limited', until: 1000, session: 'talk', commit: 'half' }));
  expect(listRunningSteps()).toEqual(['A execute home', 'B execute gamma']);
  expect(getRunningStep('B')).toMatchObject({ commit: 'half', agent: { attempt: 1, session: undefined } });
});

test('an interrupted session resumes in its own worktree, unless its host is lost', () => {
  const { state, addEvents, createFinishEvent, listRunningSteps, getRunningStep } = createCampaignState(['A', 'B'], {
    beta: {},
    gamma: {},
  });
  const createControlEvent = (command: string) => ({ type: 'control', control: { id: command, command } });
  addEvents(
    createControlEvent('pause'),
    createFinishEvent('B', { result: 'stopped', session: 'talk', commit: 'half' }),
  );
  addEvents(createControlEvent('resume'));
  expect(getRunningStep('B')).toMatchObject({ host: 'beta', agent: { session: 'talk' } });

  const joined = findHost(state, 'beta');
  const stale = createFinishEvent('B', { result: 'done', commit: 'stale' });
  addEvents({ type: 'host', host: markHostUnavailable(joined) }, createFinishEvent('B', { result: 'lost' }));
  addEvents(stale, { type: 'host', host: joined });
  expect(listRunningSteps()).toEqual(['A execute home', 'B execute gamma']);
  expect(getRunningStep('B')).toMatchObject({ commit: 'half', agent: { attempt: 1, session: undefined } });
  expect([state.tasks.B.commit, findHost(state, 'beta').slots]).toEqual(['half', 0]);
});
