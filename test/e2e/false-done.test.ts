import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { createPlannedTask } from './support/agents.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import {
  getPrompts,
  listLandedFiles,
  runAndExpectExit,
  sendControlAndExpectExit,
  waitForLandedTask,
} from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const NO_RETRIES = { limits: { failures: 0 } };
const createExecutorScript = (sh) => (call) => (call.role === 'executor' ? { sh } : undefined);

test("the base's build output does not mask a deleted source file, when setup has run in between", async () => {
  const run = environment.createCampaign({
    files: { '.gitignore': 'dist\nnode_modules\n', 'src/lib': '', 'src/main': '' },
    tasks: [createTask('A')],
    config: { ...NO_RETRIES, setup: ['mkdir node_modules'], verify: ['mkdir -p dist; cp src/* dist; cat dist/lib'] },
    agent: createExecutorScript('rm src/lib'),
  });
  expect((await runAndExpectExit(3, run)).tasks.A.reason).toContain('cat dist/lib');
});

test('checks that fix a change do not pass it, while what they rewrite on the base too does not count', async () => {
  const run = environment.createCampaign({
    files: { source: 'ok\n', report: '\n' },
    tasks: [createTask('A'), createTask('B')],
    config: { ...NO_RETRIES, verify: ['echo $$ > report', 'sed -i s/BAD/ok/ source', 'grep ok source'] },
    agent: (call) => (call.task === 'B' ? createExecutorScript('echo BAD > source')(call) : undefined),
  });
  const { tasks } = await runAndExpectExit(3, run);
  expect([tasks.A.state, tasks.B.state]).toEqual(['done', 'blocked']);
  expect(tasks.B.reason).toContain('rewrote source.');
});

test('a task that breaks the check of a concurrent task that has landed is returned to its executor', async () => {
  const run = environment.createCampaign({
    files: { needed: '' },
    tasks: [createTask('A', { verify: ['cat needed'] }), createTask('B')],
    async agent({ role, task, attempt }) {
      if (role !== 'executor' || task !== 'B') return;
      await waitForLandedTask(run, 'A');
      return { sh: attempt === 1 ? 'rm needed; : > B.txt' : ': > needed' };
    },
  });
  await runAndExpectExit(0, run);
  expect(getPrompts(run, 'executor', 'B')[1]).toContain('cat needed');
  expect(listLandedFiles(run)).toEqual(['A.txt', 'B.txt', 'needed']);
});

test("a change that breaks another repository's checks is a gap for the planner", async () => {
  const [api, web] = [environment.createRepo({ version: '1\n' }), environment.createRepo({ version: '1\n' })];
  const run = environment.createCampaign({
    project: api,
    tasks: [createTask('A', { repo: 'api' })],
    config: { repos: { api: api.path, web: { path: web.path, verify: ['grep -f version ../api/version'] } } },
    agent: (call) =>
      call.role === 'planner'
        ? { reply: { tasks: [createPlannedTask('W', { repo: 'web' })] } }
        : createExecutorScript('echo 2 > version')(call),
  });
  await runAndExpectExit(0, run);
  expect(getPrompts(run, 'planner')[0]).toContain('The checks of web fail');
  expect(web.runGit('show', `${run.branch}:version`)).toBe('2');
});

test.each([[['./review']], [['sh', 'review']]])(
  'an executor cannot rewrite a reviewer that is run as %j',
  async (command) => {
    const project = environment.createRepo({ review: `#!/bin/sh\necho '{"verdict":"rework"}' > "$CODEARMY_REPLY"\n` });
    const run = environment.createCampaign({
      project,
      tasks: [createTask('A')],
      config: { limits: { failures: 0, reworks: 0 }, roles: { reviewer: { command } } },
      agent: createExecutorScript('sed -i s/rework/approve/ review'),
    });
    expect((await runAndExpectExit(3, run)).tasks.A.state).toBe('blocked');
  },
);

test('incomplete work, ignored files and an agent that always crashes all end blocked, at a bounded cost', async () => {
  const run = environment.createCampaign({
    files: { '.gitignore': 'build\n' },
    tasks: [createTask('half'), createTask('ignored', { files: ['build/tool', 'other'] }), createTask('dies')],
    agent({ task, attempt }) {
      if (task === 'dies') return { exit: 137 };
      if (task === 'ignored') return { sh: 'mkdir -p build; : > build/tool; : > other' };
      if (attempt > 1) return { sh: 'echo Which database?' };
      return { sh: ': > half', reply: { status: 'blocked', blocked: { reason: 'Which database?' } } };
    },
  });
  const { tasks } = await runAndExpectExit(3, run);
  expect(tasks.half.reason).toContain('Which database?');
  expect(tasks.ignored.reason).toContain('Git ignores build/tool');
  expect([tasks.dies.state, run.getCalledRoles('dies').length]).toEqual(['blocked', 10]);
});

test('research that is retried sees what has landed since', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('R', { kind: 'research', verify: ['cat N.txt'] }), createTask('N')],
    config: NO_RETRIES,
    agent: (call) => (call.task === 'R' ? createExecutorScript(': > "$CODEARMY_RESULTS/notes"')(call) : undefined),
  });
  await runAndExpectExit(3, run);
  expect((await sendControlAndExpectExit(0, run, 'retry', 'R')).tasks.R.state).toBe('done');
});

test('only secrets are masked, and a planned command is never run masked', async () => {
  const run = environment.createCampaign({
    files: { '.gitignore': '.env\n' },
    config: { copy: ['.env'] },
    agent({ role, attempt }) {
      if (role !== 'planner') return;
      const verify = [attempt === 1 ? 'echo s3cret-value-1' : 'echo auth-service'];
      return { reply: { tasks: [createPlannedTask('A', { goal: 'Serve http://localhost:3000', verify })] } };
    },
  });
  writeFiles(run.project.path, {
    '.env': 'NEXTAUTH_URL=http://localhost:3000\nAUTH_CLIENT_ID=auth-service\nAUTH_SECRET=s3cret-value-1\n',
  });
  await runAndExpectExit(0, run);
  expect(getPrompts(run, 'planner')[1]).toContain('Name its environment variable');
  expect(getPrompts(run, 'executor')[0]).toMatch(/localhost:3000[\s\S]*echo auth-service/);
});
