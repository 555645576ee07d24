import { afterAll, describe, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { runWorkflowCommand } from './support/faults.ts';
import { runAndExpectExit, sendControlAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

describe("a campaign's history in Temporal", () => {
  test('names each control and step, and why a step is repeated', async () => {
    const run = environment.createCampaign({
      tasks: [createTask('A', { verify: ['test -e fixed.txt'] })],
      config: { roles: { acceptor: false } },
      agent: ({ role }) => (role === 'debugger' ? { sh: 'touch fixed.txt' } : undefined),
    });
    await runAndExpectExit(3, run, ['--approve-plan']);
    await sendControlAndExpectExit(0, run, 'approve');

    const { events } = JSON.parse(await runWorkflowCommand(environment, run, 'show'));
    const signalNames = events.flatMap((event) => event.workflowExecutionSignaledEventAttributes?.signalName ?? []);
    const activities = events.flatMap(({ activityTaskScheduledEventAttributes: scheduled, userMetadata }) =>
      scheduled ? `${scheduled.activityType.name}: ${JSON.parse(atob(userMetadata.summary.data))}` : [],
    );
    expect(new Set(signalNames)).toEqual(new Set(['approve']));
    expect(activities.filter((activity) => /\bA\b/.test(activity))).toEqual([
      'executeTask: A execute (command)',
      'runChecks: A check',
      'debugTask: A debug (command) after failed checks',
      'runChecks: A check',
      'reviewTask: A review (command)',
      'mergeChanges: merge A',
    ]);
  });
});
