import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { createPlannedTask } from './support/agents.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { getPrompts, listLandedFiles, runAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

/** Runs the shell command of each task as its executor. The planner answers a gap with the task `fix`. */
const createScript =
  (commands, fixFields = {}) =>
  ({ role, task }) => {
    if (role === 'planner') return { reply: { tasks: [createPlannedTask('fix', fixFields)] } };
    return role === 'executor' && commands[task] ? { sh: commands[task] } : undefined;
  };

describe('output of earlier checks', () => {
  test('does not mask a build output that a task renamed', async () => {
    const run = environment.createCampaign({
      files: { '.gitignore': 'dist\n', 'build.sh': 'mkdir -p dist; cp lib dist/lib\n', lib: 'ok\n' },
      tasks: [createTask('A')],
      config: { parallel: 1, limits: { failures: 0 }, verify: ['sh build.sh && grep ok dist/lib'] },
      agent: createScript({ A: 'sed -i s,dist/lib,dist/main, build.sh; echo bad > lib' }),
    });
    expect((await runAndExpectExit(3, run)).tasks.A.reason).toContain('dist/lib: No such file');
  });

  // Caches survive between checks, so only a clean checkout shows that one hides a failure.
  const CACHED_BUILD = {
    files: { '.gitignore': '.cache\n', lib: 'ok\n' },
    check: 'mkdir -p .cache; cp -n lib .cache/lib; grep ok .cache/lib',
  };

  test('in a cache is deleted before the final check, whose failure goes to the planner', async () => {
    const run = environment.createCampaign({
      files: CACHED_BUILD.files,
      tasks: [createTask('A')],
      config: { parallel: 1, verify: [CACHED_BUILD.check] },
      agent: createScript({ A: 'echo bad > lib', fix: 'echo ok, fixed > lib' }),
    });
    expect((await runAndExpectExit(0, run)).verified).toBe(true);
    expect(getPrompts(run, 'planner')[0]).toContain('fail on a clean checkout');
    expect(run.readLandedFile('lib')).toBe('ok, fixed');
  });

  test('in a cache costs a loop one more round, and the broken round never lands', async () => {
    const run = environment.createCampaign({
      files: CACHED_BUILD.files,
      agent: ({ role, attempt }) =>
        role === 'executor' ? { sh: attempt === 1 ? 'echo bad > lib' : 'echo ok, fixed > lib' } : undefined,
    });
    const args = ['loop', '--name', 'cached', '--requirement', 'Edit lib', '--verify', CACHED_BUILD.check];
    const result = await environment.runCli([...args, '--config', run.configFile], { cwd: run.project.path });
    expect(result.exitCode, result.all).toBe(0);
    expect(run.project.runGit('show', 'codex/cached:lib')).toBe('ok, fixed');
    expect(run.project.runGit('rev-list', '--count', 'main..codex/cached')).toBe('1');
  });
});

describe("a landed task's verify", () => {
  const TASKS = [createTask('A', { verify: ['grep one value'] }), createTask('B', { verify: ['cat other'] })];
  const COMMANDS = { A: 'echo one > value', B: ': > other', C: 'echo two > value; rm other' };

  test('must hold on the result, and the planner is told of every one that does not', async () => {
    const run = environment.createCampaign({
      tasks: [...TASKS, createTask('C', { depends_on: ['A', 'B'] })],
      agent: createScript({ ...COMMANDS, fix: 'echo one two > value; : > other' }),
    });
    await runAndExpectExit(0, run);
    expect(getPrompts(run, 'planner')).toEqual([expect.stringMatching(/verify of A fails[\s\S]*verify of B fails/)]);
    expect(listLandedFiles(run)).toContain('other');
  });

  test('no longer applies once a later task supersedes it, which the report lists', async () => {
    const run = environment.createCampaign({
      tasks: [...TASKS, createTask('C', { supersedes: ['A', 'B'] })],
      agent: createScript(COMMANDS),
    });
    await runAndExpectExit(0, run);
    expect(run.getCalledRoles()).not.toContain('planner');
    expect(run.readLandedFile('value')).toBe('two');
    expect(run.readRecordFile('reports/final-report.md')).toContain('C supersedes A, B');
  });

  test('cannot be superseded under an unknown id', async () => {
    const result = await environment.createCampaign({ tasks: [createTask('A', { supersedes: 'Z9' })] }).start();
    expect(result.exitCode).toBe(2);
    expect(result.stderr).toContain('A supersedes the unknown task "Z9"');
  });
});

describe('a check that fails and then passes on the same tree', () => {
  test('during concurrent checks costs no call, and checks then run one at a time', async () => {
    // A directory simulates a fixed port. The first check holds it until another has failed to acquire it.
    const [lock, conflict] = [join(environment.dir, 'lock'), join(environment.dir, 'conflict')];
    const check = `ls *.txt || exit 0; mkdir ${lock} || { touch ${conflict}; exit 1; }
      until [ -e ${conflict} ]; do sleep 0.1; done; sleep 0.2; rm -r ${lock}`;
    const run = environment.createCampaign({
      tasks: ['A', 'B', 'C', 'D'].map((id) => createTask(id)),
      config: { verify: [check] },
    });
    const { stderr } = await runAndExpectExit(0, run);
    expect(run.getCalledRoles()).not.toContain('debugger');
    expect(stderr).toContain('Checks run one at a time');
    expect(run.readRecordFile('reports/final-report.md')).toContain('checks then ran one at a time');
  });

  test('alone costs no call, and is listed as flaky', async () => {
    const check = `test ! -e A.txt || test -e ../../flaked || { touch ../../flaked; exit 1; }`;
    const run = environment.createCampaign({ tasks: [createTask('A')], config: { verify: [check] } });
    await runAndExpectExit(0, run);
    expect(run.getCalledRoles('A')).toEqual(['executor', 'reviewer']);
    expect(run.readRecordFile('reports/final-report.md')).toContain(`Flaky check: \`${check}\``);
    expect(run.readRecordFile('reports/final-report.md')).not.toContain('one at a time');
  });

  test("only because of its own first run's output is a failure", async () => {
    const run = environment.createCampaign({
      files: { '.gitignore': 'built\n' },
      tasks: [createTask('A')],
      config: { limits: { failures: 0 }, verify: ['test ! -e A.txt || cat built || { touch built; exit 1; }'] },
    });
    expect((await runAndExpectExit(3, run)).tasks.A.state).toBe('blocked');
  });

  test('because an agent held the port is repeated once that agent has ended', async () => {
    const [port, failures] = [join(environment.dir, 'port'), join(environment.dir, 'failures')];
    const run = environment.createCampaign({
      tasks: [createTask('A'), createTask('B')],
      config: { verify: [`test ! -e ${port} || { echo >> ${failures}; echo EADDRINUSE; exit 1; }`] },
      agent({ role, task }) {
        if (role !== 'executor') return;
        if (task === 'A') return { sh: `until [ -e ${port} ]; do sleep 0.1; done; : > A.txt` };
        const waitForRetry = `until [ "$(wc -l < ${failures})" -ge 2 ]; do sleep 0.1; done`;
        return { sh: `: > ${failures}; touch ${port}; ${waitForRetry}; sleep 1; rm ${port}; : > B.txt` };
      },
    });
    await runAndExpectExit(0, run);
    expect(run.getCalledRoles()).not.toContain('debugger');
  });
});
