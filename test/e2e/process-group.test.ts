import { afterAll, expect, test } from 'vitest';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { REVIEW_ROLES_DISABLED, readEvents } from './support/faults.ts';
import { runAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test.each(HAS_SANDBOX ? [false, true] : [false])(
  'checks keep their output and exit status when they reopen a stream or signal their group (sandbox: %s)',
  async (isSandboxed) => {
    const checks = {
      reopens: 'echo $((40 + 2)) failures; echo FAILED > /dev/stderr; exit 1',
      cleans: 'sh clean.sh',
      aborts: 'echo $((40 + 3)) failures; kill 0; echo ignored',
    };
    const run = environment.createCampaign({
      files: { 'clean.sh': "trap '' TERM; trap 'kill 0' EXIT; sleep 600 &" },
      tasks: Object.entries(checks).map(([id, check]) => createTask(id, { verify: [check] })),
      config: {
        sandbox: isSandboxed && {},
        setup: ['sh clean.sh'],
        limits: { failures: 0 },
        roles: REVIEW_ROLES_DISABLED,
      },
    });
    const { tasks } = await runAndExpectExit(3, run);
    expect(tasks.cleans.state).toBe('done');
    expect(tasks.reopens.reason).toMatch(/42 failures\s+FAILED/);
    expect(tasks.aborts.reason).toMatch(/143[\s\S]*43 failures/);
    expect(readEvents(run).filter(({ outcome }) => outcome?.result === 'lost')).toEqual([]);
  },
);

test('a local job keeps its output and exit status when it, or setup, signals its process group', async () => {
  const commands = ['sh clean.sh', 'echo $((40 + 2)) failures >&2; echo FAILED > /dev/stderr; kill 0'];
  const run = environment.createCampaign({
    files: { 'clean.sh': "trap '' TERM; kill 0" },
    tasks: [createTask('A')],
    config: { setup: ['sh clean.sh'], roles: REVIEW_ROLES_DISABLED },
    agent() {
      const command = commands.shift();
      return command && { reply: { status: 'waiting', wait: { job: { resource: 'local', command } } } };
    },
  });
  await runAndExpectExit(0, run);
  expect(run.calls[1].prompt).toMatch(/succeeded/);
  expect(run.calls[2].prompt).toMatch(/143[\s\S]*42 failures\s+FAILED/);
});
