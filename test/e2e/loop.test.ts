import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readText, writeFiles } from '../support/files.ts';
import { createSequenceScript } from '../support/mock-model.ts';
import { HAS_BUBBLEWRAP, HAS_SANDBOX } from '../support/sandbox.ts';
import { createTestEnvironment } from './support/environment.ts';
import {
  createDeferred,
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  killProcess,
  readEvents,
  waitForEdit,
  waitForServiceInfo,
  waitUntil,
} from './support/faults.ts';
import { APPROVE, createReworkAction, expectToContainAll, getPrompts } from './support/outcome.ts';
import { createRealCliCampaign, DONE } from './support/real-agents.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const TTY_ENV = {
  NODE_OPTIONS:
    '--import=data:text/javascript,Object.assign(process.stderr,{isTTY:true,columns:100,rows:30,hasColors:()=>false})',
};

const readJson = (...path: string[]) => JSON.parse(readText(...path));

/** A loop whose one task has the run's id as its name, with scripted agents. */
function createLoop(description) {
  const run = environment.createCampaign(description);
  const start = (...args: string[]) =>
    environment.runCli(['loop', '--config', run.configFile, ...args], { cwd: run.project.path });
  const startTask = (...args: string[]) =>
    start('--name', run.id, '--type', 'backend', '--requirement', 'Add a login', ...args);
  return { ...run, start, startTask, taskDirectory: run.paths.task({ id: run.id, phase: 'P01' }) };
}

test('a loop takes its commands from Trellis, feeds failures back, and passes on its branch', async () => {
  const run = createLoop({
    files: {
      '.trellis/worktree.yaml':
        '\uFEFFworktree_dir: ../x\r\nverify:\r\n  - cat login.txt\r\n  - grep -q good login.txt\r\n' +
        'copy: [local.txt]\r\npost_create: [test -s local.txt]\r\n',
      '.gitignore': 'local.txt\n',
    },
    config: { language: 'zh' },
    agent: ({ role, attempt }) =>
      role === 'executor'
        ? { sh: `echo writing the login; echo ${attempt === 1 ? 'bad' : 'good'} > login.txt` }
        : attempt === 1
          ? createReworkAction('It lets anyone in')
          : APPROVE,
  });
  const { id, taskDirectory } = run;
  writeFileSync(join(run.project.path, 'local.txt'), 'Not tracked');
  const preview = await expectExit(run.startTask('--dry-run'));
  expect(preview).toMatch(/Setup +test -s local.txt/);
  expectToContainAll(preview, taskDirectory, `codex/${id}`, run.paths.worktree(0, ''), '$ grep -q good login.txt');
  expect(existsSync(run.paths.record)).toBe(false);

  const output = await expectExit(run.startTask());
  expectToContainAll(
    output,
    'round 1 of 3',
    'round 2 of 3',
    'implement changed files',
    'check verdict: rework: It lets anyone in',
  );
  expectToContainAll(output, '`cat login.txt` passed', '`grep -q good login.txt` failed', `${id}: passed in round 2`);
  expect(run.getCalledRoles()).toEqual(['executor', 'reviewer', 'executor', 'reviewer']);
  expectToContainAll(
    getPrompts(run, 'executor')[1],
    'backend',
    'round 2 of 3',
    'Add a login',
    'It lets anyone in',
    'exited 1',
  );
  expect(run.project.runGit('show', `codex/${id}:login.txt`)).toBe('good');
  expect(getPrompts(run, 'executor')[1]).not.toContain('left in the task directory');
  expect(run.project.runGit('status', '--porcelain')).toBe('');

  expect(readJson(taskDirectory, 'task.json')).toMatchObject({ name: id, type: 'backend', branch: `codex/${id}` });
  expect(readJson(taskDirectory, 'codex-loop/status.json')).toMatchObject({ state: 'passed', round: 2 });
  expect(readText(taskDirectory, 'prd.md')).toContain('Add a login');
  expectToContainAll(
    readText(taskDirectory, 'journal-1.md'),
    `# Codex Loop 第1轮 - ${id}`,
    'It lets anyone in',
    '✗ `grep -q good login.txt`',
  );
  expectToContainAll(readText(taskDirectory, 'journal-2.md'), 'approve', '✓ `grep -q good login.txt`');
  expect(readText(taskDirectory, 'codex-loop/round-1/implement.log')).toContain('writing the login');
  expectToContainAll(
    readText(taskDirectory, 'codex-loop/round-1/check.log'),
    '$ cat login.txt\nbad',
    'It lets anyone in',
  );
  expect(readText(taskDirectory, 'codex-loop/round-2/check.log')).not.toContain('It lets anyone in');
  expect(run.readRecordFile('reports/final-report.md')).toContain('login.txt');
  expect(await run.getStatus()).toMatchObject({ kind: 'loop', state: 'completed', outcome: 'passed', verified: true });

  run.project.commit({ 'other.txt': 'A colleague was here\n' });
  await expectExit(run.runCommand('update'));
  await expectExit(run.runCommand('land'));
  expect(readText(run.project.path, 'login.txt')).toBe('good\n');
});

test('the same task directory continues a stalled loop, and then a failed one, with their work and feedback', async () => {
  const scripts = ['echo one > work.txt', 'true', 'true', 'echo two >> work.txt', 'touch ready'];
  const run = createLoop({
    agent: ({ role, attempt }) =>
      role === 'executor' ? { sh: scripts[attempt - 1] } : attempt < 4 ? createReworkAction('Add two') : APPROVE,
  });
  const dir = join(environment.dir, 'tasks', run.id);
  writeFiles(dir, { 'task.json': '{"assignee": "me"}', 'prd.md': 'Sessions last a day.\n' });
  const readStatus = () => readJson(dir, 'codex-loop/status.json');

  await expectExit(run.startTask('--task-dir', dir, '--rounds', '5', '--budget', '7', '--verify', 'test -e ready'), 1);
  expect(readStatus()).toMatchObject({ state: 'stalled', round: 3 });
  expectToContainAll(readText(dir, 'codex-loop/last-feedback.md'), 'Add two', 'test -e ready');
  expect(run.project.runGit('branch', '--list', 'codex/*')).toBe('');
  expect(await expectExit(run.startTask(), 2)).toContain(`--task-dir ${dir}`);

  writeFileSync(join(dir, 'codex-loop/last-feedback.md'), 'Try the other way.\n');
  const output = await expectExit(
    run.start('--task-dir', dir, '--rounds', '1', '--requirement', 'Add a better login'),
    1,
  );
  expectToContainAll(output, 'round 4 of 4', '$7.00', 'failed at `test -e ready`');
  expect(readStatus()).toMatchObject({ state: 'failed', round: 4, failed_at: 'test -e ready' });
  expectToContainAll(
    getPrompts(run, 'executor')[3],
    'Add two',
    'Try the other way.',
    'Add a better login',
    'Sessions last a day.',
  );

  writeFileSync(join(dir, 'codex-loop/last-feedback.md'), 'Make the file.\n');
  await expectExit(run.runCommand('resume'));
  await expectExit(run.runCommand('watch'));
  expect(getPrompts(run, 'executor')[4]).toContain('Make the file.');
  expect(readStatus()).toMatchObject({ state: 'passed', round: 5 });
  expect(run.project.runGit('show', `codex/${run.id}:work.txt`)).toBe('one\ntwo');
  expect([readJson(dir, 'task.json').assignee, readText(dir, 'prd.md')]).toEqual(['me', 'Sessions last a day.\n']);
  await expectExit(run.start('--task-dir', dir));
  expect(await expectExit(run.startTask('--task-dir', dir), 2)).toContain('another requirement');
  expect(await expectExit(run.start('--task-dir', dir, '--verify', 'false'), 2)).toContain('without the check `false`');
  writeFiles(dir, { 'prd.md': 'Sessions last a week.\n' });
  expect(await expectExit(run.start('--task-dir', dir), 2)).toContain('prd.md says now');
  expect(run.calls).toHaveLength(10);
});

test('an edited prd.md is still the requirement, and a broken task.json does not block the status update', async () => {
  const dir = join(environment.dir, 'tasks', 'colour');
  const run = createLoop({
    agent({ role, attempt }) {
      if (role === 'reviewer' && attempt === 1) return createReworkAction('Too loud');
      if (role === 'executor') return { sh: `echo ${attempt} > colour.txt` };
      writeFiles(dir, { 'task.json': '{oops' });
      return APPROVE;
    },
  });
  writeFiles(dir, { 'prd.md': 'Paint it red.' });
  await expectExit(run.start('--name', run.id, '--task-dir', dir, '--rounds', '1'), 1);
  writeFiles(dir, { 'prd.md': 'Paint it blue.' });
  await expectExit(run.start('--task-dir', dir));
  expect(new Set(getPrompts(run, 'executor')[1].match(/Paint it \w+/g))).toEqual(new Set(['Paint it blue']));
  expect([readJson(dir, 'codex-loop/status.json').state, readText(dir, 'task.json')]).toEqual(['passed', '{oops']);
});

test('a list runs in order, skips the rest after a failure, and resumes from the same file', async () => {
  const dir = join(environment.dir, 'list');
  const readProgress = () => readJson(dir, 'batch-progress.json');
  const listStates = () => readProgress().results.map(({ state }) => state);
  let intermediateProgress: object;
  const run = createLoop({
    config: { verify: ['false'] },
    async agent({ task, role, attempt }) {
      if (task !== 'two' || role !== 'executor' || attempt > 2) return undefined;
      intermediateProgress ??= await waitUntil(() => listStates()[1] === 'running' && readProgress());
      return { exit: 1 };
    },
  });
  const todos = ['one', 'two', 'three'].map((name, i) => ({
    name,
    type: 'docs',
    requirement: `Write ${name}`,
    todo_id: i,
    rounds: 1,
  }));
  writeFiles(dir, { 'todos.json': JSON.stringify({ verify: ['ls'], todos }) });
  const start = (...args: string[]) => run.start('--todos-file', join(dir, 'todos.json'), ...args);
  const listBranchFiles = (branch: string) => run.project.runGit('ls-tree', '--name-only', branch).split('\n').slice(1);

  expect(await expectExit(start(), 1)).toContain('two failed at implement');
  expect(intermediateProgress).toEqual({
    total: 3,
    current_index: 1,
    updated_at: expect.stringMatching(/^\d{4}-/),
    results: [
      { name: 'one', todo_id: 0, state: 'passed', round: 1, task_dir: expect.stringContaining('one') },
      { name: 'two', todo_id: 1, state: 'running', round: 1, task_dir: expect.stringContaining('two') },
      { name: 'three', todo_id: 2, state: 'pending', round: 0, task_dir: expect.stringContaining('three') },
    ],
  });
  expect(listStates()).toEqual(['passed', 'failed', 'skipped']);

  await expectExit(start('--continue-on-failure'), 1);
  expect(listStates()).toEqual(['passed', 'failed', 'passed']);
  expect(listBranchFiles('codex/three')).toEqual(['one.txt', 'three.txt']);

  await expectExit(run.start('--task-dir', readProgress().results[1].task_dir));
  expect(listStates()).toEqual(['passed', 'passed', 'passed']);
  expect([listBranchFiles('codex/one'), listBranchFiles('codex/two')]).toEqual([
    ['one.txt'],
    ['one.txt', 'three.txt', 'two.txt'],
  ]);
  expect(listBranchFiles('codearmy/todos')).toEqual(listBranchFiles('codex/two'));
  const otherRepoCommand = start('--repo', environment.createRepo().path);
  expect(await expectExit(otherRepoCommand, 2)).toContain(`which works on ${run.project.path}`);
  expect(run.getCalledRoles('one')).toEqual(['executor', 'reviewer']);

  // The next list in that directory owns the progress file exclusively, from its start.
  const formatTodoList = (name) =>
    JSON.stringify({ verify: ['sleep 100'], todos: [{ name, requirement: name, todo_id: 0 }] });
  writeFiles(dir, { 'todos.json': formatTodoList('four'), 'rival.json': formatTodoList('five') });
  const { stdout: id } = await start('--detach');
  expect(readProgress().results).toMatchObject([{ name: 'four', state: 'pending' }]);
  expect(await expectExit(run.start('--todos-file', join(dir, 'rival.json')), 2)).toContain(`${id} has not ended`);
  await expectExit(environment.runCli(['abort', id]));
});

test('a killed worker repeats no call, and the live view, pause, steer and abort work as in a campaign', async () => {
  const { promise, resolve } = createDeferred();
  const run = createLoop({
    agent: ({ role, attempt }) =>
      role === 'reviewer' ? createReworkAction('Not yet') : attempt === 1 ? promise : EDIT_AND_HANG,
  });
  await expectExit(run.startTask('--detach'));
  await waitUntil(() => run.calls.length === 1);
  let screen = '';
  const watchCommand = environment.runCli(['watch', run.id], { env: TTY_ENV });
  watchCommand.stderr.on('data', (chunk) => {
    screen += chunk;
  });
  await waitUntil(() => screen.includes('round 1 of 3') || watchCommand.exitCode !== null);
  expect(screen).toMatch(/Running.* round 1 of 3 /);
  watchCommand.kill();
  killProcess((await waitForServiceInfo(environment)).pid);
  await expectExit(run.runCommand('pause'));
  resolve();
  await expectExit(run.runCommand('watch'), 3);
  expect(run.getCalledRoles()).toEqual(['executor']);

  await expectExit(run.runCommand('steer', 'Use cookies'));
  await expectExit(run.startTask('--task-dir', run.taskDirectory, '--detach'));
  const { cwd, prompt } = await waitForEdit(run, run.id);
  expect(existsSync(join(cwd, `${run.id}.txt`))).toBe(true);
  expect(run.getCalledRoles()).toEqual(['executor', 'reviewer', 'executor']);
  expect([prompt, run.calls[2].prompt].map((text) => text.includes('Use cookies'))).toEqual([false, true]);
  expect(await expectExit(run.startTask('--task-dir', run.taskDirectory), 2)).toContain('is running');

  await expectExit(run.runCommand('abort'));
  expect(readEvents(run, 'ended')).toMatchObject([{ result: 'aborted' }]);
  expect(findRunProcesses(run)).toEqual([]);
  expect(await expectExit(run.runCommand('diff', run.id))).toContain('half.txt');
  expect(readJson(run.taskDirectory, 'codex-loop/status.json')).toMatchObject({ state: 'failed', round: 2 });
});

test.runIf(HAS_SANDBOX)("--sandbox takes Codex's mode names", async () => {
  const outside = join(environment.dir, 'user', 'outside.txt');
  const agent = ({ role }) =>
    role === 'executor' ? { sh: `echo x > inside.txt; echo x > ${outside} || true` } : undefined;
  const [readOnlyRun, writableRun] = [createLoop({ agent }), createLoop({ agent })];
  await Promise.all([
    expectExit(readOnlyRun.startTask('--sandbox', 'read-only', '--rounds', '1'), 1),
    expectExit(writableRun.startTask('--sandbox', 'workspace-write')),
  ]);
  expect(readText(readOnlyRun.taskDirectory, 'journal-1.md')).toContain('**Changed files:** no');
  expect([writableRun.project.runGit('show', `codex/${writableRun.id}:inside.txt`), existsSync(outside)]).toEqual([
    'x',
    false,
  ]);
});

test.runIf(HAS_BUBBLEWRAP)(
  'the real Codex implements and checks by default, with the given model and live search',
  async () => {
    const run = await createRealCliCampaign(environment, {
      model: (turn) =>
        turn.context.includes('You implement one')
          ? createSequenceScript({ run: 'echo x > x.txt' }, DONE)(turn)
          : undefined,
    });
    const args = [
      '--name',
      run.id,
      '--requirement',
      'Write x.txt',
      '--model',
      'gpt-5.2',
      '--search',
      '--approval',
      'never',
    ];
    const started = environment.runCli(['loop', ...args, '--sandbox', 'danger-full-access'], {
      cwd: run.project.path,
      env: run.env,
    });
    expect(await expectExit(started)).toMatch(/Sandbox +off/);
    expect(run.getCalls().map(({ cli, model }) => `${cli} ${model}`)).toEqual(['codex gpt-5.2', 'codex gpt-5.2']);
    expect(run.turns[0].body.tools).toContainEqual(
      expect.objectContaining({ type: 'web_search', external_web_access: true }),
    );
    expect(run.project.runGit('show', `codex/${run.id}:x.txt`)).toBe('x');
    expect(run.readRecordFile(`phases/P01/tasks/${run.id}/codex-loop/round-1/implement.log`)).toContain(
      'echo x > x.txt',
    );
  },
);

test('bad input names its cause and starts nothing', async () => {
  const run = createLoop({});
  run.project.runGit('branch', 'codex/taken');
  const duplicateFile = join(environment.dir, 'twice.yaml');
  writeFileSync(
    duplicateFile,
    'todos:\n  - {name: a, type: docs, requirement: x}\n  - {name: A, type: docs, requirement: y}\n',
  );
  const cases = [
    [run.startTask('--approval', 'on-request'), '--approval can only be never'],
    [run.startTask('--type', 'mobile'), '--type must be one of backend'],
    [run.startTask('--rounds', '0'), '--rounds must be a whole number'],
    [run.startTask('--name', '../up'), '--name "../up" must start'],
    [run.startTask('--name', 'taken'), 'codex/taken already exists'],
    [run.start('--task-dir', 'typo'), 'typo holds no task to continue'],
    [run.start('--todos-file', duplicateFile), 'twice.yaml:3: todos[1].name: "A" is used twice'],
  ];
  for (const [command, message] of cases) expect(await expectExit(command, 2)).toContain(message);
  expect(existsSync(run.paths.record)).toBe(false);
});

test('the demo passes a list, with one rework', async () => {
  const { exitCode, stdout, stderr } = await environment.runCli(['demo', 'loop', '--json'], {
    env: { TMPDIR: environment.dir },
  });
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toMatch(/scripted[\s\S]*Writing src\/slugify.js[\s\S]*check verdict: rework/);
  expect(JSON.parse(stdout).results).toMatchObject([
    { state: 'passed', round: 2 },
    { state: 'passed', round: 1 },
  ]);
});
