import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listChanges, readDiffText, resolveTree } from '../../../src/platform/git/diff.ts';
import { createSnapshot } from '../../../src/platform/git/snapshot.ts';
import { markAgentStart, prepareWorktree } from '../../../src/platform/git/workspace.ts';
import { writeFiles } from '../../support/files.ts';
import { createGitEnvironment, createLocalProject, createRunFixture, pathExists, readAllFiles } from './repos.ts';

const formatChanges = ({ changes }) => changes.map(({ status, path }) => `${status} ${path}`);

test('every kind of change is saved exactly', async () => {
  const files = { 'old.txt': 'moves', gone: '', 'run.sh': '', file: '', 'formerDir/a': '', 'linked/a': '' };
  const { root, clone, dir, base, saveSnapshot, runGitInClone } = await createLocalProject(files);
  await prepareWorktree(clone, dir, base);
  for (const path of ['gone', 'file', 'formerDir', 'linked']) fs.rmSync(join(dir, path), { recursive: true });
  const binary = Buffer.from([0, 255, 13, 10]);
  writeFiles(dir, { '-rf': '', '中文 名.txt': '好', ':(x)*\n"': '', 'a.bin': binary, 'file/a': 'a', formerDir: '' });
  fs.renameSync(join(dir, 'old.txt'), join(dir, 'new.txt'));
  fs.chmodSync(join(dir, 'run.sh'), 0o755);
  fs.symlinkSync('file', join(dir, 'linked'));
  const saved = await saveSnapshot();
  expect(formatChanges(saved).sort()).toEqual([
    ...['-rf', ':(x)*\n"', 'a.bin', 'file/a', 'formerDir', 'linked', 'new.txt', '中文 名.txt'].map(
      (path) => `added ${path}`,
    ),
    ...['file', 'formerDir/a', 'gone', 'linked/a', 'old.txt'].map((path) => `deleted ${path}`),
    'modified run.sh',
  ]);
  expect(await listChanges(clone, base, saved.commit)).toEqual(saved.changes);
  expect(await resolveTree(clone, saved.commit)).toBe(saved.tree);
  for (const ref of ['steps/T1.1.execute', 'work/T1'])
    expect(runGitInClone('rev-parse', `refs/codearmy/${ref}`)).toBe(saved.commit);
  expect(runGitInClone('ls-tree', saved.commit, 'linked', 'run.sh')).toMatch(/^120000.*\n100755/);
  const other = join(root, 'worktrees', '1', 'app');
  await prepareWorktree(clone, other, saved.commit);
  const readSources = (worktree) =>
    Object.entries(readAllFiles(worktree)).filter(([path]) => !path.startsWith('.git/'));
  expect(Object.fromEntries(readSources(other))).toEqual(Object.fromEntries(readSources(dir)));
});

test.runIf(process.platform === 'linux')('a name that is not UTF-8 is saved', async () => {
  const { clone, dir, base, saveSnapshot, runGitInClone } = await createLocalProject();
  await prepareWorktree(clone, dir, base);
  fs.writeFileSync(Buffer.from(join(dir, 'caf\xe9'), 'latin1'), '');
  expect(runGitInClone('ls-tree', '--name-only', (await saveSnapshot()).commit)).toContain('caf\\351');
});

test("hooks, signing and the user's diff settings have no effect, but their excludes do", async () => {
  const environment = createGitEnvironment();
  const app = environment.initRepository('app', { '文.txt': 'a\n' });
  writeFiles(app, { '.git/info/exclude': '*.local' });
  const hooks = join(environment.env.HOME, 'hooks');
  const names = ['pre-commit', 'post-checkout', 'post-index-change', 'reference-transaction'];
  writeFiles(hooks, Object.fromEntries(names.map((name) => [name, '#!/bin/sh\necho >"$HOME/hook-ran"; exit 1'])));
  writeFiles(environment.env.HOME, {
    '.config/git/ignore': '*.swp',
    '.gitconfig': `[core]\nhooksPath=${hooks}\n[commit]\ngpgSign\n[gpg]\nprogram=false\n[user]\nuseConfigOnly
[diff]\nexternal=false\nnoprefix\n[color]\nui=always\n[status]\nshowUntrackedFiles=no\nbranch\n[safe]\nbareRepository=explicit`,
  });
  const { clone, base, commitWork } = await createRunFixture(environment, app);
  const { commit } = await commitWork('T1', { '文.txt': 'b\n'.repeat(50_000), 'x.swp': '', 'x.local': '', new: '' });
  expect((await listChanges(clone, base, commit)).map(({ path }) => path)).toEqual(['new', '文.txt']);
  expect(await readDiffText(clone, base, commit, 300)).toMatch(/^\+\+\+ b\/文\.txt\n.{0,200}\+b\n\[The diff is cut/ms);
  expect(pathExists(environment.env.HOME, 'hook-ran')).toBe(false);
});

test('what the agent did with git is flattened into one commit of regular files', async () => {
  const { clone, dir, base, runGit, commitFiles, saveSnapshot, runGitInClone } = await createLocalProject({
    'a.txt': 'a',
    '.gitignore': '*.log',
  });
  await prepareWorktree(clone, dir, base);
  runGit(dir, 'checkout', '-b', 'mine');
  writeFiles(dir, { 'forced.log': '', 'other.log': '' });
  runGit(dir, 'add', '-f', 'forced.log');
  commitFiles(dir, { 'b.txt': 'b' });
  runGit(dir, 'update-index', '--assume-unchanged', 'a.txt');
  for (const path of ['sub', 'sub/deep']) runGit(dir, 'init', path);
  commitFiles(join(dir, 'sub/deep'), { 'c.txt': 'c' });
  writeFiles(dir, { 'a.txt': 'hidden', 'locked/d.txt': 'd' });
  fs.chmodSync(join(dir, 'locked'), 0);
  fs.rmSync(join(dir, '.git/HEAD'));
  const saved = await saveSnapshot();
  expect(formatChanges(saved)).toEqual([
    'modified a.txt',
    ...['b.txt', 'forced.log', 'locked/d.txt', 'sub/deep/c.txt'].map((path) => `added ${path}`),
  ]);
  expect(runGitInClone('log', '-1', '--format=%P', saved.commit)).toBe(base);
});

test('a retry after a crash gives the same commit', async () => {
  const { root, clone, dir, base } = await createLocalProject();
  await prepareWorktree(clone, dir, base);
  await markAgentStart(dir);
  writeFiles(dir, { 'b.txt': 'b' });
  const request = { base, message: '-m $(exit 1)', key: 'T1.1.execute', task: 'T1' };
  const first = await createSnapshot(clone, dir, request);
  writeFiles(clone.dir, { 'refs/codearmy/work/T1.lock': '' });
  const indexes = Object.keys(readAllFiles(join(root, 'worktrees'))).filter((path) => /(?<!\.git)\/index$/.test(path));
  expect(indexes).toHaveLength(1);
  writeFiles(join(root, 'worktrees'), { [indexes[0]]: 'torn', [`${indexes[0]}.lock`]: '' });
  expect(await createSnapshot(clone, dir, request)).toEqual(first);
});

test('sixteen tasks start at once', async () => {
  const { root, clone, base, runGitInClone } = await createLocalProject();
  const tasks = Array.from({ length: 16 }, async (_, slot) => {
    const [dir, task] = [join(root, 'worktrees', String(slot), 'app'), `T${slot}`];
    await prepareWorktree(clone, dir, base);
    writeFiles(dir, { [task]: 'the same blob' });
    expect(formatChanges(await createSnapshot(clone, dir, { base, message: task, key: task, task }))).toEqual([
      `added ${task}`,
    ]);
  });
  await Promise.all(tasks);
  expect(runGitInClone('fsck', '--no-dangling')).toBe('');
});
