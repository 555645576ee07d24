import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { getFollowups } from '../../src/app/queries/get-followups.ts';
import { getServiceFiles } from '../../src/platform/home/service-files.ts';
import { findLockHolder } from '../../src/platform/process/mutex.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { expectExit } from './support/faults.ts';
import { expectToContainAll, getPrompts, listLandedFiles, runAndExpectExit } from './support/outcome.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

test('a completed run takes line comments, a manual commit and a revert, and lands the corrected result', async () => {
  const actions = {
    A: { sh: `printf 'one\\ntwo\\n' > a.txt`, reply: { status: 'done', summary: 'Wrote two lines' } },
    B: { sh: `echo b > b.txt; mkdir test; echo "test('b', () => { assert(1) })" > test/b.test.js` },
    'followup-1': {
      sh: `printf 'one\\nTWO\\n' > a.txt`,
      reply: { status: 'done', comments: [{ number: 1, status: 'fixed', reply: 'It is upper case now' }] },
    },
  };
  const run = environment.createCampaign({
    tasks: [
      createTask('A', { verify: ['test -f a.txt'] }),
      createTask('B', { verify: ['test -f b.txt'] }),
      createTask('C', { depends_on: ['B'] }),
    ],
    async agent({ role, task }) {
      if (role !== 'executor') return undefined;
      // The service crashes during the follow-up, which must repeat no call.
      if (task === 'followup-1')
        process.kill((await findLockHolder(getServiceFiles(environment.home).serviceLock)).pid, 'SIGKILL');
      return actions[task];
    },
  });
  await runAndExpectExit(0, run);
  const callCount = run.calls.length;

  // The branch stays checked out from here on.
  run.project.runGit('switch', run.branch);
  run.project.commit({ 'mine.txt': 'mine\n' });
  const commentsFile = join(environment.dir, 'comments.json');
  writeFileSync(commentsFile, JSON.stringify([{ path: 'a.txt', line: 2, body: 'Use upper case' }]));
  await expectExit(run.runCommand('followup', 'Apply my review', '--comments', commentsFile));
  expect(run.project.runGit('log', '-1', '--format=%s', 'HEAD^')).toBe('A change by the user');
  const [prompt] = getPrompts(run, 'executor', 'followup-1');
  expectToContainAll(prompt, 'Do the work', 'Wrote two lines', 'Apply my review', '> 2 | two\n```\n\nUse upper case');
  expect(getFollowups({ home: environment.home }, { id: run.id })).toMatchObject([
    {
      commit: run.project.runGit('rev-parse', run.branch),
      comments: [{ status: 'fixed', reply: 'It is upper case now' }],
    },
  ]);

  const { exitCode, stderr } = await run.runCommand('revert', 'B');
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toContain('These depend on B, and are not reverted or cancelled: C.');
  expect(listLandedFiles(run)).toEqual(['C.txt', 'README.md', 'a.txt', 'mine.txt']);
  expect(run.getCalledRoles().slice(callCount)).toEqual(['executor', 'reviewer']);

  await expectExit(run.runCommand('land'));
  expect(run.project.runGit('show', 'main:a.txt')).toBe('one\nTWO');
});
