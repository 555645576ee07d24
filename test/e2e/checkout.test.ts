import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { APPROVE, expectToContainAll, getPrompts, listLandedFiles, runAndExpectExit } from './support/outcome.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

/** Every file of a checkout and of its .git, except those that a new branch adds. */
const readCheckoutFiles = (dir: string) =>
  readdirSync(dir, { recursive: true })
    .filter((path) => !/^\.git\/(objects|(logs\/)?refs\/heads\/codearmy)/.test(path))
    .filter((path) => statSync(join(dir, path)).isFile())
    .map((path) => [path, readFileSync(join(dir, path), 'latin1')]);

test("started from a git hook in Claude Code, a run leaves the user's unsaved work byte for byte", async () => {
  const run = environment.createCampaign({
    files: { edited: 'old\n', staged: 'old\n' },
    tasks: [createTask('A')],
    config: { verify: ['test -z "$GIT_DIR$GIT_INDEX_FILE$GIT_WORK_TREE$CLAUDECODE"'] },
    agent: ({ role }) =>
      role === 'executor'
        ? { sh: 'git config user.name Agent; git tag mine; git branch other; echo agent >> edited; git add -A' }
        : undefined,
  });
  const { path, runGit } = run.project;
  writeFiles(path, { edited: 'stashed\n' });
  runGit('stash');
  writeFiles(path, { edited: 'unsaved\n', staged: 'new\n', untracked: '1\n' });
  runGit('add', 'staged');
  const before = readCheckoutFiles(path);

  const env = { CLAUDECODE: '1', GIT_DIR: `${path}/.git`, GIT_INDEX_FILE: `${path}/.git/index`, GIT_WORK_TREE: path };
  const { stderr: startOutput } = await runAndExpectExit(0, run, [], { env: { ...env, OWN_SETTING: 'kept' } });
  expect(startOutput).toContain('starts from the last commit');
  expect(listLandedFiles(run).map(run.readLandedFile)).toEqual(['old\nagent', 'old']);
  for (const call of run.calls) {
    expect(Object.keys(env).filter((name) => name in call.env)).toEqual([]);
    expect(call.env.OWN_SETTING).toBe('kept');
  }

  const { exitCode, stderr } = await run.runCommand('land');
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('uncommitted changes')]);
  expect(readCheckoutFiles(path)).toEqual(before);
});

test('rejecting hooks, signing and a missing identity do not block a run, and unusual files land unchanged', async () => {
  const run = environment.createCampaign({
    files: { gone: '1\n', moved: 'the same text\n', 'run.sh': 'ls\n', 'was-file': '1\n' },
    tasks: [createTask('A')],
    agent: ({ role }) =>
      role === 'executor'
        ? {
            sh: `echo 1 > 'two words'; echo 1 > 说明.md; echo 1 > ./-rf; echo 1 > '*'; echo 1 > 'new\nline'
              printf '\\000\\377\\r\\n' > binary; rm gone was-file; mkdir was-file; mv moved was-file/moved
              chmod +x run.sh; ln -s run.sh link; printf 'caf\\351\\n' >> run.sh`,
          }
        : undefined,
  });
  const { path, runGit } = run.project;
  const hooks = join(environment.dir, 'hooks');
  for (const hook of ['pre-commit', 'commit-msg', 'pre-receive', 'reference-transaction', 'post-checkout']) {
    writeFiles(hooks, { [hook]: '#!/bin/sh\nexit 1\n' });
  }
  const settings = `[core]\nhooksPath=${hooks}\n[commit]\ngpgSign=true\n[gpg]\nprogram=false\n[user]\nuseConfigOnly=true\n`;
  writeFileSync(join(environment.dir, 'gitconfig'), settings);
  runGit('config', 'include.path', join(environment.dir, 'gitconfig'));

  await runAndExpectExit(0, run, [], { env: { GIT_CONFIG_GLOBAL: join(environment.dir, 'gitconfig') } });
  expect(listLandedFiles(run)).toEqual([
    ...['*', '-rf', 'binary', 'link', 'new\nline', 'run.sh', 'two words', 'was-file/moved', '说明.md'],
  ]);
  expect(runGit('ls-tree', run.branch, 'link', 'run.sh')).toMatch(/^120000 .*\n100755 /);
  await environment.runCli(['diff', run.id], { stdout: { file: join(environment.dir, 'patch') }, encoding: 'buffer' });
  runGit('apply', '--cached', join(environment.dir, 'patch'));
  expect(runGit('diff', '--cached', '--stat', run.branch)).toBe('');
  runGit('-c', 'core.hooksPath=/dev/null', 'reset');
  expect((await run.runCommand('land')).all).toContain('Cannot sign the commits');
  runGit('config', 'commit.gpgSign', 'false');
  expect((await run.runCommand('land')).exitCode).toBe(0);
  expect([...readFileSync(join(path, 'binary'))]).toEqual([0, 255, 13, 10]);
});

test("in the sandbox, checks reach .env and a local database, and only the agent's work lands", async () => {
  const database = createServer((socket) => socket.end('row')).listen(0, '127.0.0.1');
  onTestFinished(() => void database.close());
  await once(database, 'listening');
  const outsideFile = join(environment.env.HOME, 'escaped');
  const run = environment.createCampaign({
    files: {
      '.gitignore': '.env\n',
      'query.cjs': `require('net').connect(+process.argv[2], '127.0.0.1').pipe(process.stdout)`,
    },
    tasks: [createTask('A'), createTask('B', { depends_on: ['A'] })],
    config: {
      sandbox: HAS_SANDBOX,
      copy: ['.env'],
      setup: ['echo 1 > built'],
      verify: ['. ./.env; node query.cjs $PORT > coverage; grep row coverage'],
    },
    agent({ role, task }) {
      if (role !== 'executor') return { sh: 'echo 1 > judged', ...APPROVE };
      return { sh: `echo 1 > ${task}.txt; : > .gitignore; touch ${outsideFile} ${run.project.path}/escaped || true` };
    },
  });
  writeFiles(run.project.path, { '.env': `PORT=${database.address().port}\n` });
  await runAndExpectExit(0, run);
  expect(listLandedFiles(run)).toEqual(['.gitignore', 'A.txt', 'B.txt', 'query.cjs']);
  expect([existsSync(outsideFile), run.project.runGit('status', '-s')]).toEqual([false, '']);
});

test('a 300 KB goal reaches the agents untruncated, and 500 MB of test output is not buffered in memory', async () => {
  const goal = `Begin. ${'A long goal. '.repeat(24_000)}End.`;
  writeFileSync(join(environment.dir, 'goal.md'), goal);
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: { verify: ['test ! -e loud || { echo FIRST$?; yes | head -c 500000000; echo LAST$?; exit 1; }'] },
    agent: ({ role }) => ({ executor: { sh: 'touch loud' }, debugger: { sh: 'mv loud quiet' } })[role],
  });
  const { pid } = JSON.parse((await environment.runCli(['up', '--json'])).stdout);
  const readRssMegabytes = async () => Number((await execa('ps', ['-o', 'rss=', '-p', `${pid}`])).stdout) / 1024;
  const samples = [await readRssMegabytes()];
  const sampler = setInterval(async () => samples.push(await readRssMegabytes()), 100);
  const env = { SERVICE_TOKEN: 'a-secret-that-is-looked-for' };
  await runAndExpectExit(0, run, ['--file', join(environment.dir, 'goal.md')], { env }).finally(() =>
    clearInterval(sampler),
  );
  expect(Math.max(...samples) - samples[0]).toBeLessThan(150);

  for (const { prompt } of run.calls) expect(prompt.includes(goal)).toBe(true);
  const [prompt] = getPrompts(run, 'debugger');
  expect(prompt.length).toBeLessThan(goal.length + 50_000);
  expectToContainAll(prompt.replace(goal, ''), 'FIRST1', 'LAST0');
  expect(statSync(prompt.match(/whole output is in (\S+)\./)[1]).size).toBeGreaterThan(500_000_000);
});
