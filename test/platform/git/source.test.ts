import { rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { InputError } from '../../../src/lib/errors.ts';
import { validateGitInstallation } from '../../../src/platform/git/git.ts';
import { inspectSource, listFilesAt, readFileAt, validateNewBranches } from '../../../src/platform/git/source.ts';
import { writeFiles } from '../../support/files.ts';
import { createGitEnvironment, createRemoteProject, readAllFiles } from './repos.ts';

test('a missing or old git is reported', async () => {
  const { env } = createGitEnvironment();
  expect(await validateGitInstallation(env)).toBeUndefined();
  rmSync(join(env.PATH, 'git'));
  expect(await validateGitInstallation(env)).toMatch(/not on PATH/);
  writeFileSync(join(env.PATH, 'git'), '#!/bin/sh\necho git version 2.9.5', { mode: 0o755 });
  expect(await validateGitInstallation(env)).toMatch(/2\.9\.5 is too old/);
});

test('a subdirectory resolves to its repository, even from inside a git hook, and nothing is written', async () => {
  const { env, runGit, initRepository } = createGitEnvironment();
  const app = initRepository('app', { 'src/a.txt': 'a' });
  runGit(app, 'config', 'user.name', 'Owner');
  utimesSync(join(app, 'src/a.txt'), 1, 1);
  const before = readAllFiles(app);
  const hookEnv = { ...env, GIT_DIR: join(initRepository('other', {}), '.git'), GIT_INDEX_FILE: 'nowhere' };
  expect(await inspectSource(join(app, 'src'), undefined, hookEnv)).toEqual({
    source: app,
    isUrl: false,
    name: 'app',
    baseRef: 'refs/heads/main',
    baseCommit: runGit(app, 'rev-parse', 'HEAD'),
    author: { name: 'Owner', email: 'codearmy@localhost' },
    dirty: false,
  });
  expect(readAllFiles(app)).toEqual(before);
  writeFiles(app, { 'src/a.txt': 'edited' });
  expect((await inspectSource(app, undefined, env)).dirty).toBe(true);
});

test('only a branch is followed, for a directory and for a URL', async () => {
  const { env, runGit, commitFiles, initRepository } = createGitEnvironment();
  const app = initRepository('app', {});
  const first = runGit(app, 'rev-parse', 'HEAD');
  runGit(app, 'tag', '-am', 'v1', 'v1');
  runGit(app, 'branch', 'old');
  const head = commitFiles(app, {});
  for (const location of [app, `file://${app}`]) {
    const inspectBase = (base) => inspectSource(location, base, env);
    expect(await inspectBase(undefined)).toMatchObject({ baseRef: 'refs/heads/main', baseCommit: head, name: 'app' });
    expect(await inspectBase('old')).toMatchObject({ baseRef: 'refs/heads/old', baseCommit: first });
    expect(await inspectBase('v1')).toMatchObject({ baseRef: null, baseCommit: first });
    expect(await inspectBase(first)).toMatchObject({ baseRef: null, baseCommit: first });
  }
  runGit(app, 'checkout', '--detach');
  expect((await inspectSource(app, undefined, env)).baseRef).toBeNull();
});

test('each kind of bad source gets its own message', async () => {
  const { root, env, initRepository } = createGitEnvironment();
  const app = initRepository('app', {});
  const cases = [
    [env.HOME, undefined, /not a git repository/],
    [join(root, 'nowhere'), undefined, /not a directory/],
    [initRepository('empty'), undefined, /no commits/],
    [app, 'nope', /no branch, tag or commit named nope/],
    [app, '--all', /named --all/],
    [`file://${app}`, 'nope', /named nope/],
    [`file://${root}/nowhere`, undefined, /Cannot reach/],
  ];
  for (const [location, base, message] of cases) {
    const error = await inspectSource(location, base, env).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
  }
});

test('a branch that exists, or has a conflicting name, is reported', async () => {
  const { env, runGit, initRepository } = createGitEnvironment();
  const app = initRepository('app', {});
  runGit(app, 'branch', 'codearmy/one');
  expect(await validateNewBranches(app, 'codearmy/on', env)).toBeUndefined();
  expect(await validateNewBranches(app, 'codearmy/one', env)).toMatch(/already exists/);
  runGit(app, 'branch', '-m', 'codearmy/one', 'codearmy');
  expect(await validateNewBranches(app, 'codearmy/one', env)).toMatch(/branch codearmy in .* conflicts with/);
});

test('files are read from a commit', async () => {
  const { clone, base } = await createRemoteProject({ '配置 1.yaml': 'a: 1\n', 'src/a.txt': '' });
  expect(await listFilesAt(clone, base)).toEqual(['src', '配置 1.yaml']);
  expect(await readFileAt(clone, base, '配置 1.yaml')).toBe('a: 1\n');
  expect(await readFileAt(clone, base, 'src/a.txt')).toBe('');
  expect(await readFileAt(clone, base, 'src')).toBeUndefined();
  expect(await readFileAt(clone, base, 'none')).toBeUndefined();
});
