import { expect, test } from 'vitest';
import { loopView } from '../../../src/kinds/loop/reports/view.ts';

test('the log says that a submitted round was implemented by a person', () => {
  const state = { loop: { taskProgress: [{ name: 'login', rounds: [{ number: 2 }], lastRound: 3 }] } };
  const step = { kind: 'execute', task: 'login', submission: { commit: 'abc' } };
  expect(loopView.createLogEntries({ state }, { type: 'step_started', step }, 'en')).toEqual([
    { level: 'info', text: 'login: round 2 of 3, implemented by a person' },
  ]);
});
