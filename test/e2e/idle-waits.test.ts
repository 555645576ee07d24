import { afterAll, describe, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { runAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const WAITS = {
  condition: { until: 'true' },
  time: { time: '2020-01-01T00:00:00Z' },
  job: { job: { resource: 'local', command: 'true' } },
};

describe('waits that end at once', () => {
  test('count as failures after the third, if the agent changes nothing', async () => {
    const run = environment.createCampaign({
      tasks: Object.keys(WAITS).map((id) => createTask(id)),
      agent: ({ task }) => ({ reply: { status: 'waiting', wait: WAITS[task] } }),
    });
    const { tasks } = await runAndExpectExit(3, run);
    for (const id of Object.keys(WAITS)) {
      expect(tasks[id].reason).toContain('Its last 3 waits each ended within a minute');
      expect(run.getCalledRoles(id)).toEqual([...Array(4).fill('executor'), 'debugger', 'debugger']);
    }
  });

  test('count as failures after the sixth, if the agent only updates its notes between them', async () => {
    const run = environment.createCampaign({
      tasks: [createTask('notes')],
      config: { limits: { failures: 0 } },
      agent: () => ({ sh: 'echo >> "$CODEARMY_RESULTS/notes.md"', reply: { status: 'waiting', wait: WAITS.time } }),
    });
    expect((await runAndExpectExit(3, run)).tasks.notes.reason).toContain('waits each ended within a minute');
    expect(run.getCalledRoles('notes')).toHaveLength(7);
  });

  test('consume no attempt while the agent edits files or runs different jobs', async () => {
    const run = environment.createCampaign({
      tasks: [createTask('edits'), createTask('jobs')],
      config: { limits: { failures: 0 } },
      agent({ task }) {
        const callCount = run.getCalledRoles(task).length;
        if (callCount > 4) return;
        if (task === 'edits') return { sh: 'echo >> draft', reply: { status: 'waiting', wait: WAITS.condition } };
        return { reply: { status: 'waiting', wait: { job: { resource: 'local', command: `echo ${callCount}` } } } };
      },
    });
    expect((await runAndExpectExit(0, run)).state).toBe('completed');
  });
});
