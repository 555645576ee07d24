import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runRestackStep } from '../../../src/runtime/steps/restack.ts';
import { createGitEnvironment } from '../../platform/git/repos.ts';

/** Moves the change from `stackBase` to `stacked` onto `tip`. Each is a whole tree, as text by path. */
async function restackChange({ stackBase, stacked, tip }) {
  const { env, initRepository, commitFiles, runGit } = createGitEnvironment();
  const dir = initRepository('app');
  const [tipCommit, base, commit] = [tip, stackBase, stacked].map((files) => {
    for (const path of Object.keys({ ...tip, ...stackBase })) rmSync(`${dir}/${path}`, { force: true });
    return commitFiles(dir, files);
  });
  const clone = { dir: `${dir}/.git`, env, repo: { author: { name: 'Tester', email: 'tester@example.com' } } };
  const step = { key: 'B.3.restack', kind: 'restack', task: 'B', stack: [], commit };
  const report = await runRestackStep({ step, base, tip: tipCommit, getClone: () => clone });
  const [rejection] = report.outcome.returned;
  return {
    report,
    paths: runGit(dir, 'ls-tree', '-r', '--name-only', rejection.commit).split('\n'),
    readLines: (path) =>
      runGit(dir, 'show', `${rejection.commit}:${path}`)
        .replace(/ \w+\^0.*/g, '')
        .split('\n'),
  };
}

const DRAFT = 'one\ntwo\nthree\nfour\nfive\n';

describe('a stacked task that conflicts with its reworked dependency', () => {
  test('does not restore a deleted file that it edited or renamed, and its patch of that file is reported', async () => {
    const { report, paths } = await restackChange({
      stackBase: { kept: '', edited: 'draft\n', moved: DRAFT },
      stacked: { kept: '', edited: 'draft\nown line\n', renamed: DRAFT, added: 'own file\n' },
      tip: { kept: '' },
    });
    expect(paths).toEqual(['added', 'kept']);
    expect(report.conflicts).toEqual({ B: ['edited', 'renamed'] });
    expect(report.conflictPatch).toContain('\n draft\n+own line\n');
    expect(report.conflictPatch).toContain('rename from moved');
    expect(report.conflictPatch).not.toContain('own file');
  });

  test('has none of the removed lines on its side of a conflict, even in a renamed file', async () => {
    const { readLines } = await restackChange({
      stackBase: { list: 'first\nrejected\n', old: `${DRAFT}rejected\n` },
      stacked: { list: 'first\nrejected\nown\n', old: `${DRAFT}rejected\nown\n` },
      tip: { list: 'first\napproved\n', new: DRAFT },
    });
    expect(readLines('list')).toEqual(['first', '<<<<<<<', 'approved', '=======', 'own', '>>>>>>>']);
    expect(readLines('new').slice(5)).toEqual(['<<<<<<<', '=======', 'own', '>>>>>>>']);
  });

  test("keeps the dependency's lines after one that looks like a separator", async () => {
    const { readLines } = await restackChange({
      stackBase: { page: 'draft\n' },
      stacked: { page: 'own\n' },
      tip: { page: 'Heading\n=======\napproved\n' },
    });
    expect(readLines('page')).toEqual(['<<<<<<<', 'Heading', '=======', 'approved', '=======', 'own', '>>>>>>>']);
  });
});
