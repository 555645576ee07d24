import { afterAll, expect, test } from 'vitest';
import { createBatch, createWriteAction, formatJsonLines } from './support/batch.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { waitUntil } from './support/faults.ts';
import { getPrompts } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const TEXT = 'one\ntwo\nthree\nfour\nfive';
const files = { open: `${TEXT}\n`, 'vault/key': 'old\n' };
const RESTORE_SCRIPT = `printf '${TEXT}\\n' >vault/moved`;

function moveIntoVault(project) {
  project.runGit('mv', 'open', 'vault/moved');
  project.commit({ 'vault/key': 'new\n' });
}

test('an edit that has landed does not follow its file when the base moves that into a protected path', async () => {
  const run = environment.createCampaign({
    files,
    tasks: [createTask('A')],
    config: { protected: ['vault'] },
    agent({ role, task }) {
      if (role !== 'executor') return;
      if (task !== 'A') return { sh: RESTORE_SCRIPT };
      moveIntoVault(run.project);
      return { sh: 'echo six >>open' };
    },
  });
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(0);
  expect(['vault/moved', 'vault/key'].map(run.readLandedFile)).toEqual([TEXT, 'new']);
  expect(getPrompts(run, 'executor', '_base-1')[0]).toMatch(/protected paths.*vault\/moved/);
});

test('nor does an edit that has yet to land', async () => {
  const run = createBatch(environment, {
    project: environment.createRepo(files),
    // b fails in the merge queue when combined with a, so it is deferred while the base is merged.
    settings: { protected: ['vault'], gate: { commands: ['test ! -e notes/a.md -o ! -e notes/b.md -o ! -e open'] } },
    files: { 'queue.jsonl': formatJsonLines('a', 'b') },
    async agent({ task, attempt }) {
      if (task === 'a') return void moveIntoVault(run.project);
      await waitUntil(() => run.readRecordFile('events.jsonl').includes('"landed":[{"task":"a"'));
      return { sh: attempt === 1 ? `${createWriteAction('b').sh}; echo six >>open` : RESTORE_SCRIPT };
    },
  });
  expect((await run.runAndExpectExit(0)).batch).toMatchObject({ landed: 2 });
  expect(run.readLandedFile('vault/moved')).toBe(TEXT);
  expect(getPrompts(run, 'writer', 'b')[1]).toMatch(/protected paths.*vault\/moved/);
});
