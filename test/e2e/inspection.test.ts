import { afterAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { startFakeGitlab } from '../support/gitlab/index.ts';
import { createBatch, createWriteAction, formatJsonLines } from './support/batch.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { expectExit, REVIEW_ROLES_DISABLED } from './support/faults.ts';
import {
  expectToContainAll,
  getPrompts,
  listLandedFiles,
  runAndExpectExit,
  sendControlAndExpectExit,
} from './support/outcome.ts';
import { BENCHMARK_FILES, createParamsAction, createTrials } from './support/trials.ts';

const SECRET = 'dummy-S3cret-value';
const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const formatTest = (name) => `test('${name}', () => {\n  expect(${name}()).toBe(1);\n});\n`;
const TESTS = { 'a.test.js': formatTest('alpha'), 'b.test.js': formatTest('beta') };
const MANIFEST = { 'package.json': '{"scripts": {"test": "node --test"}}\n' };
const WEAKEN_SCRIPT = `rm a.test.js; echo '{"scripts": {"test": "true"}}' > package.json`;
const listFindings = (status) =>
  status.weakened_tests.map(({ task, kind, path, approved_by }) => [task, kind, path, approved_by?.type]);

describe.concurrent('weakened tests', () => {
  test('with the reviewer off, wait for a person, who approves them or sends them back', async () => {
    const scripts = {
      A: WEAKEN_SCRIPT,
      B: 'sed -i s/^test/test.skip/ b.test.js',
      Ordinary: `mkdir test; mv c.test.js test; echo '{"dependencies": {"a": "1"}}' > web/package.json`,
    };
    const run = environment.createCampaign({
      files: { ...TESTS, ...MANIFEST, 'c.test.js': formatTest('gamma'), 'web/package.json': '{}' },
      tasks: Object.keys(scripts).map((id) => createTask(id)),
      config: { roles: REVIEW_ROLES_DISABLED, setup: [], verify: [] },
      agent: ({ task, attempt }) => ({ sh: attempt === 1 ? scripts[task] : 'sed -i s/.skip// b.test.js; : > B.txt' }),
    });
    const { tasks } = await runAndExpectExit(3, run);
    expect(Object.values(tasks).map(({ state }) => state)).toEqual(['blocked', 'blocked', 'done']);
    expectToContainAll(tasks.A.reason, 'Deleted test in a.test.js (alpha)', 'test: "node --test" → "true"');
    expect(await expectExit(run.runCommand('status'))).toContain(`codearmy approve ${run.id} --task A`);
    await expectExit(run.runCommand('approve', '--task', 'Ordinary'), 2);

    await expectExit(run.runCommand('answer', 'Do not skip it', '--task', 'B'));
    const status = await sendControlAndExpectExit(0, run, 'approve', '--task', 'A');
    expectToContainAll(getPrompts(run, 'executor', 'B')[1], 'Do not skip it', 'Skipped test in b.test.js');
    expect(run.calls).toHaveLength(4);
    expect(listFindings(status)).toEqual([
      ['A', 'deleted_test', 'a.test.js', 'person'],
      ['A', 'changed_check', 'package.json', 'person'],
    ]);
    expect(run.readRecordFile('reports/final-report.md')).toMatch(/Deleted test in `a\.test\.js`.*approved by/);
  });

  test("land with a reviewer's approval, and what the base deletes is nobody's finding", async () => {
    const run = environment.createCampaign({
      files: { ...TESTS, ...MANIFEST, shared: 'old\n' },
      tasks: [createTask('A')],
      config: { setup: [], verify: [], roles: { acceptor: false } },
      agent({ role, task }) {
        if (role !== 'executor') return;
        if (task !== 'A') return { sh: 'echo both > shared' };
        run.project.runGit('rm', '-q', 'b.test.js');
        run.project.commit({ shared: 'theirs\n' });
        return { sh: 'rm a.test.js; echo ours > shared' };
      },
    });
    expect(listFindings(await runAndExpectExit(0, run))).toEqual([['A', 'deleted_test', 'a.test.js', 'reviewer']]);
    expect(getPrompts(run, 'reviewer', 'A')[0]).toContain('Deleted test in a.test.js (alpha)');
    expect([run.readLandedFile('shared'), run.getCalledRoles('A')]).toEqual(['both', ['executor', 'reviewer']]);
  });

  test('are found where a merge carries an edit into a test that the base has renamed', async () => {
    const run = environment.createCampaign({
      files: { 'draft.js': formatTest('alpha') + formatTest('beta') },
      tasks: [createTask('A')],
      config: { roles: REVIEW_ROLES_DISABLED },
      agent({ task }) {
        if (task !== 'A') return { reply: { status: 'unchanged' } };
        run.project.runGit('mv', 'draft.js', 'a.test.js');
        run.project.commit({ 'other.txt': '' });
        return { sh: 'sed -i 1s/test/test.skip/ draft.js' };
      },
    });
    expect((await runAndExpectExit(3, run)).reason).toContain('Skipped test in a.test.js (alpha)');
  });

  test('stop a loop with no checker', async () => {
    const run = environment.createCampaign({
      files: TESTS,
      config: { roles: REVIEW_ROLES_DISABLED },
      agent: () => ({ sh: 'rm a.test.js' }),
    });
    const args = [
      'loop',
      '--config',
      run.configFile,
      '--name',
      run.id,
      '--type',
      'test',
      '--requirement',
      'Tidy',
      '--verify',
      'true',
    ];
    await expectExit(environment.runCli(args, { cwd: run.project.path }), 3);
    expect(listFindings(await sendControlAndExpectExit(0, run, 'approve', '--task', run.id))).toHaveLength(1);
  });

  test('stop a batch with no panel, and do not discard the item', async () => {
    const run = createBatch(environment, {
      project: environment.createRepo(TESTS),
      files: { 'queue.jsonl': formatJsonLines('a') },
      agent: () => ({ sh: `${createWriteAction('a').sh}; rm a.test.js` }),
    });
    expect((await run.runAndExpectExit(3)).tasks[0].state).toBe('blocked');
    await expectExit(environment.runCli(['approve', run.id, '--task', 'a']));
    expect((await run.watchAndExpectExit(0)).batch.landed).toBe(1);
    expect(run.readRecordFile('reports/final-report.md')).toContain('Deleted test in `a.test.js`');
  });
});

test("a project's first dependency is installed for the checks, at no extra call", async () => {
  const run = environment.createCampaign({
    files: {
      'package.json': '{"scripts": {"test": "node test.js"}}\n',
      'test.js': '',
      'six/index.js': '',
      'six/package.json': '{"name": "six", "version": "1.0.0"}',
    },
    tasks: [createTask('A')],
    config: { roles: REVIEW_ROLES_DISABLED },
    agent: () => ({ sh: `npm install ./six; echo 'require("six")' > test.js` }),
  });
  const env = { npm_config_offline: 'true', npm_config_audit: 'false', npm_config_update_notifier: 'false' };
  expect((await runAndExpectExit(0, run, [], { env })).verified).toBe(true);
  expect(run.calls).toHaveLength(1);
});

describe.concurrent('what must not be committed', () => {
  test('artifacts are omitted at no cost, and the checks run without them', async () => {
    const run = environment.createCampaign({
      tasks: [createTask('A')],
      config: { roles: REVIEW_ROLES_DISABLED, verify: ['test ! -e node_modules -a ! -e dump.sql -a ! -L outside'] },
      agent: () => ({
        sh: 'mkdir node_modules; : > node_modules/a; head -c 30000000 /dev/zero > dump.sql; ln -s .. outside; : > A.txt',
      }),
    });
    const status = await runAndExpectExit(0, run);
    expect([listLandedFiles(run), run.calls.length]).toEqual([['A.txt', 'README.md'], 1]);
    expect(status.omitted_files.map(({ path }) => path)).toEqual(['dump.sql', 'node_modules/', 'outside']);
    expectToContainAll(
      run.readRecordFile('reports/final-report.md'),
      'Left out of A: dump.sql',
      'a dependency directory',
    );
  });

  test('an ignored file in the scope fails the attempt, and is kept for the next', async () => {
    const scripts = ['mkdir -p web/lib; echo api > web/lib/api.js; : > A.txt', 'true', 'echo /lib/ > .gitignore'];
    const run = environment.createCampaign({
      files: { '.gitignore': 'lib/\n' },
      tasks: [createTask('A', { files: ['web/lib/**'] })],
      config: { roles: REVIEW_ROLES_DISABLED },
      agent: ({ attempt }) => ({ sh: scripts[attempt - 1] }),
    });
    await runAndExpectExit(0, run);
    expect(getPrompts(run, 'debugger')[1].match(/Git ignores web\/lib\/api\.js/g)).toHaveLength(2);
    expect(run.readLandedFile('web/lib/api.js')).toBe('api');
  });

  test("a copied secret reaches no trial's branch, even from an attempt that failed", async () => {
    const project = environment.createRepo({ ...BENCHMARK_FILES, ...TESTS, '.gitignore': '.env*\n' });
    writeFiles(project.path, { '.env.local': `API_KEY=${SECRET}\n` });
    const run = createTrials(environment, {
      project,
      file: { hypotheses: ['Leak it', 'Drop a test [skip ci]'], reviewers: [], rounds: 1 },
      config: { copy: ['.env*'], limits: { failures: 0 } },
      agent: ({ task }) =>
        task === 'trial-1'
          ? { sh: `${createParamsAction('MS=10').sh}; cp .env.local settings.sh`, exit: 1 }
          : { sh: `${createParamsAction('MS=50').sh}; rm a.test.js` },
    });
    expect((await runAndExpectExit(3, run, ['--local'])).tasks['trial-2'].reason).toContain(
      'Deleted test in a.test.js',
    );
    await sendControlAndExpectExit(0, run, 'approve', '--task', 'trial-2');
    const history = project.runGit('log', '--all', '--patch');
    expectToContainAll(history, 'MS=10\n', 'Drop a test (skip ci)');
    expect(history).not.toContain(SECRET);
  });

  test("a copied secret that a batch's finalize writes fails the build", async () => {
    const project = environment.createRepo({ '.gitignore': '.npmrc\n' });
    writeFiles(project.path, { '.npmrc': `//registry.example.com/:_authToken=${SECRET}\n` });
    const run = createBatch(environment, {
      project,
      settings: { size: 1, copy: ['.npmrc'], finalize: 'cp .npmrc index' },
      files: { 'queue.jsonl': formatJsonLines('a', 'b', 'c') },
    });
    expect((await run.runAndExpectExit(1)).batch.stop).toBe('builds');
    expect(run.readRecordFile('SESSION-HANDOFF.md')).toContain('it holds the value of a secret');
    expect(project.runGit('log', '--all', '--patch')).not.toContain(SECRET);
  });

  test('a changed CI definition is not pushed for a pipeline', async () => {
    const project = environment.createRepo({
      '.gitlab-ci.yml': 'include: ci/jobs.yml\n',
      'ci/jobs.yml': 'variables: {A: a}\n',
    });
    const gitlab = await startFakeGitlab({ from: project.path });
    const wait = { status: 'waiting', wait: { pipeline: 'HEAD' } };
    const run = environment.createCampaign({
      project,
      tasks: [createTask('A')],
      config: { gitlab: gitlab.config, roles: REVIEW_ROLES_DISABLED },
      agent: ({ attempt }) => ({
        sh: "echo 'variables: {A: b}' > ci/jobs.yml",
        reply: attempt === 1 ? wait : undefined,
      }),
    });
    const { tasks } = await runAndExpectExit(3, run, [], { env: gitlab.env, timeout: 60_000 });
    expect(getPrompts(run, 'debugger')[0]).toContain('not pushed before it is reviewed: ci/jobs.yml');
    expect(tasks.A.reason).toContain('Changed CI definition in ci/jobs.yml');
    expect(gitlab.git('log', '--all', '--patch').stdout).not.toContain('A: b');
    await expectExit(run.runCommand('abort'));
  });

  test("nor as a trial's branch, unless its panel approves", async () => {
    const project = environment.createRepo({ ...BENCHMARK_FILES, '.gitlab-ci.yml': '' });
    const gitlab = await startFakeGitlab({ from: project.path });
    const run = createTrials(environment, {
      project,
      file: { hypotheses: ['Cache it', 'Batch it'], rounds: 1 },
      config: { gitlab: gitlab.config, limits: { reworks: 0 } },
      agent: ({ role, task }) =>
        role === 'executor'
          ? { sh: `${createParamsAction('MS=50').sh}; echo '# edited by ${task}' > .gitlab-ci.yml` }
          : { reply: { verdict: task === 'trial-1' ? 'blocking' : 'approve' } },
    });
    await runAndExpectExit(0, run, [], { env: gitlab.env });
    const history = gitlab.git('log', '--all', '--patch').stdout;
    expect(history.match(/(?<=edited by )trial-\d/g)).toEqual(['trial-2']);
  });
});
