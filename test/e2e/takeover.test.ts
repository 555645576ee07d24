import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { EDIT_AND_HANG, expectExit, REVIEW_ROLES_DISABLED, waitForEdit } from './support/faults.ts';

const SECRET = 'tok-91be07c4aa53';
const environment = await createTestEnvironment({ SERVICE_TOKEN: SECRET });
afterAll(environment.close);

test('a submission is filtered, checked and reviewed, an agent repairs it, and its directory outlives clean', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('T1')],
    config: { verify: ['test ! -e broken'], roles: { acceptor: false } },
    agent: ({ role }) => ({ executor: EDIT_AND_HANG, debugger: { sh: 'rm broken' } })[role],
  });
  await expectExit(run.start(['--detach']));
  await waitForEdit(run, 'T1');

  const { directory, resume_command } = JSON.parse((await run.runCommand('takeover', 'T1', '--json')).stdout);
  expect([readFileSync(join(directory, 'half.txt'), 'utf8'), resume_command]).toEqual(['half\n', null]);
  writeFiles(directory, { 'mine.txt': 'By hand\n', broken: '', 'token.txt': SECRET });
  await expectExit(run.runCommand('submit', 'T1'));
  await expectExit(run.runCommand('watch'));

  expect(run.getCalledRoles()).toEqual(['executor', 'debugger', 'reviewer']);
  expect(run.project.runGit('ls-tree', '--name-only', run.branch).split('\n')).toEqual([
    'README.md',
    'half.txt',
    'mine.txt',
  ]);
  await expectExit(run.runCommand('clean', '--force'));
  expect(existsSync(join(directory, 'mine.txt'))).toBe(true);
});

test('approve refuses an edited plan.md, and plan --edit keeps an invalid edit until it is corrected', async () => {
  const run = environment.createCampaign({
    plan: { acceptance: ['Dropped'], tasks: [createTask('T1'), createTask('T2')] },
    config: { roles: REVIEW_ROLES_DISABLED },
  });
  const editPlan = (script: string) =>
    environment.runCli(['plan', run.id, '--edit'], { env: { EDITOR: `sed -i.bak '${script}'` } });
  await expectExit(run.start(['--approve-plan']), 3);
  writeFileSync(join(run.paths.record, 'plan.md'), 'My plan\n');
  expect(await run.runCommand('approve')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(`codearmy plan ${run.id} --edit`),
  });

  await expectExit(editPlan('/Dropped/d; s/id: T2/id: T1/; s/Task T2/Edited/'), 2);
  await expectExit(editPlan('/Task T1/,$s/id: T1/id: T3/'));
  const { stdout } = await run.runCommand('plan');
  expect(stdout).toMatch(/id: T3\n +title: Edited/);
  expect(stdout).not.toContain('Dropped');
  await expectExit(run.runCommand('approve'));
  await expectExit(run.runCommand('watch'));
  expect(run.calls.map(({ task }) => task).sort()).toEqual(['T1', 'T3']);
});
