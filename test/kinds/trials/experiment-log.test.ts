import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import {
  INDEX_FILE,
  PITFALLS_FILE,
  readExperimentLog,
  renderExperimentFiles,
} from '../../../src/kinds/trials/config/experiment-log.ts';
import { createTempDirectory, writeFiles } from '../../support/files.ts';

function createRepository() {
  const dir = createTempDirectory();
  const env = { PATH: process.env.PATH, HOME: dir };
  const runGit = (...args: string[]) =>
    execaSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args], {
      cwd: dir,
      env,
      extendEnv: false,
    }).stdout;
  runGit('init', '-qb', 'main');
  const commitLog = (index: string, pitfalls: string) => {
    writeFiles(dir, { [INDEX_FILE]: index, [PITFALLS_FILE]: pitfalls });
    runGit('add', '-A');
    runGit('commit', '-qm', 'Record');
  };
  return { clone: { dir, env }, git: runGit, commitLog };
}

test('manual comments and keys are preserved, CRLF is accepted, and entries are deduplicated', async () => {
  const { clone, commitLog } = createRepository();
  commitLog(
    '\uFEFF# Ours\r\nowner: team\r\nexperiments:\r\n\r\n  - { note: by hand }\r\n  - { run: a, trial: t, verdict: hold }\r\n',
    '\uFEFF# Notes\r\n\r\n* Use int4 —\r\n  loses accuracy\r\n1. Skip the lock\r\n',
  );
  const others = { entries: [{ note: 'by hand' }, { run: 'b', trial: 't' }], pitfalls: ['skip the  lock'] };
  const current = { entries: [{ run: 'a', trial: 't', verdict: 'merge' }], pitfalls: ['Inline it — no gain'] };
  const files = await renderExperimentFiles(clone, 'main', others, current);
  expect(files[INDEX_FILE]).toMatch(/^# Ours\nowner: team\n/);
  commitLog(files[INDEX_FILE], files[PITFALLS_FILE]);
  expect(await readExperimentLog(clone, 'main')).toEqual({
    entries: [{ note: 'by hand' }, ...current.entries, others.entries[1]],
    pitfalls: ['Use int4 — loses accuracy', 'Skip the lock', 'Inline it — no gain'],
  });
  expect(await renderExperimentFiles(clone, 'main', others, current)).toEqual(files);
});

test('a result branch counts until it has landed, and an index that cannot be read is never overwritten', async () => {
  const { clone, git: runGit, commitLog } = createRepository();
  commitLog('# Nothing yet\nowner: team\ntrials:\n', '');
  const first = await renderExperimentFiles(
    clone,
    'main',
    { entries: [], pitfalls: [] },
    { entries: [{ run: 'a', trial: 't' }], pitfalls: [] },
  );
  expect(first[INDEX_FILE]).toBe('# Nothing yet\nowner: team\ntrials:\n  - run: a\n    trial: t\n');
  runGit('checkout', '-qb', 'codearmy/a');
  commitLog('trials: []', '- Old news\n');
  expect((await readExperimentLog(clone, 'main')).pitfalls).toEqual(['Old news']);
  runGit('checkout', '-qB', 'main');
  commitLog('trials: []', 'All were mistaken.\n');
  expect((await readExperimentLog(clone, 'main')).pitfalls).toEqual([]);
  commitLog('runs: { a: 1 }', '');
  await expect(readExperimentLog(clone, 'main')).rejects.toThrow('must hold a list');
  commitLog('trials:\n  - a: [\n', '');
  await expect(readExperimentLog(clone, 'main')).rejects.toThrow(/index.yaml:\d/);
});
