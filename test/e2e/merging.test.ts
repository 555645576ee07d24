import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import {
  expectToContainAll,
  getPrompts,
  listLandedFiles,
  runAndExpectExit,
  waitForLandedTask,
} from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const [EXECUTOR, DEBUGGER, REVIEWER] = ['executor', 'debugger', 'reviewer'];

test('a conflict is redone on the new base, checked and reviewed; one that is not resolved never lands', async () => {
  const firstScripts = {
    first: 'for file in a b c d f; do echo first > $file; done; rm e',
    solver: 'printf "Heading\\n=======\\n" > a',
    decliner: 'echo decliner > b',
    careless: 'echo careless > c',
    silent: 'echo silent > d',
    bereft: 'echo bereft > e',
    hasty: 'echo hasty > f',
  };
  const retryActions = {
    solver: { sh: 'grep -q "^<<<<<<<" a; printf "both\\n=======\\n" > a' },
    decliner: { reply: { status: 'blocked', blocked: { reason: 'The two contradict each other' } } },
    careless: { sh: 'echo more >> c' },
    silent: { reply: { status: 'unchanged' } },
    bereft: {},
    hasty: { sh: 'kept=$(grep -v "^[<>]" f); echo "$kept" > f' },
  };
  const run = environment.createCampaign({
    files: Object.fromEntries([...'abcdef'].map((name) => [name, `${name}\n`])),
    tasks: Object.keys(firstScripts).map((id) => createTask(id)),
    config: { parallel: 7, verify: ['cat a'], limits: { failures: 1 } },
    async agent({ role, task, attempt }) {
      // A review that has not started by the first conflict would be skipped.
      if (role === REVIEWER && task !== 'first') {
        const countReviews = () => run.getCalledRoles().filter((calledRole) => calledRole === REVIEWER).length;
        await expect.poll(countReviews, { timeout: 60_000 }).toBeGreaterThanOrEqual(7);
      }
      if (role === REVIEWER) return;
      if (attempt > 1) return retryActions[task];
      if (task !== 'first') await waitForLandedTask(run, 'first');
      return { sh: firstScripts[task] };
    },
  });
  const { tasks } = await runAndExpectExit(3, run);

  expect(run.getCalledRoles('solver')).toEqual([EXECUTOR, REVIEWER, EXECUTOR, REVIEWER]);
  expect(getPrompts(run, EXECUTOR, 'solver')[1]).toContain('merge conflict');
  expect(getPrompts(run, REVIEWER, 'solver')[1]).toMatch(
    /`cat a` exited 0[\s\S]*since the approval[\s\S]*-first\n[\s\S]*\+both/,
  );
  expect(listLandedFiles(run).map(run.readLandedFile)).toEqual(['both\n=======', 'first', 'first', 'first', 'first']);

  expect(tasks.decliner.reason).toContain('contradict');
  expect(tasks.careless.reason).toContain('Conflict markers remain in: c');
  expect(tasks.silent.reason).toContain('Conflict markers remain in: d');
  expect(tasks.hasty.reason).toContain('Conflict markers remain in: f');
  expect(tasks.bereft.reason).toContain('left the conflict as it was');
  expect(run.getCalledRoles('careless')).toEqual([EXECUTOR, REVIEWER, EXECUTOR, DEBUGGER]);
  const { stdout, stderr } = await run.runCommand('diff', 'decliner');
  expect(stdout).toContain('+decliner');
  run.project.runGit(...stderr.match(/git (fetch .*)/)[1].split(' '));
  expect(run.project.runGit('show', `codearmy-work/${run.id}/decliner:b`)).toContain('decliner');
});

test('of two tasks that pass alone and fail together, only the later is returned to its executor', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B'), createTask('C')],
    config: { verify: ['if [ -e A.txt ] && [ -e B.txt ]; then echo "clash $((1 + 1))"; exit 1; fi'] },
    async agent({ role, task, attempt }) {
      if (role === REVIEWER && task !== 'A') await waitForLandedTask(run, 'A');
      if (role === EXECUTOR && attempt === 2) return { sh: 'test -e A.txt; mv B.txt B2.txt' };
    },
  });
  await runAndExpectExit(0, run);
  expect(['A', 'B', 'C'].map(run.getCalledRoles)).toEqual([
    [EXECUTOR, REVIEWER],
    [EXECUTOR, REVIEWER, EXECUTOR, REVIEWER],
    [EXECUTOR, REVIEWER],
  ]);
  expectToContainAll(getPrompts(run, EXECUTOR, 'B')[1], 'combined with work that landed first', 'clash 2');
  expect(listLandedFiles(run)).toEqual(['A.txt', 'B2.txt', 'C.txt', 'README.md']);
  expect(run.project.runGit('log', run.branch, '--', 'B.txt')).toBe('');
});

test('a check that fails once on the merged tree rejects no task, and no passed tree is checked twice', async () => {
  const log = join(environment.dir, 'checked');
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: { verify: [`echo $(ls | grep txt) >> ${log}; test "$(grep -c 'A.txt B.txt' ${log})" != 1`] },
    async agent({ role, task }) {
      if (role === REVIEWER && task === 'B') await waitForLandedTask(run, 'A');
      if (role === REVIEWER && task === 'A')
        await expect.poll(() => run.getCalledRoles('B'), { timeout: 60_000 }).toContain(REVIEWER);
    },
  });
  await runAndExpectExit(0, run);
  expect(run.getCalledRoles('B')).toEqual([EXECUTOR, REVIEWER]);
  expect(readFileSync(log, 'utf8').split('\n').sort()).toEqual([
    '',
    '',
    'A.txt',
    'A.txt B.txt',
    'A.txt B.txt',
    'B.txt',
  ]);
});

test('sixteen tasks run at once and each lands as one commit', async () => {
  const ids = Array.from({ length: 16 }, (_, i) => `T${i + 10}`);
  const run = environment.createCampaign({
    tasks: ids.map((id) => createTask(id)),
    config: { verify: ['ls'], roles: { reviewer: false } },
    async agent({ role, task }) {
      await vi.waitUntil(() => run.calls.length >= ids.length, { timeout: 90_000 });
      if (role === EXECUTOR)
        return { sh: `echo 1 > ${task}; git add .; git -c user.name=a -c user.email=a@b commit -qm mine` };
    },
  });
  const { tasks } = await runAndExpectExit(0, run, ['--parallel', '16']);
  expect(ids.map((id) => tasks[id].attempts)).toEqual(ids.map(() => 1));
  const commits = run.project.runGit('rev-list', `main..${run.branch}`).split('\n');
  expect(commits.sort()).toEqual(ids.map((id) => tasks[id].commit).sort());
  expect(listLandedFiles(run)).toEqual(['README.md', ...ids]);
});
