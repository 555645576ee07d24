import { renameSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { expectExit, REVIEW_ROLES_DISABLED } from './support/faults.ts';
import { runAndExpectExit, sendControlAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test("resume --config takes a moved repository's new path, and no other repository", async () => {
  const run = environment.createCampaign({ tasks: [createTask('T1')] });
  const { path } = run.project;
  await runAndExpectExit(3, run, ['--approve-plan']);
  const otherPath = environment.createRepo({ 'other.txt': 'other\n' }).path;
  const file = join(environment.dir, 'moved.yaml');

  renameSync(path, `${path}-moved`);
  writeFileSync(file, JSON.stringify({ repos: { [basename(path)]: otherPath } }));
  const refused = await environment.runCli(['resume', run.id, '--config', file]);
  expect([refused.exitCode, refused.stderr]).toEqual([2, expect.stringContaining("not the run's repository")]);

  writeFileSync(file, JSON.stringify({ repos: { [basename(path)]: `${path}-moved` } }));
  const moved = { ...run, runCommand: (name, ...args) => environment.runCli([name, run.id, ...args]) };
  await environment.runCli(['pause', run.id]);
  await sendControlAndExpectExit(3, moved, 'resume', '--config', file);
  await sendControlAndExpectExit(0, moved, 'approve');
  expect((await moved.runCommand('land')).exitCode).toBe(0);
  renameSync(`${path}-moved`, path);
  expect(run.project.runGit('show', 'main:T1.txt')).toBe('T1');
});

test('a completed run takes the new path of its repository and no other setting, and can then update and land', async () => {
  const run = environment.createCampaign({ tasks: [createTask('T1')] });
  const { path } = run.project;
  await runAndExpectExit(0, run);
  run.project.commit({ 'later.txt': 'later\n' });
  renameSync(path, `${path}-moved`);
  expect(await expectExit(environment.runCli(['land', run.id]), 1)).toContain(
    `codearmy resume ${run.id} --config FILE`,
  );

  const file = join(environment.dir, 'completed.yaml');
  const repos = { [basename(path)]: `${path}-moved` };
  writeFileSync(file, JSON.stringify({ repos, parallel: 7 }));
  await expectExit(environment.runCli(['resume', run.id, '--config', file]), 2);
  writeFileSync(file, JSON.stringify({ repos }));
  await expectExit(environment.runCli(['resume', run.id, '--config', file]));
  await expectExit(environment.runCli(['update', run.id]));
  await expectExit(environment.runCli(['land', run.id]));
  renameSync(`${path}-moved`, path);
  expect(run.project.runGit('show', 'main:T1.txt')).toBe('T1');
});

test("an agent's program in the checkout moves with the repository", async () => {
  const project = environment.createRepo({ 'agent.sh': '#!/bin/sh\necho done > T1.txt\n' });
  const { path } = project;
  const roles = { ...REVIEW_ROLES_DISABLED, executor: { command: ['./agent.sh'] } };
  const run = environment.createCampaign({ tasks: [createTask('T1')], project, config: { roles } });
  await runAndExpectExit(3, run, ['--approve-plan']);

  renameSync(path, `${path}-moved`);
  const file = join(environment.dir, 'program.yaml');
  writeFileSync(file, JSON.stringify({ repos: { [basename(path)]: `${path}-moved` } }));
  await expectExit(environment.runCli(['resume', run.id, '--config', file]));
  const moved = { ...run, runCommand: (name, ...args) => environment.runCli([name, run.id, ...args]) };
  expect((await sendControlAndExpectExit(0, moved, 'approve')).tasks.T1.state).toBe('done');
});
