import { expect, test } from 'vitest';
import { createCampaignState } from './rules/state-builder.ts';

test('no task starts while the merge queue is full, and the next starts once one has landed', () => {
  const ids = Array.from({ length: 70 }, (_, i) => `T${i + 1}`);
  const { addEvents, createFinishEvent, listRunningSteps, state } = createCampaignState(ids);
  state.policy.parallelChecks = 2;
  for (const id of ids.slice(0, 64)) {
    for (const result of ['done', 'done', 'approve']) addEvents(createFinishEvent(id, { result, commit: id }));
  }
  expect(listRunningSteps()).toEqual(['run merge home']);

  const [key] = Object.keys(state.inFlight);
  addEvents({ type: 'step_finished', key, outcome: { result: 'done', landed: [{ task: 'T1', commit: 'landed' }] } });
  expect(listRunningSteps()).toContain('T65 execute home');
});
