import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { locateComments } from '../../src/app/locate-comments.ts';
import { readCommentsFile } from '../../src/config/comments-file.ts';
import { listRevertedIds } from '../../src/engine/reducers/feedback.ts';
import { findBranchCommits } from '../../src/platform/git/branch-sync.ts';
import { publishResultBranch } from '../../src/platform/git/publish.ts';
import { revertCommit, tryRebaseChange } from '../../src/platform/git/rebase.ts';
import { createLocalProject } from '../platform/git/repos.ts';

/** A result of two commits, published and checked out. */
async function createPublishedResult() {
  const project = await createLocalProject();
  const { clone, source, runGit, commitWork } = project;
  const first = (await commitWork('T1', { 'b.txt': 'one\ntwo\nthree\n' })).commit;
  const tip = (await commitWork('T2', { 'c.txt': 'c' }, first)).commit;
  await publishResultBranch(clone, tip);
  runGit(source, 'switch', clone.repo.branch);
  const listFiles = (commit) => project.runGitInClone('ls-tree', '--name-only', commit).split('\n');
  return { ...project, first, tip, listFiles };
}

describe('line comments', () => {
  async function locateInResult(comments) {
    const { clone, base, tip, env } = await createPublishedResult();
    const { name } = clone.repo;
    const record = {
      spec: { repos: [clone.repo], config: {} },
      paths: { clone: () => clone.dir },
      state: { repos: {} },
    };
    record.state.repos[name] = { base, tip };
    return (await locateComments(record, [name], comments, env)).comments;
  }

  test('get their lines marked, and an outdated thread is kept without code', async () => {
    const comments = await locateInResult([
      { path: './b.txt', start_line: 2, line: 3, body: 'x' },
      { path: 'gone.txt', line: 1, body: 'x', thread: '7' },
    ]);
    expect(comments.map(({ excerpt }) => excerpt)).toEqual(['  1 | one\n> 2 | two\n> 3 | three', undefined]);
  });

  test('are rejected with the number of each one that points at nothing', async () => {
    const comments = [
      { path: 'b.txt', line: 4, body: 'x' },
      { path: '../b.txt', line: 1, body: 'x' },
    ];
    await expect(locateInResult(comments)).rejects.toThrow(/Comment 1 .* only 3 lines\.\nComment 2 .* no such file/);
  });

  test('are read with null fields, quoted numbers and other keys, but not with a misspelt `line`', async () => {
    const file = join((await createLocalProject()).root, 'comments.json');
    writeFileSync(file, '\uFEFF[{"path": "a", "line": "3", "start_line": null, "side": "RIGHT", "body": "x"}]');
    expect(readCommentsFile(file)).toEqual([{ path: 'a', line: 3, body: 'x' }]);
    writeFileSync(file, '[{"path": "a", "lnie": 3, "body": "x"}]');
    expect(() => readCommentsFile(file)).toThrow('lnie');
  });
});

describe('a change to the result branch', () => {
  test('is not undone by work that is based on the commit that it dropped', async () => {
    const { clone, source, runGit, commitWork, first, tip, listFiles } = await createPublishedResult();
    const laterCommit = (await commitWork('T3', { 'd.txt': 'd' }, tip)).commit;
    runGit(source, 'reset', '--hard', first);
    const { graft, removedCommits } = await findBranchCommits(clone, laterCommit, tip);
    expect(removedCommits).toEqual([tip]);
    expect(listFiles(await tryRebaseChange(clone, graft, laterCommit))).toEqual(['a.txt', 'b.txt', 'd.txt']);
  });

  test('names the commit that `git revert` undid', async () => {
    const { clone, source, runGit, first, tip } = await createPublishedResult();
    runGit(source, 'revert', '--no-edit', first);
    const head = runGit(source, 'rev-parse', 'HEAD');
    expect(await findBranchCommits(clone, tip, tip)).toEqual({ head, removedCommits: [first] });
  });
});

describe('a revert', () => {
  test('undoes a commit that a rewrite has removed from the history', async () => {
    const { clone, base, commitWork, first, listFiles } = await createPublishedResult();
    const squashed = (await commitWork('S', { 'b.txt': 'one\ntwo\nthree\n', 'c.txt': 'c' }, base)).commit;
    const { commit, conflicted } = await revertCommit(clone, squashed, first);
    expect([conflicted, listFiles(commit)]).toEqual([false, ['a.txt', 'c.txt']]);
  });

  test('that is itself reverted undoes nothing', () => {
    const tasks = [{ id: 'A' }, { id: 'revert-1', reverts: 'A' }, { id: 'revert-2', reverts: 'revert-1' }];
    expect([...listRevertedIds(tasks)]).toEqual(['revert-1']);
  });
});
