import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { expectExit } from './support/faults.ts';
import { runAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const [project, lib] = ['app', 'lib'].map((name) => environment.createRepo({ [name]: `${name}\n` }, name));
project.runGit('-c', 'protocol.file.allow=always', 'submodule', 'add', lib.path, 'lib');
project.runGit('commit', '-qm', 'Add a submodule');

const EDITS = {
  idle: {},
  inside: { executor: 'echo edited > lib/lib' },
  undone: { executor: 'echo first > try.txt', debugger: 'rm try.txt' },
};
const run = environment.createCampaign({
  project,
  tasks: Object.keys(EDITS).map((id) => createTask(id)),
  agent: (call) => ({ sh: EDITS[call.task][call.role], reply: { status: 'blocked', blocked: { reason: 'Why?' } } }),
});
beforeAll(async () => {
  await runAndExpectExit(3, run);
  await expectExit(run.runCommand('abort'));
});

const runSuggestedFetch = (text: string, id: string) =>
  project.runGit(...new RegExp(`git (fetch .*/${id}\\b.*)`).exec(text)[1].split(' '));

test('edits inside a submodule are unlanded work, which the given command fetches', async () => {
  const outputs = [run.runCommand('status'), run.runCommand('diff'), run.runCommand('diff', 'inside')].map((item) =>
    expectExit(item),
  );
  for (const text of [...(await Promise.all(outputs)), run.readRecordFile('reports/final-report.md')]) {
    runSuggestedFetch(text, 'inside');
    const branch = `codearmy-work/${run.id}/inside-submodule-1`;
    expect(project.runGit('show', `${branch}:lib`)).toBe('edited');
    project.runGit('branch', '-D', branch);
  }
});

test('diff prints a fetch command for all unlanded work that clean keeps', async () => {
  expect(await expectExit(run.runCommand('clean'))).toContain('unlanded work: inside, undone.');
  for (const args of [[], ['undone']]) {
    runSuggestedFetch(await expectExit(run.runCommand('diff', ...args)), 'undone');
    const branch = `codearmy-work/${run.id}/undone`;
    expect(project.runGit('show', `${branch}:try.txt`)).toBe('first');
    project.runGit('branch', '-D', branch);
  }
  expect(await expectExit(run.runCommand('diff', 'idle'))).toContain('idle has changed nothing.');
});

test('clean also keeps the submodule edits that an earlier release omitted from its record', async () => {
  const { events, runtime } = run.paths;
  writeFileSync(events, readFileSync(events, 'utf8').replace(/,"submoduleEdits":\[.*?\]/g, ''));
  rmSync(join(runtime, 'state.json'));
  expect(await expectExit(run.runCommand('clean'))).toMatch(/work: undone, refs\/codearmy\/submodule-edits\/inside\./);
});
