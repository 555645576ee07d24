import { afterAll, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { runAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('a check fails if any of its lines does, and one that cannot be parsed or is killed says why', async () => {
  const checks = { lines: 'false\ntrue\n', garbled: 'if then', killed: 'kill -9 $$', fine: 'false; true' };
  const run = environment.createCampaign({
    tasks: Object.entries(checks).map(([id, check]) => createTask(id, { verify: [check] })),
    config: { limits: { failures: 0 } },
  });
  const { tasks } = await runAndExpectExit(3, run);
  expect([tasks.lines.state, tasks.fine.state]).toEqual(['blocked', 'done']);
  expect(tasks.garbled.reason).toMatch(/syntax error/i);
  expect(tasks.killed.reason).toContain('was killed');
});
