import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { createDeferred, expectExit, readEvents, waitUntil } from './support/faults.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('a stacked task lands without what its dependency had to remove, on a tree that was checked early', async () => {
  const checkLog = `${environment.dir}/checked-trees`;
  const stackedCall = createDeferred();
  const hasPassedEarlyCheck = (id: string) =>
    readEvents(run, 'step_started').some(
      ({ step }) =>
        step.changes?.some(({ task }) => task === id) &&
        readEvents(run, 'step_finished').some(({ key, outcome }) => key === step.key && outcome.result === 'done'),
    );
  const run = environment.createCampaign({
    tasks: [createTask('A', { verify: ['test -e a.txt'] }), createTask('B', { depends_on: ['A'] })],
    config: { verify: [`git rev-parse 'HEAD^{tree}' >> ${checkLog}`], roles: { acceptor: false } },
    async agent({ role, task, attempt }) {
      if (role === 'executor' && task === 'A')
        return {
          sh: attempt === 1 ? 'echo first > a.txt; touch rejected.txt' : 'echo second > a.txt; rm rejected.txt',
        };
      if (role === 'executor') {
        stackedCall.resolve();
        return { sh: 'cp a.txt b.txt' };
      }
      await (task === 'A' ? stackedCall.promise : waitUntil(() => hasPassedEarlyCheck('B')));
      return { reply: { verdict: task === 'A' && attempt === 1 ? 'rework' : 'approve', findings: ['Remove it'] } };
    },
  });
  await expectExit(run.start(['--stack']));

  expect(run.getCalledRoles('B')).toEqual(['executor', 'reviewer']);
  expect(run.project.runGit('ls-tree', '--name-only', run.branch).split('\n')).toEqual(['README.md', 'a.txt', 'b.txt']);
  expect([run.readLandedFile('a.txt'), run.readLandedFile('b.txt')]).toEqual(['second', 'first']);
  expect(run.calls.at(-1).prompt).toContain('earlier version');
  expect(readFileSync(checkLog, 'utf8')).toContain(run.project.runGit('rev-parse', `${run.branch}^{tree}`));
  // B's merge also requires the `verify` of A, which only the early check has run on that tree.
  const lastMerge = readEvents(run, 'step_finished').findLast(({ outcome }) => outcome.landed);
  expect(lastMerge.outcome.ms).toBeUndefined();
});
