import { expect, test } from 'vitest';
import { applyJobStepResult } from '../../../src/engine/jobs/reducers.ts';
import { createJobLogEntries } from '../../../src/runtime/reports/job-log-entries.ts';

test('a job that becomes held is notified once', () => {
  const step = { id: 'job-1', resource: 'gpu', act: 'look' };
  const job = { ...step, status: { state: 'pending' }, pollCount: 5, cancelAttemptCount: 0, isSent: true };
  const state = { jobs: { 'job-1': job }, policy: { budget: {} }, updatedAt: 0 };
  const outcome = { result: 'done', job: { state: 'pending', note: 'JobHeldAdmin', isHeld: true } };
  const applyPoll = () => {
    applyJobStepResult({}, state, step, outcome);
    return createJobLogEntries(state, step, outcome, 'en');
  };
  expect(applyPoll()).toMatchObject([{ topic: 'trouble', text: expect.stringMatching(/is held.*JobHeldAdmin/) }]);
  expect(applyPoll()).toEqual([]);
});
