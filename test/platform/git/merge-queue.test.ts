import { expect, test } from 'vitest';
import { fetchBase } from '../../../src/platform/git/clone.ts';
import { replaceFiles, writeBlob } from '../../../src/platform/git/conflicted-files.ts';
import { listFilesWithConflictMarkers } from '../../../src/platform/git/markers.ts';
import { mergeBatch } from '../../../src/platform/git/merge-queue.ts';
import { tryRebaseChange } from '../../../src/platform/git/rebase.ts';
import { prepareWorktree } from '../../../src/platform/git/workspace.ts';
import { readText, writeFiles } from '../../support/files.ts';
import { createLocalProject } from './repos.ts';

async function createMergeQueue(changes = {}) {
  const run = await createLocalProject();
  const candidates = [];
  for (const [task, files] of Object.entries(changes)) candidates.push(await run.commitWork(task, files));
  const merge = (overrides) =>
    mergeBatch(run.clone, { key: 'run.1.merge', tip: run.base, at: 1e12, candidates, ...overrides });
  const readResultRef = () => run.runGitInClone('rev-parse', 'refs/codearmy/result');
  return {
    ...run,
    candidates,
    merge,
    readResultRef,
    readParents: (commit) => run.runGitInClone('log', '-1', '--format=%P', commit),
  };
}

const listTaskIds = (list) => list.map(({ task }) => task);
const FIVE_CHANGES = { A: { A: '' }, B: { B: '' }, C: { C: '' }, D: { D: '' }, E: { E: '' } };

test('each change lands as one commit, and a retry is idempotent and reverts nothing', async () => {
  const { clone, merge, readResultRef, commitWork, runGitInClone } = await createMergeQueue({
    A: { A: '' },
    same: {},
    B: { B: '' },
  });
  writeFiles(clone.dir, { 'refs/codearmy/result.lock': '', 'refs/codearmy/landed/A.lock': '' });
  const first = await merge();
  const [a, same, b] = first.landed;
  expect([same.commit, readResultRef(), runGitInClone('rev-parse', 'refs/codearmy/landed/A')]).toEqual([
    a.commit,
    b.commit,
    a.commit,
  ]);
  expect(runGitInClone('log', '--format=%s %ct', '-2', readResultRef())).toBe('B 1000000000\nA 1000000000');
  const later = await merge({ key: 'run.2.merge', tip: b.commit, candidates: [await commitWork('C', { C: '' })] });
  expect(await merge()).toEqual(first);
  expect(readResultRef()).toBe(later.landed[0].commit);
  expect(runGitInClone('ls-tree', '--name-only', readResultRef())).toBe('A\nB\nC\na.txt');
});

test('a conflicting change is returned on the new base, with markers that are found until they are resolved', async () => {
  const fixture = '<<<<<<< HEAD\n=======\n>>>>>>> topic\n';
  const run = await createMergeQueue({
    A: { 'a.txt': 'A\n', x: '' },
    B: { 'a.txt': 'B\n', 'x/y': '', fixture },
    C: { C: '' },
  });
  const { clone, dir, candidates, readResultRef, readParents, runGitInClone } = run;
  const { landed, returned } = await run.merge();
  expect(listTaskIds(landed)).toEqual(['A', 'C']);
  expect(returned).toMatchObject([{ task: 'B', why: 'conflict', base: readResultRef() }]);
  const [{ base, commit, conflicts }] = returned;
  expect(conflicts).toEqual(['a.txt', `x~${base}^0`]);
  expect(readParents(commit)).toBe(base);
  for (const kept of [commit, candidates[1].commit])
    expect(runGitInClone('for-each-ref', '--points-at', kept)).toMatch('merge/B');
  expect(await listFilesWithConflictMarkers(clone, base, commit)).toEqual(conflicts);
  await prepareWorktree(clone, dir, commit);
  expect(readText(dir, 'a.txt')).toMatch(/^<{7} .*\nA\n={7}\nB\n>{7} /);
  writeFiles(dir, { 'a.txt': 'AB\n' });
  run.runGit(dir, 'rm', conflicts[1]);
  expect(await listFilesWithConflictMarkers(clone, base, (await run.saveSnapshot('B', { base })).commit)).toEqual([]);
});

test('a resolved conflict is checked, and is returned with its resolution if it fails', async () => {
  const { clone, merge, runGitInClone } = await createMergeQueue({ A: { 'a.txt': 'A\n' }, B: { 'a.txt': 'B\n' } });
  const readFile = (commit) => runGitInClone('show', `${commit}:a.txt`);
  const { landed, returned } = await merge({
    resolveConflict: async ({ commit }) =>
      replaceFiles(clone, commit, new Map([['a.txt', await writeBlob(clone, 'AB')]])),
    check: async (commit) => readFile(commit) !== 'AB',
  });
  expect(listTaskIds(landed)).toEqual(['A']);
  expect(returned).toMatchObject([{ task: 'B', why: 'checks', base: landed[0].commit }]);
  expect(readFile(returned[0].commit)).toBe('AB');
});

test('only the change that fails the checks is returned, and a retry runs no checks', async () => {
  const { merge, readResultRef, readParents } = await createMergeQueue(FIVE_CHANGES);
  const calls = [];
  const check = async (_commit, tasks) => {
    calls.push(tasks.join(''));
    return !tasks.includes('C');
  };
  const merged = await merge({ check });
  expect(await merge({ check })).toEqual(merged);
  expect(calls).toEqual(['ABCDE', 'AB', 'ABC']);
  expect([listTaskIds(merged.landed), readResultRef()]).toEqual([['A', 'B'], merged.landed[1].commit]);
  expect(merged.returned).toMatchObject([{ task: 'C', why: 'checks', base: readResultRef(), conflicts: [] }]);
  expect(readParents(merged.returned[0].commit)).toBe(readResultRef());
});

test('a change that conflicts only with one that did not land stays queued', async () => {
  const { merge, readResultRef, base } = await createMergeQueue({ A: { 'a.txt': 'A' }, B: { 'a.txt': 'B' } });
  const { landed, returned } = await merge({ check: async () => false });
  expect([landed, listTaskIds(returned), readResultRef()]).toEqual([[], ['A'], base]);
});

test('the base is merged by fast-forward, or as a merge that keeps its parent through a conflict', async () => {
  const run = await createMergeQueue();
  const mergeBase = async (key, tip, files) => {
    run.commitFiles(run.source, files);
    const head = await fetchBase(run.clone, tip);
    const candidate = { task: key, base: tip, commit: head, merges: head, message: key };
    return { head, candidate, ...(await run.merge({ key, tip, candidates: [candidate] })) };
  };
  expect((await mergeBase('first', run.base, { one: '' })).head).toBe(run.readResultRef());
  await run.merge({ tip: run.readResultRef(), candidates: [await run.commitWork('A', { 'a.txt': 'ours' })] });
  const tip = run.readResultRef();
  const { head, candidate, returned } = await mergeBase('second', tip, { 'a.txt': 'theirs' });
  expect(run.readParents(returned[0].commit)).toBe(`${tip} ${head}`);
  await prepareWorktree(run.clone, run.dir, returned[0].commit);
  writeFiles(run.dir, { 'a.txt': 'ours' });
  const { commit } = await run.saveSnapshot('second', { base: tip, merges: head });
  await run.merge({ key: 'third', tip, candidates: [{ ...candidate, commit }] });
  expect(run.readParents(run.readResultRef())).toBe(`${tip} ${head}`);
  expect(await fetchBase(run.clone, run.readResultRef())).toBeUndefined();
});

test('work is rebased onto a newer tip unless they conflict', async () => {
  const { clone, candidates, readParents, runGitInClone } = await createMergeQueue({
    A: { 'a.txt': 'A' },
    B: { 'a.txt': 'B' },
    C: { C: '' },
  });
  const [a, b, c] = candidates.map(({ commit }) => commit);
  expect(await tryRebaseChange(clone, b, a)).toBeUndefined();
  const rebased = await tryRebaseChange(clone, c, a);
  expect([readParents(rebased), runGitInClone('diff', '--name-only', a, rebased)]).toEqual([a, 'C']);
});
