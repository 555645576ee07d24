import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { createTask, createTestEnvironment, type TestEnvironment } from './support/environment.ts';
import { expectExit, isRunning, REVIEW_ROLES_DISABLED, type Run, waitUntil } from './support/faults.ts';
import { runAndExpectExit } from './support/outcome.ts';

const FILES = {
  'a.txt': 'old\n',
  'gone.txt': 'old\n',
  'm.slow': 'old\n',
  'other.txt': 'old\n',
  'z.txt': 'old\n',
};
const EDIT_SCRIPT = 'rm gone.txt; mkdir b; for name in a.txt b/new.txt m.slow z.txt; do echo new > $name; done';

type Repo = ReturnType<TestEnvironment['createRepo']>;
let environment: TestEnvironment;
let run: Run;
let api: Repo;
let web: Repo;
let pauseFile: string;
let pidFile: string;
const initialCommits = new Map();

beforeAll(async () => {
  environment = await createTestEnvironment();
  [api, web] = [environment.createRepo(FILES, 'api'), environment.createRepo(FILES, 'web')];
  run = environment.createCampaign({
    project: api,
    tasks: [createTask('A', { repo: 'api' }), createTask('W', { repo: 'web' })],
    config: { roles: REVIEW_ROLES_DISABLED },
    agent: () => ({ sh: EDIT_SCRIPT }),
  });
  await runAndExpectExit(0, run, ['--repo', api.path, '--repo', web.path]);
  await environment.runCli(['down']);
  // While `pauseFile` exists, git blocks in the second repository, with a.txt written and z.txt not.
  [pauseFile, pidFile] = [join(environment.dir, 'pause'), join(environment.dir, 'git.pid')];
  const smudge = `if [ -e ${pauseFile} ]; then echo $PPID >${pidFile}; fi; while [ -e ${pauseFile} ]; do sleep 0.05; done; cat`;
  writeFiles(web.path, { '.git/info/attributes': 'm.slow filter=pause\n' });
  web.runGit('config', 'filter.pause.smudge', smudge);
  for (const repo of [api, web]) initialCommits.set(repo, repo.runGit('rev-parse', 'main', run.branch).split('\n'));
});
afterAll(() => environment.close());

beforeEach(() => {
  for (const file of [pauseFile, pidFile]) rmSync(file, { force: true });
  for (const [repo, [base, tip]] of initialCommits) {
    rmSync(join(repo.path, '.git/index.lock'), { force: true });
    repo.runGit('reset', '--hard', base);
    repo.runGit('clean', '-fd');
    repo.runGit('branch', '-f', run.branch, tip);
  }
});

const readWebFile = (file: string) => readFileSync(join(web.path, file), 'utf8');
const hasLanded = (repo) => repo.runGit('rev-parse', 'main') === initialCommits.get(repo)[1];

function expectLanded(webStatus = '') {
  expect([api, web].map(hasLanded)).toEqual([true, true]);
  expect([api, web].map((repo) => repo.runGit('status', '--porcelain'))).toEqual(['', webStatus]);
}

/** Starts `land` as a process group, as a shell does, and returns once git is partway through the second checkout. */
async function startPausedLand() {
  writeFileSync(pauseFile, '');
  const command = environment.runCli(['land', run.id], { detached: true });
  const gitPid = await waitUntil(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
  return { command, gitPid };
}

async function killPausedLand(targets: string[]) {
  const { command, gitPid } = await startPausedLand();
  // Stopped first, so that it cannot react to git's death.
  if (targets.includes('cli')) command.kill('SIGSTOP');
  if (targets.includes('git')) process.kill(gitPid, 'SIGKILL');
  if (targets.includes('cli')) command.kill('SIGKILL');
  else rmSync(pauseFile);
  await command;
  await waitUntil(() => !isRunning(gitPid));
  rmSync(pauseFile, { force: true });
}

describe('a result branch that the user has changed', () => {
  test('lands in no repository, and the suggested command merges it as it is', async () => {
    web.runGit('switch', run.branch);
    web.runGit('revert', '--no-edit', 'HEAD');
    web.runGit('switch', 'main');
    const output = await expectExit(run.runCommand('land'), 1);
    expect([api, web].map(hasLanded)).toEqual([false, false]);
    await execa('sh', ['-ec', output.match(/: (git .*)$/)[1]], { env: environment.env, extendEnv: false });
    await expectExit(run.runCommand('land'));
    expect([hasLanded(api), readWebFile('a.txt')]).toEqual([true, 'old\n']);
  });

  test('is not moved forward again by `update`', async () => {
    web.runGit('branch', '-f', run.branch, 'main');
    await expectExit(run.runCommand('update'), 1);
    expect(web.runGit('show', `${run.branch}:a.txt`)).toBe('old');
  });
});

describe('an interrupted land', () => {
  test('finishes despite Ctrl-C', async () => {
    const { command } = await startPausedLand();
    process.kill(-command.pid, 'SIGINT');
    rmSync(pauseFile);
    await expectExit(command);
    expectLanded();
  });

  test.each([[['cli']], [['git']], [['cli', 'git']]])(
    'is finished by the next after SIGKILL of %s',
    async (targets) => {
      await killPausedLand(targets);
      await expectExit(run.runCommand('land'));
      expectLanded();
      expect(existsSync(join(web.path, '.git/index.lock'))).toBe(false);
    },
  );

  test('is finished despite a truncated write and an edit to another file', async () => {
    await killPausedLand(['cli', 'git']);
    writeFiles(web.path, { 'm.slow': '', 'other.txt': 'mine\n' });
    await expectExit(run.runCommand('land'));
    expectLanded(' M other.txt');
  });

  test('is rolled back, preserving edits to files of the result', async () => {
    await killPausedLand(['cli', 'git']);
    writeFiles(web.path, { 'b/new.txt': 'new', 'z.txt': 'mine\n' });
    expect(await expectExit(run.runCommand('land'), 1)).toContain('uncommitted changes (z.txt)');
    expect(web.runGit('status', '--porcelain')).toBe(' M z.txt\n?? b/');
    expect(['b/new.txt', 'z.txt'].map(readWebFile)).toEqual(['new', 'mine\n']);
  });

  test("does not remove another process's index.lock", async () => {
    await killPausedLand(['cli', 'git']);
    rmSync(join(web.path, '.git/index.lock'));
    writeFiles(web.path, { '.git/index.lock': 'DIRC' });
    expect(await expectExit(run.runCommand('land'), 1)).toContain('index.lock');
    expect(readWebFile('.git/index.lock')).toBe('DIRC');
    rmSync(join(web.path, '.git/index.lock'));
    await expectExit(run.runCommand('land'));
    expectLanded();
  });

  test('keeps `clean` from removing the clone', async () => {
    await killPausedLand(['cli', 'git']);
    await expectExit(run.runCommand('clean'));
    await expectExit(run.runCommand('land'));
    expectLanded();
  });
});
