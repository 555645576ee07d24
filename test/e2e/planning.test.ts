import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { createPlannedTask } from './support/agents.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { expectExit } from './support/faults.ts';
import {
  APPROVE,
  createReworkAction,
  expectToContainAll,
  getPrompts,
  listLandedFiles,
  runAndExpectExit,
  sendControlAndExpectExit,
} from './support/outcome.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const [PLANNER, PLAN_REVIEWER] = ['planner', 'plan_reviewer'];
const WORK_ROLES = ['executor', 'reviewer', 'acceptor'];
const createPlanAction = (...tasks) => ({ reply: { tasks } });

test("the planner's questions stop the run until they are answered, and every role gets the answer", async () => {
  const run = environment.createCampaign({
    agent: ({ role, attempt }) =>
      role === PLANNER && attempt === 1
        ? { sh: 'echo 1 > stray', reply: { questions: ['Which database?'] } }
        : undefined,
  });
  expect(await runAndExpectExit(3, run)).toMatchObject({ state: 'needs_human', questions: ['Which database?'] });
  await sendControlAndExpectExit(3, run, 'resume');
  await sendControlAndExpectExit(0, run, 'answer', 'SQLite');
  expect(run.getCalledRoles()).toEqual([PLANNER, PLANNER, PLAN_REVIEWER, ...WORK_ROLES]);
  for (const { prompt } of run.calls.slice(1)) expectToContainAll(prompt, 'Which database?', 'SQLite');
  expect(listLandedFiles(run)).toEqual(['README.md', 'T001.txt']);
});

test('the planner is told what is wrong with a plan, and only a valid one is reviewed', async () => {
  const drafts = [
    createPlanAction(
      createPlannedTask('A', { depends_on: ['B'] }),
      createPlannedTask('B', { depends_on: ['A', 'ghost'] }),
    ),
    createPlanAction(createTask('bare')),
    { sh: 'echo "Here is my plan"' },
  ];
  const run = environment.createCampaign({
    agent: ({ role, attempt }) => (role === PLANNER ? drafts[attempt - 1] : undefined),
  });
  await runAndExpectExit(0, run);
  expect(run.getCalledRoles()).toEqual([PLANNER, PLANNER, PLANNER, PLANNER, PLAN_REVIEWER, ...WORK_ROLES]);
  const prompts = getPrompts(run, PLANNER);
  expect(prompts[1]).toMatch(/cycle/);
  expect(prompts[1]).toMatch(/depends_on.*ghost/);
  expect(prompts[2]).toMatch(/tasks\[0\]\.goal/);
  expect(prompts[3]).toContain('no structured reply');
});

test('a planner that never gives a valid plan needs a person', async () => {
  const run = environment.createCampaign({
    config: { limits: { plan_reworks: 1 } },
    agent: () => createPlanAction(createPlannedTask('A'), createPlannedTask('A')),
  });
  expect((await runAndExpectExit(3, run)).reason).toMatch(/no usable plan[\s\S]*A/);
  expect(run.getCalledRoles()).toEqual([PLANNER, PLANNER]);
});

test('plan reworks carry the findings and are bounded, and a person may then approve the last draft', async () => {
  const run = environment.createCampaign({
    config: { limits: { plan_reworks: 1 } },
    agent({ role, attempt }) {
      if (role === PLANNER) return createPlanAction(createPlannedTask(`draft${attempt}`));
      if (role === PLAN_REVIEWER) return createReworkAction(`Flaw ${attempt}`);
    },
  });
  expect((await runAndExpectExit(3, run)).reason).toContain('Flaw 2');
  expect(run.getCalledRoles()).toEqual([PLANNER, PLAN_REVIEWER, PLANNER, PLAN_REVIEWER]);
  expectToContainAll(getPrompts(run, PLANNER)[1], 'Flaw 1', 'draft1');
  expectToContainAll(getPrompts(run, PLAN_REVIEWER)[1], 'Flaw 1', 'draft2');
  expectToContainAll(run.readRecordFile('plans/reviews/PR002.md'), 'verdict: rework', 'Flaw 2');
  await sendControlAndExpectExit(0, run, 'approve');
  expect(listLandedFiles(run)).toEqual(['README.md', 'draft2.txt']);
});

test('a plan reviewer that gives no verdict, or asks for a person, lets nothing start', async () => {
  const verdicts = [{ exit: 1 }, { reply: { verdict: 'needs_human', findings: ['May we drop v1?'] } }, APPROVE];
  const run = environment.createCampaign({
    config: { limits: { failures: 0 } },
    agent: ({ role, attempt }) => (role === PLAN_REVIEWER ? verdicts[attempt - 1] : undefined),
  });
  expect((await runAndExpectExit(3, run)).reason).toContain('no usable verdict');
  expect((await sendControlAndExpectExit(3, run, 'resume')).reason).toContain('May we drop v1?');
  await sendControlAndExpectExit(0, run, 'answer', 'Keep it');
  expect(run.getCalledRoles()).toEqual([PLANNER, PLAN_REVIEWER, PLAN_REVIEWER, PLANNER, PLAN_REVIEWER, ...WORK_ROLES]);
  expectToContainAll(getPrompts(run, PLANNER)[1], 'May we drop v1?', 'Keep it');
});

test('--approve-plan points to each reviewed plan and waits for `approve`', async () => {
  const run = environment.createCampaign({
    agent: ({ role, attempt }) =>
      role === PLANNER ? createPlanAction(createPlannedTask(`draft${attempt}`)) : undefined,
  });
  const { exitCode, all } = await run.start(['--approve-plan']);
  expect(exitCode).toBe(3);
  expectToContainAll(all, `${run.paths.record}/plan.md`, `codearmy approve ${run.id}`);
  await sendControlAndExpectExit(3, run, 'answer', 'Try again');
  expectToContainAll(run.readRecordFile('plan.md'), 'status: proposed', 'draft2');
  expect(run.getCalledRoles()).toEqual([PLANNER, PLAN_REVIEWER, PLANNER, PLAN_REVIEWER]);
  await sendControlAndExpectExit(0, run, 'approve');
  expect(listLandedFiles(run)).toEqual(['README.md', 'draft2.txt']);
});

test("a skill's campaign directory in the home serves as a plan, is not modified and breaks no command", async () => {
  const directory = join(environment.home.root, 'theirs');
  const files = {
    'campaign.md': '# Speed up the API\n',
    'control.md': '---\ncommand: abort\n---\n',
    'phases/P01/tasks/T001/task.md': '---\nstatus: done\n---\n# Add the cache\n',
    'phases/P01/tasks/T002/task.md': '---\nstatus: executing\ndepends_on: [T001]\n---\n# Use the cache\n',
  };
  writeFiles(directory, files);
  const listEntries = () => readdirSync(directory, { recursive: true }).sort();
  const before = listEntries();
  const run = environment.createCampaign({});
  await expectExit(run.start(['--plan', directory]));
  expect(listLandedFiles(run)).toEqual(['README.md', 'T002.txt']);

  const runCli = (...args: string[]) => environment.runCli(args, { cwd: run.project.path });
  const [refused, ...outputs] = await Promise.all([
    expectExit(runCli('clean', 'theirs', '--force'), 2),
    ...['list', 'status', 'clean'].map((name) => expectExit(runCli(name))),
  ]);
  expect(refused).toContain('No run is called theirs');
  expect(outputs.join()).not.toContain('theirs');
  expect(await expectExit(run.start(['--plan', directory, '--id', 'theirs']), 2)).toContain('The id theirs is taken');
  expect(listEntries()).toEqual(before);
  for (const [name, text] of Object.entries(files)) expect(readFileSync(join(directory, name), 'utf8')).toBe(text);
});

test("a secret in the objective stays out of the run's title and id, which are sent to chats", async () => {
  const run = environment.createCampaign({ tasks: [createTask('A')] });
  const args = ['run', 'Use dummy-key-1234 here', '--config', run.configFile, '--dry-run', '--json'];
  const { stdout, all } = await environment.runCli(args, {
    cwd: run.project.path,
    env: { API_KEY: 'dummy-key-1234' },
  });
  expect(JSON.parse(stdout), all).toMatchObject({ id: 'use-here', title: 'Use ******** here' });
});

test('a pipe that closes as a run starts leaves a valid run, and no exit code of success', async () => {
  const run = environment.createCampaign({ tasks: [createTask('A')] });
  const started = run.start();
  started.stderr.destroy();
  expect((await started).exitCode).toBe(141);
  expect((await run.runCommand('watch')).exitCode).toBe(0);
  expect(run.readLandedFile('A.txt')).toBe('A');
});

test('--dry-run prints the roles, checks, branch and plan, and starts nothing', async () => {
  const run = environment.createCampaign({ tasks: [createTask('A'), createTask('B', { depends_on: ['A'] })] });
  const home = `${environment.dir}/unused`;
  const { exitCode, stdout } = await run.start(['--dry-run', '--verify', 'touch ran'], {
    env: { CODEARMY_HOME: home },
  });
  expect(exitCode).toBe(0);
  expectToContainAll(stdout, 'executor', 'touch ran', run.branch, 'Task B (after A)');
  expect([run.calls, existsSync(home), run.project.runGit('status', '-s')]).toEqual([[], false, '']);
  expect(run.project.runGit('branch')).toBe('* main');
});
