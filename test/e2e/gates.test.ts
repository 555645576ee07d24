import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createPlannedTask } from './support/agents.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { listLandedTasks } from './support/faults.ts';
import {
  APPROVE,
  createReworkAction,
  expectToContainAll,
  getPrompts,
  listLandedFiles,
  runAndExpectExit,
  sendControlAndExpectExit,
} from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const PLANNING_ROLES = ['planner', 'plan_reviewer'];
const TASK_ROLES = ['executor', 'reviewer'];
const createTwoPhases = (first, second) => [first, second].map((task, i) => ({ id: `P0${i + 1}`, tasks: [task] }));

describe('a campaign in which the architect and the acceptor each find a gap', () => {
  const store = createPlannedTask('store', {
    goal: 'Keep entries',
    acceptance: ['Entries survive'],
    artifacts: ['bench.txt'],
  });
  const plans = [
    {
      glossary: [{ term: 'TTL', definition: 'How long an entry lives' }],
      acceptance: ['Reads are fast'],
      phases: createTwoPhases(store, createPlannedTask('api', { depends_on: ['store'] })),
    },
    { tasks: [createPlannedTask('joint')] },
    { tasks: [createPlannedTask('manual', { depends_on: ['api'] })] },
  ];
  const run = environment.createCampaign({
    files: { 'check.sh': 'echo "$((40 + 2)) passed"\n', 'old.test.js': 'assert()\n' },
    config: (agent) => ({ verify: ['sh check.sh'], roles: { reviewer: { ...agent, instructions: 'Be terse' } } }),
    agent({ role, task, attempt }) {
      if (role === 'planner') return { reply: plans[attempt - 1] };
      if (role === 'architect') return attempt === 1 ? createReworkAction('The joint leaks') : APPROVE;
      if (role === 'acceptor')
        return attempt === 1 ? createReworkAction('No manual') : { sh: 'cat manual.txt', ...APPROVE };
      if (role === 'reviewer') return { sh: 'echo meddled > store.txt', ...APPROVE };
      if (task !== 'store') return;
      return {
        sh: `echo kept > store.txt; echo 1 > stray.md; rm old.test.js; echo : >> check.sh
          echo "9 ms a read" > "$CODEARMY_RESULTS/bench.txt"`,
        reply: { status: 'done', summary: 'Exports openStore', self_check: ['Restarted it twice'] },
      };
    },
  });
  beforeAll(() => runAndExpectExit(0, run, ['--constraint', 'No new dependencies']));

  test('the gaps become tasks, which run before the next phase and are reviewed again', () => {
    expect(run.getCalledRoles()).toEqual([
      ...PLANNING_ROLES,
      ...TASK_ROLES,
      'architect',
      ...PLANNING_ROLES,
      ...TASK_ROLES,
      'architect',
      ...TASK_ROLES,
      'acceptor',
      ...PLANNING_ROLES,
      ...TASK_ROLES,
      'acceptor',
    ]);
    expect(listLandedTasks(run)).toEqual(['store', 'joint', 'api', 'manual']);
  });

  test('every role gets the objective and the constraints, and the glossary once there is one', () => {
    for (const { prompt } of run.calls) expectToContainAll(prompt, 'Do the work', 'No new dependencies');
    for (const { prompt } of run.calls.slice(1)) expectToContainAll(prompt, 'TTL', 'How long an entry lives');
  });

  test('an executor gets its goal, criteria and checks, and what its dependencies delivered', () => {
    expectToContainAll(
      getPrompts(run, 'executor', 'store')[0],
      'Keep entries',
      'Entries survive',
      'sh check.sh',
      'bench.txt',
    );
    expectToContainAll(
      getPrompts(run, 'executor', 'api')[0],
      'Exports openStore',
      'store.txt',
      'phases/P01/tasks/store',
    );
  });

  test("a reviewer gets the diff, the executor's account, the results, our checks, and what to look at closely", () => {
    const [prompt] = getPrompts(run, 'reviewer', 'store');
    expectToContainAll(
      prompt,
      'Entries survive',
      '+kept',
      'Restarted it twice',
      '9 ms a read',
      '`sh check.sh` exited 0',
      'Be terse',
    );
    expect(prompt).not.toContain('42 passed');
    expect(prompt).toMatch(/no check was weakened:\s+- check\.sh\n- old\.test\.js\n\n/);
    expect(prompt).toMatch(/outside the scope.*\s+- check\.sh\n- old\.test\.js\n- stray\.md\n\n/);
  });

  test('what a reviewer writes does not land', () => {
    expect(run.readLandedFile('store.txt')).toBe('kept');
  });

  test('the planner gets the gaps, and each gate gets its earlier findings and the records', () => {
    expectToContainAll(getPrompts(run, 'planner')[1], 'The joint leaks', 'Exports openStore', 'Task api');
    expect(getPrompts(run, 'planner')[2]).toContain('No manual');
    expectToContainAll(getPrompts(run, 'architect')[1], 'The joint leaks', 'Task joint');
    expectToContainAll(
      getPrompts(run, 'acceptor')[1],
      'No manual',
      'Reads are fast',
      'Exports openStore',
      'tasks/manual',
    );
  });
});

test.each(['architect', 'acceptor'])('an %s that never approves needs a person after limits.rounds', async (gate) => {
  const otherGate = gate === 'architect' ? 'acceptor' : 'architect';
  let shouldApprove = false;
  const run = environment.createCampaign({
    plan: { phases: createTwoPhases(createTask('A'), createTask('B')) },
    config: { limits: { rounds: 1 }, roles: { plan_reviewer: false, reviewer: false, [otherGate]: false } },
    agent({ role, attempt }) {
      if (role === 'planner') return { reply: { tasks: [createPlannedTask(`gap${attempt}`)] } };
      if (role === gate && !shouldApprove) return createReworkAction(`Gap ${attempt}`);
    },
  });
  const { reason, tasks } = await runAndExpectExit(3, run);
  expect(reason).toMatch(/last allowed round.*Gap 2/);
  expect(run.getCalledRoles().filter((role) => role !== 'executor')).toEqual([gate, 'planner', gate]);
  expect(tasks.B.state).toBe(gate === 'architect' ? 'pending' : 'done');
  expect((await run.runCommand('land')).exitCode).toBe(1);

  shouldApprove = true;
  await sendControlAndExpectExit(0, run, 'answer', 'Close it with a note');
  expectToContainAll(getPrompts(run, 'planner')[1], 'Gap 2', 'Close it with a note');
  expect(listLandedFiles(run)).toEqual(['A.txt', 'B.txt', 'README.md', 'gap1.txt', 'gap2.txt']);
});

test('an acceptor that gives no verdict does not complete the run', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    agent: ({ role }) => (role === 'acceptor' ? { sh: 'echo "I approve"' } : undefined),
  });
  expect((await runAndExpectExit(3, run)).reason).toContain('no usable verdict');
  expect(run.getCalledRoles()).toEqual([...TASK_ROLES, 'acceptor', 'acceptor', 'acceptor']);
});

test('roles that are turned off are not called, and the report says so', async () => {
  const disabledRoles = ['plan_reviewer', 'reviewer', 'architect', 'acceptor'];
  const run = environment.createCampaign({
    config: { roles: Object.fromEntries(disabledRoles.map((role) => [role, false])) },
    agent: ({ role }) =>
      role === 'planner'
        ? { reply: { phases: createTwoPhases(createPlannedTask('A'), createPlannedTask('B')) } }
        : undefined,
  });
  expect((await runAndExpectExit(0, run)).verified).toBe(false);
  expect(run.getCalledRoles()).toEqual(['planner', 'executor', 'executor']);
  expectToContainAll(run.readRecordFile('reports/final-report.md'), 'turned off', 'unverified');
});
