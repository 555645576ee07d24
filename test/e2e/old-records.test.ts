// Each directory in fixtures/records is a run written by a released version. Add directories; never change one.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { getRunPaths } from '../../src/platform/home/paths.ts';
import { writeFiles } from '../support/files.ts';
import { registerScript } from './support/agents.ts';
import { createSharedServiceEnvironment } from './support/environment.ts';
import { expectExit, listLandedTasks } from './support/faults.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

/** Puts the record, the run's clone and the user's repository where the record expects them. */
function restoreFixture(name: string, agent: string[]) {
  const fixture = fileURLToPath(new URL(`../fixtures/records/${name}`, import.meta.url));
  const [record, bundle] = [join(fixture, 'record'), join(fixture, 'clone.bundle')];
  const { id, repos } = JSON.parse(readFileSync(join(record, 'run.json'), 'utf8'));
  const [{ name: repo, branch }] = repos;
  const paths = getRunPaths(environment.home, id);
  for (const entry of readdirSync(record, { recursive: true, withFileTypes: true }).filter((item) => item.isFile())) {
    const file = join(entry.parentPath, entry.name);
    const text = readFileSync(file, 'utf8')
      .replaceAll('{{DIR}}', environment.dir)
      .replaceAll('["{{AGENT}}"]', JSON.stringify(agent));
    writeFiles(paths.record, { [relative(record, file)]: text });
  }
  const project = environment.createRepo(undefined, repo);
  project.runGit('fetch', '--update-head-ok', bundle, '+main:main', `refs/codearmy/result:refs/heads/${branch}`);
  mkdirSync(paths.runtime, { recursive: true });
  project.runGit('clone', '--mirror', bundle, paths.clone(repo));
  return { id, project, branch };
}

test('a run that was recorded in format 1 is resumed to its end, with nothing redone and nothing lost', async () => {
  const { calls, spec } = registerScript(() => undefined);
  const run = restoreFixture('format-1', spec.command);
  await expectExit(environment.runCli(['resume', run.id, '--env']));
  const status = JSON.parse((await environment.runCli(['watch', run.id, '--json'])).stdout);
  expect(status).toMatchObject({ state: 'completed', cost_usd: 0.5 });

  expect(listLandedTasks(run).sort()).toEqual(['First', 'Flying', 'Partial', 'Pending', 'Second']);
  const executors = calls.filter(({ role }) => role === 'executor');
  expect(executors.map(({ task }) => task).sort()).toEqual(['Flying', 'Partial', 'Pending']);
  expect(executors.at(-1).prompt).toContain('Mind the gap');
  expect(run.project.runGit('show', `${run.branch}:half.txt`)).toBe('half');
});
