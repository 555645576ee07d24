import { afterAll, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { expectExit } from './support/faults.ts';
import { runAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('a result is reviewed, squashed, corrected on a moved base, and squashed again', async () => {
  const scripts = { A: 'echo first > a.txt', B: 'echo b > b.txt' };
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    agent: ({ role, task }) => {
      if (role === 'executor') return { sh: scripts[task] ?? 'echo second > a.txt; rm b.txt' };
      return role === 'reviewer' ? { reply: { verdict: 'approve', findings: [`Doubt about ${task}`] } } : undefined;
    },
  });
  const { path, runGit, commit } = run.project;
  const readOutput = async (...args) => (await run.runCommand(...args)).stdout;
  const hasLanded = async () => JSON.parse((await environment.runCli(['list', '--json'])).stdout)[0].landed;
  await expectExit(environment.runCli(['remember', 'Use tabs', '--repo', path]));
  await runAndExpectExit(0, run);
  expect(await readOutput('logs', 'A', '--prompts')).toContain('> - Use tabs');
  expect(run.readRecordFile('reports/final-report.md')).toContain('Doubt about A');
  expect(await readOutput('diff', '--stat', '--', 'b.txt')).toMatch(/^ b\.txt \| 1 \+\n 1 file changed/);
  expect(await readOutput('diff', 'A', '--attempt', '1')).toContain('+first');

  expect(await hasLanded()).toBe(false);
  await expectExit(run.runCommand('land', '--squash'));
  expect(await hasLanded()).toBe(true);

  commit({ 'later.txt': 'later\n' });
  await expectExit(run.runCommand('followup', 'Change a, and remove b'));
  expect(await hasLanded()).toBe(false);
  await expectExit(run.runCommand('update'));
  await expectExit(run.runCommand('land'));
  expect(run.getCalledRoles('_base-1')).toEqual([]);
  expect([runGit('ls-files'), runGit('show', 'main:a.txt')]).toEqual(['README.md\na.txt\nlater.txt', 'second']);
  // The initial commit, two squashes, and the user's commit between them.
  expect([runGit('rev-list', '--count', 'main'), runGit('status', '--porcelain')]).toEqual(['4', '']);
});
