import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import which from 'which';
import { createClone, fetchBase } from '../../../src/platform/git/clone.ts';
import { publishResultBranch } from '../../../src/platform/git/publish.ts';
import { prepareWorktree } from '../../../src/platform/git/workspace.ts';
import { readText, writeFiles } from '../../support/files.ts';
import { landCommit } from './land.ts';
import {
  createGitEnvironment,
  createLocalProject,
  createRemoteProject,
  createRunFixture,
  pathExists,
} from './repos.ts';

test('a clone has no remote, survives a crash and a move, and does not depend on its source', async () => {
  const { root, clone, source, base, dir, runGitInClone } = await createLocalProject();
  expect(runGitInClone('remote')).toBe('');
  renameSync(clone.dir, `${clone.dir}.partial`);
  await createClone(clone);
  await createClone(clone);
  renameSync(clone.dir, join(root, 'moved.git'));
  rmSync(source, { recursive: true });
  await prepareWorktree({ ...clone, dir: join(root, 'moved.git') }, dir, base);
  expect(readText(dir, 'a.txt')).toBe('a\n');
});

test.each([
  ['a shallow clone', ['clone', '--depth=1']],
  ['a bare repository', ['clone', '--bare']],
  ['a clone that borrows objects', ['clone', '--reference=.']],
  ['a clone without old blobs', ['clone', '--filter=blob:none']],
  ['a linked worktree', ['worktree', 'add', '-b', 'side']],
])('a run on %s publishes and lands', async (_, command) => {
  const environment = createGitEnvironment();
  const origin = environment.initRepository('origin', { 'a.txt': 'old' });
  environment.commitFiles(origin, { 'a.txt': 'new' });
  environment.runGit(origin, 'config', 'uploadpack.allowFilter', 'true');
  const source = join(environment.root, 'app');
  environment.runGit(origin, ...command, ...(command[0] === 'clone' ? [`file://${origin}`] : []), source);
  const { clone, commitWork } = await createRunFixture(environment, source);
  const { commit } = await commitWork('T1', { 'b.txt': 'b' });
  expect(await publishResultBranch(clone, commit)).toBeUndefined();
  await landCommit(clone, commit);
  expect(environment.runGit(source, 'rev-parse', 'HEAD', 'codearmy/run')).toBe(`${commit}\n${commit}`);
});

test('the base is fetched only while the tip lacks its head', async () => {
  const { clone, base, checkout, server, runGit, commitFiles, commitWork, runGitInClone } = await createRemoteProject();
  expect(await fetchBase(clone, (await commitWork('T1', { 'b.txt': 'b' })).commit)).toBeUndefined();
  const head = commitFiles(checkout, { 'c.txt': 'c' });
  runGit(checkout, 'push', server, 'main');
  writeFiles(clone.dir, { [`refs/codearmy/fetched/${head}.lock`]: '' });
  expect(await fetchBase(clone, base)).toBe(head);
  expect(runGitInClone('show', `${head}:c.txt`)).toBe('c');
  expect(await fetchBase(clone, head)).toBeUndefined();
  expect(await fetchBase({ ...clone, repo: { ...clone.repo, baseRef: null } }, base)).toBeUndefined();
});

function createRepositoryWithSubmodules() {
  const environment = createGitEnvironment();
  const { runGit, commitFiles, initRepository } = environment;
  initRepository('inner', { 'inner.txt': 'inner' });
  const [lib, app] = [initRepository('lib', { 'lib.txt': 'lib' }), initRepository('app', {})];
  runGit(lib, 'submodule', 'add', '../inner', 'inner');
  commitFiles(lib, {});
  runGit(app, 'submodule', 'add', '../lib', 'deps/my lib');
  runGit(app, 'submodule', 'update', '--init', '--recursive');
  commitFiles(app, {});
  return { environment, app, lib };
}

test("submodules come from the user's copies, and follow the base", async () => {
  const { environment, app, lib } = createRepositoryWithSubmodules();
  rmSync(lib, { recursive: true });
  const { clone, dir, base, runGit, commitFiles, saveSnapshot } = await createRunFixture(environment, app);
  await prepareWorktree(clone, dir, base);
  expect(readText(dir, 'deps/my lib/inner/inner.txt')).toBe('inner');
  expect(runGit(dir, 'status', '--porcelain')).toBe('');
  expect(await saveSnapshot()).toEqual({ commit: expect.any(String), tree: expect.any(String), changes: [] });
  commitFiles(join(app, 'deps/my lib'), { 'lib.txt': 'newer' });
  commitFiles(app, {});
  await prepareWorktree(clone, dir, await fetchBase(clone, base));
  expect(readText(dir, 'deps/my lib/lib.txt')).toBe('newer');
});

test('edits inside a submodule are kept and reported, and its removal lands', async () => {
  const { environment, app } = createRepositoryWithSubmodules();
  const { clone, dir, base, saveSnapshot, runGitInClone } = await createRunFixture(environment, `file://${app}`);
  await prepareWorktree(clone, dir, base);
  writeFiles(dir, { 'deps/my lib/lib.txt': 'edited', 'deps/my lib/inner/new.txt': 'new', 'b.txt': 'b' });
  await saveSnapshot();
  const { errorMessage, changes } = await saveSnapshot();
  expect(changes).toEqual([{ status: 'added', path: 'b.txt' }]);
  const [outer, inner] = errorMessage.match(/refs\/[^)]+/g);
  expect([runGitInClone('show', `${outer}:lib.txt`), runGitInClone('show', `${inner}:new.txt`)]).toEqual([
    'edited',
    'new',
  ]);
  await prepareWorktree(clone, dir, base);
  expect([readText(dir, 'deps/my lib/lib.txt'), pathExists(dir, 'deps/my lib/inner/new.txt')]).toEqual(['lib', false]);
  rmSync(join(dir, 'deps'), { recursive: true });
  expect((await saveSnapshot()).changes).toEqual([{ status: 'deleted', path: 'deps/my lib' }]);
});

test.for(['directory', 'URL'])('LFS files are fetched and published with a %s', async (kind, { skip }) => {
  skip(!which.sync('git-lfs', { nothrow: true }), 'git-lfs is not installed');
  const environment = createGitEnvironment();
  const app = environment.initRepository('app');
  environment.runGit(app, 'lfs', 'install', '--local', '--skip-repo');
  environment.commitFiles(app, { '.gitattributes': '*.bin filter=lfs -text\n', 'old.bin': 'old data' });
  const { clone, dir, commitWork, runGitInClone } = await createRunFixture(
    environment,
    kind === 'URL' ? `file://${app}` : app,
  );
  const { commit } = await commitWork('T1', { 'new.bin': 'new data' });
  expect(readText(dir, 'old.bin')).toBe('old data');
  expect(runGitInClone('show', `${commit}:new.bin`)).toMatch(/oid sha256:/);
  expect(runGitInClone('ls-tree', '--name-only', commit)).toBe('.gitattributes\nnew.bin\nold.bin');
  expect(await publishResultBranch(clone, commit)).toBeUndefined();
  environment.runGit(app, 'checkout', 'codearmy/run');
  expect(readText(app, 'new.bin')).toBe('new data');
});
