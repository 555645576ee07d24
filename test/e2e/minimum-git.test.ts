import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findMinimumGit, MINIMUM_GIT_VERSION } from '../support/minimum-git.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { runAndExpectExit } from './support/outcome.ts';

const NOTICE = `git ${MINIMUM_GIT_VERSION} is not installed. With micromamba on PATH, run: npm test -- test/support/tools.test.ts`;

test('the oldest supported git runs a campaign that merges a filtered file, and lands it', async ({ skip }) => {
  const git = findMinimumGit();
  if (!git) console.warn(NOTICE);
  skip(!git, NOTICE);
  const environment = await createTestEnvironment();
  onTestFinished(environment.close);
  rmSync(join(environment.env.PATH, 'git'));
  symlinkSync(git, join(environment.env.PATH, 'git'));

  const project = environment.createRepo();
  expect(project.runGit('--version')).toBe(`git version ${MINIMUM_GIT_VERSION}`);
  for (const direction of ['clean', 'smudge']) project.runGit('config', `filter.rot13.${direction}`, 'tr a-z n-za-m');
  project.commit({ '.gitattributes': 'list.txt filter=rot13\n', 'list.txt': 'a\nb\nc\nd\ne\n' });
  const edits = { T1: 's/a/first/', T2: 's/^e/last/' };
  const run = environment.createCampaign({
    project,
    tasks: [createTask('T1'), createTask('T2')],
    config: { verify: 'grep -qx c list.txt' },
    agent: ({ role, task }) =>
      role === 'executor' ? { sh: `sed '${edits[task]}' list.txt >edited && mv edited list.txt` } : undefined,
  });
  await runAndExpectExit(0, run);
  expect((await run.runCommand('diff')).exitCode).toBe(0);
  const landResult = await run.runCommand('land');
  expect(landResult.exitCode, landResult.all).toBe(0);
  expect(readFileSync(join(project.path, 'list.txt'), 'utf8')).toBe('first\nb\nc\nd\nlast\n');
});
