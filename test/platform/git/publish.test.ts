import { renameSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { planLanding } from '../../../src/platform/git/land.ts';
import { publishResultBranch } from '../../../src/platform/git/publish.ts';
import { readText, writeFiles } from '../../support/files.ts';
import { findLandingError, landCommit } from './land.ts';
import { createLocalProject, createRemoteProject, pathExists, readAllFiles } from './repos.ts';

test('publishing adds a branch and its objects, and touches nothing else in a dirty checkout', async () => {
  const { clone, source, runGit, commitWork, runGitInClone } = await createLocalProject();
  writeFiles(source, { 'a.txt': 'staged' });
  runGit(source, 'add', 'a.txt');
  writeFiles(source, { 'a.txt': 'unstaged', '.git/hooks/reference-transaction': '#!/bin/sh\necho >hook-ran; exit 1' });
  const before = readAllFiles(source);
  const { commit } = await commitWork('T1', { 'a.txt': 'ours' });
  runGitInClone('tag', 'from-agent', commit);
  expect(await publishResultBranch(clone, commit)).toBeUndefined();
  const after = readAllFiles(source);
  expect(after).toMatchObject(before);
  const added = Object.keys(after).filter((path) => !(path in before) && !path.startsWith('.git/objects/'));
  expect(added.sort()).toEqual(['.git/logs/refs/heads/codearmy/run', '.git/refs/heads/codearmy/run']);
  expect(runGit(source, 'rev-parse', 'codearmy/run')).toBe(commit);
});

test("publishing waits for a checked-out branch and never drops the user's commits", async () => {
  const { root, clone, source, runGit, commitFiles, commitWork } = await createLocalProject();
  const first = (await commitWork('T1', { 'b.txt': 'b' })).commit;
  const second = (await commitWork('T2', { 'c.txt': 'c' }, first)).commit;
  await publishResultBranch(clone, first);
  const userWorktree = join(root, 'look');
  runGit(source, 'worktree', 'add', userWorktree, 'codearmy/run');
  expect(await publishResultBranch(clone, first)).toBeUndefined();
  expect(await publishResultBranch(clone, second)).toMatch(/is checked out\. Switch/);
  const userCommit = commitFiles(userWorktree, { 'mine.txt': 'mine' });
  runGit(source, 'worktree', 'remove', userWorktree);
  expect(await publishResultBranch(clone, first)).toBeUndefined();
  expect(await publishResultBranch(clone, second)).toMatch(/commits that the run did not make/);
  expect(runGit(source, 'rev-parse', 'codearmy/run')).toBe(userCommit);
});

test('publishing removes the stale lock of a killed process', async () => {
  const { clone, source, runGit, base } = await createLocalProject();
  writeFiles(source, { '.git/refs/heads/codearmy/run.lock': '' });
  utimesSync(join(source, '.git/refs/heads/codearmy/run.lock'), 1, 1);
  expect(await publishResultBranch(clone, base)).toBeUndefined();
  expect(runGit(source, 'rev-parse', 'codearmy/run')).toBe(base);
});

test('a URL is pushed to, and one that is down gives a reason', async () => {
  const { clone, server, runGit, commitWork } = await createRemoteProject();
  const { commit } = await commitWork('T1', { 'b.txt': 'b' });
  expect(await publishResultBranch(clone, commit)).toBeUndefined();
  await landCommit(clone, commit);
  expect(runGit(server, 'rev-parse', 'main', 'codearmy/run')).toBe(`${commit}\n${commit}`);
  renameSync(server, `${server}.away`);
  expect(await publishResultBranch(clone, commit)).toMatch(/cannot be updated/);
  expect(await findLandingError(clone, commit)).toMatch(/Cannot reach/);
});

test('landing refuses uncommitted edits and colliding files, then updates the checkout once', async () => {
  const { clone, source, runGit, commitWork } = await createLocalProject();
  const { commit } = await commitWork('T1', { 'new/b.txt': 'b' });
  runGit(source, 'config', 'merge.autoStash', 'true');
  runGit(source, 'config', 'branch.main.mergeOptions', '--squash');
  writeFiles(source, { 'a.txt': 'edited', 'new/other.txt': 'mine', '.git/info/exclude': 'b.txt' });
  const before = readAllFiles(source);
  expect(await findLandingError(clone, commit)).toMatch(/uncommitted changes \(a\.txt\)/);
  expect(readAllFiles(source)).toEqual(before);

  writeFiles(source, { 'a.txt': 'a\n', 'new/b.txt': 'ignored, but mine' });
  expect(await findLandingError(clone, commit)).toMatch(/untracked files .*new\/b\.txt/);
  expect((await planLanding(clone, commit)).baseMoved).toBeUndefined();
  rmSync(join(source, 'new/b.txt'));
  await landCommit(clone, commit);
  await landCommit(clone, commit);
  expect(runGit(source, 'rev-parse', 'main')).toBe(commit);
  expect([readText(source, 'new/b.txt'), readText(source, 'new/other.txt')]).toEqual(['b', 'mine']);
});

test('landing moves a base that is not checked out, unless it has moved itself', async () => {
  const { clone, source, base, runGit, commitFiles, commitWork } = await createLocalProject();
  const result = (await commitWork('T1', { 'b.txt': 'b' })).commit;
  commitFiles(source, { 'c.txt': 'c' });
  expect(await findLandingError(clone, result)).toMatch(/main has moved/);
  expect((await planLanding(clone, result)).baseMoved).toBe(true);
  runGit(source, 'checkout', '-b', 'side');
  runGit(source, 'branch', '-f', 'main', base);
  await landCommit(clone, result);
  expect([runGit(source, 'rev-parse', 'main'), pathExists(source, 'b.txt')]).toEqual([result, false]);
});
