import { expect, test } from 'vitest';
import { Clock } from '../../src/engine/decide/clock.ts';
import { createPublishStep } from '../../src/engine/decide/repo.ts';
import { getShutdownEvent } from '../../src/engine/decide/shutdown.ts';
import { createCampaignState } from './rules/state-builder.ts';
import { TimedRun } from './rules/timed-run.ts';

test.each([
  ['nothing', () => {}, 'clean_up'],
  ['a task', (state) => state.backlog.push('A'), undefined],
  ['an update of the base', (state) => (Object.values(state.repos)[0].needsBaseUpdate = true), undefined],
])('a run completes only if no work is pending: %s', (_, addWork, expectedKind) => {
  const state = { ...createCampaignState(['A']).state, inFlight: {}, backlog: [], active: [] };
  addWork(state);
  expect(getShutdownEvent(state, 'completed')?.step.kind).toBe(expectedKind);
});

test.each([
  ['completing', {}, 'publish'],
  ['failing', { failure: 'the checks fail' }, undefined],
  ['aborting', { aborting: {} }, undefined],
  ['reopened', { backlog: ['A'] }, undefined],
])('a run that landed nothing creates its branch only to complete, at any stage: %s', (_, fields, expectedKind) => {
  const drainedState = { ...createCampaignState(['A']).state, inFlight: {}, backlog: [], active: [] };
  const state = { ...drainedState, stage: 'tasks', cleanedUp: true, ...fields };
  expect(createPublishStep(state, new Clock(state.updatedAt), true)?.kind).toBe(expectedKind);
});

test.each([{ command: 'abort' }, { command: 'cancel', task: 'A' }, { command: 'pause', now: true }])(
  '$command stops a merge without checks, which may be running a package manager',
  (control) => {
    const run = new TimedRun({ A: [] }, { repos: [{ name: 'repo', hasSetup: false, hasChecks: false }] });
    const findMerge = () => Object.values(run.state.inFlight).find(({ step }) => step.kind === 'merge');
    run.runUntil(findMerge).sendControl(control);
    expect(findMerge()).toMatchObject({ step: { slot: undefined }, stopping: true });
  },
);
