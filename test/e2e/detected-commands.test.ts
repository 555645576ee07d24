import { delimiter, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { REVIEW_ROLES_DISABLED } from './support/faults.ts';
import { expectToContainAll, getPrompts } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('a run skips the optional commands that fail on the base, and enforces the others', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    files: {
      '.github/workflows/ci.yml':
        'on: push\njobs: { ci: { steps: [run: npm run lint, run: node check.js, run: npm publish] } }',
      'package.json': JSON.stringify({ scripts: { lint: 'knip' } }),
      'check.js': "process.exit(Number(require('node:fs').existsSync('broken')))",
    },
    agent: ({ role }) => (role === 'executor' ? { sh: 'echo x > broken' } : undefined),
    config: { limits: { failures: 0 } },
  });
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(3);
  expectToContainAll(all, 'may publish or deploy: npm publish', '`node check.js` exited 1');
  expect(all).toContain('skipped, because it fails on the base: npm run lint');
  expect(getPrompts(run, 'executor')[0]).not.toContain('npm run lint');
});

test('a result becomes unverified once a task changes a project whose check is skipped', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    files: {
      'package.json': JSON.stringify({ scripts: { test: 'test -f package.json' } }),
      'web/package.json': JSON.stringify({ scripts: { test: 'test -f missing' } }),
    },
    config: { roles: REVIEW_ROLES_DISABLED },
    agent: ({ role, task }) => (role === 'executor' && task !== 'A' ? { sh: 'echo x > web/cart.js' } : undefined),
  });
  const isVerified = async () => JSON.parse((await run.runCommand('status', '--json')).stdout).verified;
  expect((await run.start()).exitCode).toBe(0);
  expect(await isVerified()).toBe(true);
  await run.runCommand('followup', 'Add a cart');
  expect((await run.runCommand('watch')).all).toContain('those of a changed project did not run');
  expect(await isVerified()).toBe(false);
});

test('a missing program is named before any call, and the suggested command works once it is installed', async () => {
  const run = environment.createCampaign({ tasks: [createTask('A')], files: { 'go.mod': '' } });
  const doctor = await environment.runCli(['doctor'], { cwd: run.project.path });
  expect(doctor.stdout).toMatch(/FAIL +checks .*`go`/);
  const { all } = await run.start();
  expect(all).toMatch(/Missing .*`go`[\s\S]*Next +codearmy resume \w+ --env/);
  expect(run.calls).toEqual([]);

  const toolDirectory = join(environment.dir, 'tools');
  writeFiles(toolDirectory, { go: '#!/bin/sh\n' });
  const env = { PATH: [toolDirectory, join(environment.dir, 'bin')].join(delimiter) };
  await environment.runCli(['resume', run.id, '--env'], { env });
  expect((await run.runCommand('watch')).exitCode).toBe(0);
});
