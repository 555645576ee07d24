import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { CLI_PATH, createTask, createTestEnvironment } from './support/environment.ts';
import {
  claudeScripts,
  createClaudeRole,
  createDeferred,
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  getResumedSession,
  isRunning,
  killProcess,
  listLandedTasks,
  REVIEW_ROLES_DISABLED,
  readControls,
  readEvents,
  runWorkflowCommand,
  waitForEdit,
  waitForServiceInfo,
  waitUntil,
} from './support/faults.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

/** Starts two executors that block until `resolve` is called. A third task depends on one of them. */
async function startBlockedExecutors(args = ['--detach']) {
  const { promise, resolve } = createDeferred();
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B'), createTask('C', { depends_on: ['A'] })],
    config: { roles: REVIEW_ROLES_DISABLED },
    agent: () => promise,
  });
  const cli = run.start(args);
  await waitUntil(() => run.calls.length === 2);
  const expectEachTaskOnce = () => {
    expect(run.calls.map((call) => call.task).sort()).toEqual(['A', 'B', 'C']);
    expect(listLandedTasks(run).sort()).toEqual(['A', 'B', 'C']);
  };
  return { run, cli, resolve, expectEachTaskOnce };
}

test('agents outlive a killed server, worker and CLI, and a command that follows the run restarts the service', async () => {
  const { run, cli, resolve, expectEachTaskOnce } = await startBlockedExecutors([]);
  const first = await waitForServiceInfo(environment);
  killProcess(first.server_pid);
  await waitUntil(async () => (await waitForServiceInfo(environment)).server_pid !== first.server_pid);
  expect((await waitForServiceInfo(environment)).pid).toBe(first.pid);

  killProcess(first.pid);
  await waitUntil(async () => (await waitForServiceInfo(environment)).pid !== first.pid);

  cli.kill('SIGKILL');
  killProcess((await waitForServiceInfo(environment)).pid);
  expect(await run.getStatus()).toMatchObject({ state: 'running', service: 'down' });
  expect(run.calls.map(({ pid }) => isRunning(pid))).toEqual([true, true]);
  resolve();
  await waitUntil(() => findRunProcesses(run).length === 0);
  await expectExit(run.runCommand('watch'));
  expectEachTaskOnce();
});

test('a worker killed during a check, and again during the check of a merge, repeats neither', async () => {
  const log = join(environment.dir, 'checks.log');
  // Each check logs its tree's name. A check of a tree with B.txt waits for a file of that name.
  const verify = `tree=$(ls *.txt | tr -d '\\n'); echo "$tree" >> ${log}; [ ! -e B.txt ] || until [ -e ${environment.dir}/"$tree" ]; do sleep 0.1; done`;
  const run = environment.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: { verify: [verify], roles: REVIEW_ROLES_DISABLED },
  });
  const cli = run.start();
  for (const tree of ['B.txt', 'A.txtB.txt']) {
    await waitUntil(() => existsSync(log) && readFileSync(log, 'utf8').split('\n').includes(tree));
    await waitUntil(() => readEvents(run).some(({ outcome }) => outcome?.landed));
    const { pid } = await waitForServiceInfo(environment);
    killProcess(pid);
    await waitUntil(async () => (await waitForServiceInfo(environment)).pid !== pid);
    writeFileSync(join(environment.dir, tree), '');
  }
  await expectExit(cli);
  expect(readFileSync(log, 'utf8').trim().split('\n').sort()).toEqual(['A.txt', 'A.txtB.txt', 'B.txt']);
  expect([run.calls.length, listLandedTasks(run)]).toEqual([2, ['A', 'B']]);
});

test('a run continues after down and up, with a deleted database, a partial event and a pending control.md', async () => {
  const { run, resolve, expectEachTaskOnce } = await startBlockedExecutors();
  expect(await expectExit(environment.runCli(['down']))).toMatch(/agents keep working/);
  for (const name of readdirSync(environment.home.service))
    if (name.includes('.db')) rmSync(join(environment.home.service, name));
  appendFileSync(run.paths.events, '{"seq":99,"at":17');
  writeFileSync(run.paths.controlFile, '---\ncommand: steer\n---\nMind the gap\n');
  expect((await run.getStatus()).state).toBe('running');

  await expectExit(environment.runCli(['up']));
  await waitUntil(() => readControls(run).length === 1);
  resolve();
  await expectExit(run.runCommand('watch'));
  expectEachTaskOnce();
  expect(run.calls[2].prompt).toContain('Mind the gap');
});

test('a record that loses the end of its last line while the service runs continues from the remaining events', async () => {
  const { run, resolve, expectEachTaskOnce } = await startBlockedExecutors();
  truncateSync(run.paths.events, statSync(run.paths.events).size - 20);
  resolve();
  await expectExit(run.runCommand('watch'));
  expectEachTaskOnce();
});

test('a partial last line that an editor has ended with a newline is dropped too', async () => {
  const { run, resolve, expectEachTaskOnce } = await startBlockedExecutors();
  await expectExit(environment.runCli(['down']));
  appendFileSync(run.paths.events, '{"seq":99,"at":17\n');
  resolve();
  await expectExit(run.runCommand('watch'));
  expectEachTaskOnce();
});

test('a build with other workflow code takes over a run from its record', async () => {
  const { run, resolve, expectEachTaskOnce } = await startBlockedExecutors();
  await expectExit(run.runCommand('steer', 'Mind the gap'));
  const before = await waitForServiceInfo(environment);
  const dist = join(environment.dir, 'upgrade', 'dist');
  cpSync(dirname(CLI_PATH), dist, { recursive: true });
  for (const name of ['node_modules', 'package.json'])
    symlinkSync(join(CLI_PATH, '../..', name), join(dist, '..', name));
  // The old history could not be replayed by this: it sets a timer before anything else.
  const bundle = readFileSync(join(dist, 'workflows.js'), 'utf8');
  const changed = bundle.replace(
    /async function runWorkflow\(.*\{/,
    '$& await new Promise((go) => setTimeout(go, 1));',
  );
  expect(changed.length).toBeGreaterThan(bundle.length);
  writeFileSync(join(dist, 'workflows.js'), changed);
  appendFileSync(join(dist, 'worker.js'), '// The digest of the changed source');

  const watch = execa(process.execPath, [join(dist, 'cli.js'), 'watch', run.id], {
    env: environment.env,
    extendEnv: false,
  });
  await waitUntil(async () => (await waitForServiceInfo(environment)).build !== before.build);
  resolve();
  expect((await watch).stderr).toMatch(/another build/);
  expectEachTaskOnce();
  expect(run.calls[2].prompt).toContain('Mind the gap');
});

test('after a reboot an agent resumes its conversation on its edits, or starts a new one on them', async () => {
  const run = environment.createCampaign({
    tasks: [createTask('Kept'), createTask('Lost')],
    config: (agent) => ({ roles: { ...REVIEW_ROLES_DISABLED, executor: createClaudeRole(environment, agent) } }),
    agent(call) {
      if (run.getCalledRoles(call.task).length === 1)
        return { sh: `${claudeScripts.printInit(call.task)}; ${EDIT_AND_HANG.sh}` };
      if (getResumedSession(call) === 'Lost') return { sh: claudeScripts.sessionNotFound };
      return { sh: `mv half.txt ${call.task}.txt; ${claudeScripts.printResult()}` };
    },
  });
  await expectExit(run.start(['--detach']));
  await Promise.all([waitForEdit(run, 'Kept'), waitForEdit(run, 'Lost')]);
  const { pid, server_pid } = await waitForServiceInfo(environment);
  for (const item of [pid, server_pid, ...findRunProcesses(run)]) killProcess(item);

  await expectExit(run.runCommand('watch'));
  const listSessions = (id) => run.calls.filter((call) => call.task === id).map(getResumedSession);
  expect([listSessions('Kept'), listSessions('Lost')]).toEqual([
    [undefined, 'Kept'],
    [undefined, 'Lost', undefined],
  ]);
  expect([run.readLandedFile('Kept.txt'), run.readLandedFile('Lost.txt')]).toEqual(['half', 'half']);
  expect((await run.getStatus()).tasks.map(({ attempts }) => attempts)).toEqual([1, 1]);
});

test.each(['terminate', 'cancel'])('`temporal workflow %s` pauses the run and stops its agents', async (verb) => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: { roles: REVIEW_ROLES_DISABLED },
    agent: () => (run.calls.length === 1 ? EDIT_AND_HANG : undefined),
  });
  const cli = run.start();
  await waitForEdit(run, 'A');
  await runWorkflowCommand(environment, run, verb);

  expect(await expectExit(cli, 3)).toMatch(/Paused.*Temporal's own tools/);
  expect([findRunProcesses(run), readControls(run).length]).toEqual([[], 1]);
  await expectExit(run.runCommand('resume'));
  await expectExit(run.runCommand('watch'));
  expect(run.readLandedFile('half.txt')).toBe('half');
});

/** The service may write a page meanwhile. Unlike `rmSync`, this lists the directory again when it retries. */
const removeWhileInUse = (directory: string) => rm(directory, { recursive: true, maxRetries: 5 });

test('deleting a record ends its agents and its workflow, and clean removes the rest only with --force', async () => {
  const [followed, detached] = [await startBlockedExecutors([]), await startBlockedExecutors()];
  await removeWhileInUse(followed.run.paths.record);
  expect(await expectExit(followed.cli, 1)).toMatch(/was deleted/);
  await waitUntil(() => findRunProcesses(followed.run).length === 0);
  expect(findRunProcesses(detached.run)).not.toEqual([]);

  await expectExit(environment.runCli(['down']));
  rmSync(detached.run.paths.record, { recursive: true });
  await expectExit(environment.runCli(['up']));
  expect(findRunProcesses(detached.run)).toEqual([]);
  for (const { run } of [followed, detached]) {
    expect(await runWorkflowCommand(environment, run, 'describe')).toMatch(/STATUS_TERMINATED/);
    expect([run.paths.record, run.paths.shellEnv].filter(existsSync)).toEqual([]);
    expect(run.calls).toHaveLength(2);
  }

  const { run } = detached;
  expect(await expectExit(run.runCommand('clean'))).toMatch(/kept.*record was deleted/);
  await expectExit(run.runCommand('clean', '--force'));
  expect(existsSync(run.paths.runtime)).toBe(false);
});

test('deleting the whole home ends its agents and its service', async () => {
  const { run } = await startBlockedExecutors();
  const { pid, server_pid } = await waitForServiceInfo(environment);
  await removeWhileInUse(environment.home.root);
  await waitUntil(() => ![pid, server_pid].some(isRunning));
  expect(findRunProcesses(run)).toEqual([]);
});
