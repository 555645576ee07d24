import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { markAgentStart, prepareWorktree, removeWorktrees } from '../../../src/platform/git/workspace.ts';
import { getHomePaths } from '../../../src/platform/home/paths.ts';
import { createTrashCollector } from '../../../src/service/trash-collector.ts';
import { readText, writeFiles } from '../../support/files.ts';
import { createLocalProject, pathExists } from './repos.ts';

const FILES = { '.gitignore': 'node_modules/\nout/\n*.log\n.env\n', 'package.json': '{}', 'src/a.txt': 'a' };
const PACKAGES = { 'node_modules/x/index.js': 'x', 'node_modules/x/other.js': 'x' };

/** A project whose setup writes the files that `getOutput` returns, and counts its runs. */
async function createProjectWithSetup(getOutput = () => PACKAGES, commands = ['npm ci']) {
  const run = await createLocalProject(FILES, { setup: commands });
  const runSetup = async () => {
    state.runs++;
    writeFiles(run.dir, getOutput(run.dir));
    return state.succeeds;
  };
  const prepare = async (commit = run.base, options = {}) => {
    await prepareWorktree(run.clone, run.dir, commit, { setup: runSetup, ...options });
    return state.runs;
  };
  const writeAsAgent = async (files) => {
    await markAgentStart(run.dir);
    writeFiles(run.dir, files);
  };
  const state = { ...run, runs: 0, succeeds: true, prepare, writeAsAgent };
  return state;
}

test('a worktree is reset to exactly its commit after any modification', async () => {
  const { root, clone, dir, base, runGit, commitFiles, runGitInClone } = await createLocalProject(FILES);
  await prepareWorktree(clone, dir, base);
  const side = commitFiles(dir, { 'src/a.txt': 'side' });
  runGit(dir, 'checkout', '-b', 'mine', base);
  commitFiles(dir, { 'src/a.txt': 'mine' });
  expect(() => runGit(dir, 'merge', side)).toThrow();
  for (const path of ['nested', 'src']) runGit(dir, 'init', path);
  writeFiles(dir, { 'locked/deep/file': '' });
  fs.mkdirSync(join(dir, 'empty'));
  for (const path of ['locked/deep', 'src']) fs.chmodSync(join(dir, path), 0o500);
  fs.rmSync(join(dir, '.git'), { recursive: true });
  runGit(dir, 'init');
  await prepareWorktree(clone, dir, base);
  const names = fs.readdirSync(dir, { recursive: true }).filter((name) => !name.startsWith('.git/'));
  expect(names.sort()).toEqual(['.git', '.gitignore', 'package.json', 'src', 'src/a.txt']);
  expect([readText(dir, 'src/a.txt'), fs.statSync(join(dir, 'src')).mode & 0o700]).toEqual(['a', 0o700]);
  expect(runGit(dir, 'status')).toBe('Not currently on any branch.\nnothing to commit, working tree clean');
  expect(runGit(dir, 'rev-parse', 'HEAD')).toBe(base);

  const home = getHomePaths(join(root, 'home'));
  fs.mkdirSync(home.runtimes, { recursive: true });
  await removeWorktrees(home, join(root, 'worktrees'), [clone]);
  expect([pathExists(root, 'worktrees'), runGitInClone('worktree', 'list').split('\n').length]).toEqual([false, 1]);
  expect(fs.readdirSync(home.runtimes)).toHaveLength(1);
  await createTrashCollector(home)();
  expect(fs.readdirSync(home.runtimes)).toEqual([]);
});

test("a check's ignored output stays, and an agent's stays only while it resumes", async () => {
  const { dir, base, prepare, writeAsAgent } = await createProjectWithSetup();
  await prepare();
  writeFiles(dir, { 'out/check': '', 'out/changed': '', 'check.log': '' });
  const agentFiles = {
    'out/changed': 'x',
    'out/new/file': '',
    'agent.log': '',
    'node_modules/.cache/a': '',
    'own/.gitignore': '*',
  };
  await writeAsAgent(agentFiles);
  await prepare(base, { keepAgentFiles: true });
  expect(Object.keys(agentFiles).filter((path) => !pathExists(dir, path))).toEqual([]);
  await writeAsAgent({});
  expect(await prepare()).toBe(1);
  expect([...Object.keys(agentFiles), 'out/new'].filter((path) => pathExists(dir, path))).toEqual([]);
  expect([pathExists(dir, 'out/check'), pathExists(dir, 'check.log')]).toEqual([true, true]);
});

test.each([
  ['edits', (modules) => writeFiles(modules, { 'x/index.js': 'y' })],
  ['adds to', (modules) => writeFiles(modules, { 'y/index.js': '' })],
  ['deletes from', (modules) => fs.rmSync(join(modules, 'x/other.js'))],
  ['deletes', (modules) => fs.rmSync(modules, { recursive: true })],
])('setup is repeated after an agent %s its output', async (_, tamper) => {
  const { dir, base, prepare, writeAsAgent } = await createProjectWithSetup();
  await prepare();
  await writeAsAgent({});
  tamper(join(dir, 'node_modules'));
  await prepare(base, { setup: undefined });
  expect([await prepare(), await prepare()]).toEqual([2, 2]);
  expect(fs.readdirSync(join(dir, 'node_modules'), { recursive: true })).toHaveLength(3);
});

test('an install is repeated only when its inputs change, or it did not succeed', async () => {
  const run = await createProjectWithSetup(undefined, ['sh "./my tools/install.sh"']);
  const { source, clone, base, prepare } = run;
  const prepareAfterCommit = async (files) => {
    const commit = run.commitFiles(source, files);
    run.runGitInClone('fetch', source, 'main');
    return prepare(commit);
  };
  expect([await prepare(), await prepareAfterCommit({ 'src/a.txt': 'b' })]).toEqual([1, 1]);
  expect([
    await prepareAfterCommit({ 'web/package.json': '{}' }),
    await prepareAfterCommit({ 'my tools/install.sh': '' }),
  ]).toEqual([2, 3]);
  await prepare();
  clone.repo.setup = ['npm install'];
  run.succeeds = false;
  expect([await prepare(), await prepare()]).toEqual([5, 6]);
  run.succeeds = true;
  await prepare();
  clone.repo.setup = ['npm install --force'];
  await expect(prepare(base, { setup: () => Promise.reject(new Error('cut short')) })).rejects.toThrow();
  expect([await prepare(), await prepare()]).toEqual([8, 8]);
});

test('generated code follows its sources, while installed packages stay', async () => {
  const { dir, prepare, writeAsAgent, saveSnapshot } = await createProjectWithSetup((worktree) => ({
    [`out/${readText(worktree, 'src/a.txt')}`]: '',
    [`node_modules/${readText(worktree, 'src/a.txt')}`]: '',
  }));
  expect([await prepare(), await prepare()]).toEqual([1, 1]);
  await writeAsAgent({ 'src/a.txt': 'b' });
  expect(await prepare((await saveSnapshot()).commit)).toBe(2);
  expect([fs.readdirSync(join(dir, 'out')), pathExists(dir, 'node_modules/a')]).toEqual([['b'], true]);
});

test("what setup writes is not the agent's work, but what the agent writes beside it is", async () => {
  const setupOutput = {
    'env/pyvenv.cfg': '',
    'uv.lock': '',
    'gen/[a] b': 'a',
    'gen/c': 'c',
    'package.json': 'patched',
  };
  const { dir, prepare, writeAsAgent, saveSnapshot } = await createProjectWithSetup(() => setupOutput);
  await prepare();
  await writeAsAgent({});
  expect((await saveSnapshot()).changes).toEqual([]);
  await prepare();
  expect(readText(dir, 'package.json')).toBe('patched');
  await writeAsAgent({ 'env/lib/new.py': '', 'uv.lock': 'new', 'gen/[a] b': 'a', 'gen/c': 'mine', 'gen/d': '' });
  expect((await saveSnapshot()).changes.map(({ path }) => path)).toEqual(['gen/c', 'gen/d']);
});

test('copied files are present, current and never committed', async () => {
  const copy = ['.env', 'conf/', 'src/*.key', 'missing'];
  const { clone, source, dir, base, saveSnapshot } = await createLocalProject(
    { ...FILES, 'conf/tracked': 'committed' },
    { copy },
  );
  writeFiles(source, { real: 'A=1', 'conf/deep/local': 'x', 'conf/tracked': 'dirty', 'src/a.key': 'k' });
  fs.symlinkSync('real', join(source, '.env'));
  await prepareWorktree(clone, dir, base);
  const actual = ['.env', 'conf/deep/local', 'conf/tracked', 'src/a.key'].map((path) => readText(dir, path));
  expect(actual).toEqual(['A=1', 'x', 'committed', 'k']);
  await markAgentStart(dir);
  writeFiles(dir, { '.env': 'A=agent', '.gitignore': '', 'conf/new': '' });
  expect((await saveSnapshot()).changes.map(({ path }) => path)).toEqual(['.gitignore', 'conf/new']);
  await prepareWorktree(clone, dir, base);
  expect(readText(dir, '.env')).toBe('A=1');
  writeFiles(source, { real: 'A=22' });
  fs.rmSync(join(source, 'src/a.key'));
  await prepareWorktree(clone, dir, base);
  expect([readText(dir, '.env'), pathExists(dir, 'src/a.key')]).toEqual(['A=22', false]);
});
