import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import which from 'which';
import { removePath } from '../../../src/platform/fs/files.ts';
import { createClone } from '../../../src/platform/git/clone.ts';
import { createSnapshot } from '../../../src/platform/git/snapshot.ts';
import { inspectSource } from '../../../src/platform/git/source.ts';
import { markAgentStart, prepareWorktree } from '../../../src/platform/git/workspace.ts';
import { writeFiles } from '../../support/files.ts';

const PROGRAMS = 'bash sh awk env git git-lfs cat grep sed sleep mkdir rm cp mv ln ls ps cut tar'.split(' ');
const TEST_CONFIG_ARGS = [
  '-c',
  'user.name=Tester',
  '-c',
  'user.email=tester@example.com',
  '-c',
  'protocol.file.allow=always',
];

export const pathExists = (...path) => fs.existsSync(join(...path));

/** Every file under `dir`, with its content. */
export function readAllFiles(dir) {
  const paths = fs.readdirSync(dir, { recursive: true }).filter((path) => fs.lstatSync(join(dir, path)).isFile());
  return Object.fromEntries(paths.map((path) => [path, fs.readFileSync(join(dir, path), 'latin1')]));
}

/** A temporary directory with its own HOME, no git identity and few programs. */
export function createGitEnvironment() {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'codearmy git ')));
  onTestFinished(() => removePath(root));
  const env = { HOME: join(root, 'home'), PATH: join(root, 'bin'), GIT_CONFIG_NOSYSTEM: '1' };
  for (const dir of [env.HOME, env.PATH]) fs.mkdirSync(dir);
  for (const name of PROGRAMS) {
    const path = which.sync(name, { nothrow: true });
    if (path) fs.symlinkSync(path, join(env.PATH, name));
  }
  const runGit = (cwd, ...args) =>
    execFileSync('git', [...TEST_CONFIG_ARGS, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  const commitFiles = (dir, files) => {
    writeFiles(dir, files);
    runGit(dir, 'add', '-A');
    runGit(dir, 'commit', '-qm', 'A commit', '--allow-empty');
    return runGit(dir, 'rev-parse', 'HEAD');
  };
  const initRepository = (name, files) => {
    const dir = join(root, name);
    runGit(root, 'init', '-qb', 'main', dir);
    if (files) commitFiles(dir, files);
    return dir;
  };
  return { root, env, runGit, commitFiles, initRepository };
}

/** A run on `location`, with one worktree and a scripted agent. */
export async function createRunFixture(environment, location, settings = {}) {
  const inspected = await inspectSource(location, undefined, environment.env);
  const repo = { ...inspected, branch: 'codearmy/run', setup: [], verify: [], copy: [], ...settings };
  const clone = { dir: join(environment.root, 'clones', 'app.git'), repo, env: environment.env };
  await createClone(clone);
  const base = repo.baseCommit;
  const dir = join(environment.root, 'worktrees', '0', 'app');
  let stepCount = 0;
  const saveSnapshot = (task = 'T1', overrides = {}) =>
    createSnapshot(clone, dir, { base, message: task, key: `${task}.${++stepCount}.execute`, task, ...overrides });
  const commitWork = async (task, files, baseCommit = base) => {
    await prepareWorktree(clone, dir, baseCommit);
    await markAgentStart(dir);
    writeFiles(dir, files);
    return { task, base: baseCommit, commit: (await saveSnapshot(task, { base: baseCommit })).commit, message: task };
  };
  return {
    ...environment,
    source: location,
    clone,
    base,
    dir,
    saveSnapshot,
    commitWork,
    runGitInClone: (...args) => environment.runGit(clone.dir, ...args),
  };
}

export function createLocalProject(files = { 'a.txt': 'a\n' }, settings = {}) {
  const environment = createGitEnvironment();
  return createRunFixture(environment, environment.initRepository('app', files), settings);
}

/** A run on the URL of a bare repository. `checkout` is a colleague's clone of it. */
export async function createRemoteProject(files = { 'a.txt': 'a\n' }) {
  const environment = createGitEnvironment();
  const checkout = environment.initRepository('checkout', files);
  const server = join(environment.root, 'server.git');
  environment.runGit(environment.root, 'clone', '-q', '--bare', checkout, server);
  return { ...(await createRunFixture(environment, `file://${server}`)), server, checkout };
}
