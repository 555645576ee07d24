import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { afterAll, afterEach, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createCluster } from './support/cluster.ts';
import { createTask } from './support/environment.ts';
import {
  createDeferred,
  EDIT_AND_HANG,
  expectExit,
  findProcesses,
  isRunning,
  killProcess,
  listLandedTasks,
  REVIEW_ROLES_DISABLED,
  readEvents,
  waitForEdit,
  waitUntil,
} from './support/faults.ts';
import { createReworkAction, expectToContainAll, listLandedFiles } from './support/outcome.ts';

const SECRETS = { alpha: 'alpha-S3cret-of-the-shell', beta: 'beta-S3cret-of-a-worker', role: 'S3cret-of-a-role' };
const cluster = await createCluster({
  alpha: { API_TOKEN: SECRETS.alpha },
  beta: { API_TOKEN: SECRETS.beta, CODEARMY_SECRET_EXECUTOR_GATEWAY_KEY: "beta's own key" },
  gamma: {},
});
const [alpha, beta, gamma] = cluster.hosts;
afterAll(cluster.close);
afterEach(({ task }) => {
  if (task.result?.state === 'fail')
    console.error(cluster.hosts.map(({ name, stderr }) => `${name}: ${stderr}`).join('\n'));
});

const getHostName = (call) => call.env.CODEARMY_HOST;
const readHosts = (run) => Object.fromEntries(readEvents(run, 'host').map(({ host }) => [host.name, host]));
const listRunRefs = ({ id }) =>
  cluster.runGit('for-each-ref', '--format=%(refname)', `refs/codearmy/hosts/${id}-*/**`).split('\n').filter(Boolean);
const listRemoteRuns = ({ home }) => readdirSync(join(home.runtime, 'visits')).filter((name) => !name.startsWith('.'));

/** Every history in the namespace, with its payloads, as any client with read access receives them. */
async function fetchAllPayloads(): Promise<string> {
  const connection = await Connection.connect({ address: alpha.env.TEMPORAL_ADDRESS });
  let text = '';
  for await (const { history } of new Client({ connection }).workflow.list().intoHistories()) {
    const json = JSON.stringify(history);
    text += json + [...json.matchAll(/"data":"([^"]*)"/g)].map(([, data]) => Buffer.from(data, 'base64')).join('\n');
  }
  await connection.close();
  return text;
}

/** Starts each finished call of `activity` again, with its signed input and then with an unsigned one. */
async function replayHostCalls(activity: string): Promise<void> {
  const connection = await Connection.connect({ address: alpha.env.TEMPORAL_ADDRESS });
  const { workflow } = new Client({ connection });
  const histories = [];
  for await (const { workflowId, history } of workflow.list().intoHistories()) {
    if (workflowId.startsWith(`codearmy-${activity}-`)) histories.push({ workflowId, history });
  }
  expect(histories).not.toEqual([]);
  for (const { workflowId, history } of histories) {
    const { workflowType, taskQueue, input } = history.events[0].workflowExecutionStartedEventAttributes;
    const request = { namespace: 'default', requestId: randomUUID(), workflowId, workflowType, taskQueue, input };
    await connection.workflowService.startWorkflowExecution(request);
    await workflow.getHandle(workflowId).result();
    const options = { workflowId, taskQueue: taskQueue.name, args: [{ activity }] };
    await expect(workflow.execute('callHost', options)).rejects.toThrow('Workflow execution failed');
  }
  await connection.close();
}

test('three hosts share a run, take commands anywhere, survive restarts, and keep their secrets', async () => {
  const { promise, resolve } = createDeferred();
  const RESULTS = 'cd "$CODEARMY_RESULTS"; echo "$CODEARMY_HOST $API_TOKEN" > note; printf "a\\r\\n" > .gitattributes';
  const run = alpha.createCampaign({
    tasks: [
      createTask('A'),
      createTask('B'),
      createTask('C'),
      ...['D', 'E', 'F'].map((id) => createTask(id, { depends_on: ['A', 'B', 'C'] })),
    ],
    config: {
      parallel: 1,
      hosts: { remote: cluster.url },
      verify: ['test -f README.md'],
      roles: { acceptor: false },
      sandbox: HAS_SANDBOX,
    },
    agent({ role, task }) {
      if (role !== 'executor') return undefined;
      const wait = 'echo "working with $API_TOKEN"; until [ -e "$CODEARMY_RESULTS/../../go" ]; do sleep 0.1; done';
      if ('ABC'.includes(task)) return { sh: `echo ${task} > ${task}.txt; (${RESULTS}); ${wait}` };
      const notes = 'for t in A B C; do cat $t.txt "$CODEARMY_RESULTS/../../$t/results/note"; done';
      if (run.getCalledRoles().filter((item) => item === 'executor').length === 6) resolve();
      return promise.then(() => ({ sh: `${notes} > ${task}.txt` }));
    },
  });
  const cli = run.start();
  await waitUntil(() => run.calls.length === 3);
  const callsByHost = Object.fromEntries(run.calls.map((call) => [getHostName(call), call]));
  expect(Object.keys(callsByHost).sort()).toEqual(['alpha', 'beta', 'gamma']);
  expect(callsByHost.beta.cwd).toContain(beta.dir);
  expect([callsByHost.beta.env.API_TOKEN, callsByHost.gamma.env.API_TOKEN]).toEqual([SECRETS.beta, undefined]);
  expect(JSON.stringify(run.calls)).not.toContain(cluster.key);

  const [status, log] = await Promise.all([
    expectExit(gamma.runCli(['status'])),
    expectExit(gamma.runCli(['logs', run.id, callsByHost.beta.task])),
    expectExit(beta.runCli(['steer', run.id, `Be brief, and never say ${SECRETS.alpha}`])),
    expectExit(beta.runCli(['land', run.id]), 2).then((output) => expect(output).toContain('which is alpha')),
    expectExit(beta.runCli(['pause', 'unknown']), 2).then((output) => expect(output).toContain('up here and there')),
  ]);
  expect(status).toMatch(new RegExp(`${callsByHost.beta.task} +executing +execute \\(command\\) on beta`));
  expect(status).toContain('alpha: 1 of 1 slot busy, keeps the record');
  expect(log).toContain('working with ***');

  await replayHostCalls('startOperation');

  await beta.restart();
  cli.kill('SIGKILL');
  await alpha.restart();
  for (const { env } of Object.values(callsByHost)) writeFiles(join(env.CODEARMY_RESULTS, '../..'), { go: '' });
  await expectExit(gamma.runCli(['watch', run.id]));

  expect(listLandedTasks(run).sort()).toEqual([...'ABCDEF']);
  for (const id of 'ABCDEF') expect(run.getCalledRoles(id)).toEqual(['executor', 'reviewer']);
  for (const id of 'DEF')
    expectToContainAll(run.readLandedFile(`${id}.txt`), 'A\n', 'B\n', 'C\n', 'alpha ***', 'beta ***', 'gamma');
  expect(run.calls.at(-1).prompt).toContain('Be brief');
  expect(readEvents(run, 'control').map(({ control }) => control.command)).toEqual(['steer']);
  expect(run.readRecordFile(`phases/P01/tasks/${callsByHost.gamma.task}/results/.gitattributes`)).toBe('a\r\n');
  expect(await expectExit(run.runCommand('logs', callsByHost.gamma.task))).toContain('$ test -f README.md');

  // The refs are deleted, but their objects can still be read.
  expect(listRunRefs(run)).toEqual([]);
  const remoteObjects = cluster.runGit('cat-file', '--batch', '--batch-all-objects');
  const history = await fetchAllPayloads();
  expect(remoteObjects).toContain('Be brief');
  expect(history).toContain('"command":"steer"');
  expect(history).not.toContain('Be brief');
  for (const text of [remoteObjects, history]) {
    for (const secret of [SECRETS.alpha, SECRETS.beta, cluster.key]) expect(text).not.toContain(secret);
  }
  expect(history).not.toContain('working with');
  await waitUntil(() => listRemoteRuns(beta).length + listRemoteRuns(gamma).length === 0);
  expect(readdirSync(beta.home.secrets)).toEqual(['payload.key']);

  run.project.commit({ 'later.txt': 'later\n' });
  await expectExit(gamma.runCli(['update', run.id]));
  expect(run.readLandedFile('later.txt')).toBe('later');
}, 240_000);

test('relayed commands return the output and exit code that they have on the coordinator', async () => {
  // The patch is several times the size of one payload, and is not valid UTF-8.
  const writeLargeFile = { sh: `node -e 'process.stdout.write(Buffer.alloc(500000, "61e90a", "hex"))' > A.txt` };
  const run = alpha.createCampaign({
    tasks: [createTask('A'), createTask('B', { depends_on: ['A'] })],
    config: { roles: REVIEW_ROLES_DISABLED },
    agent: ({ task }) => (task === 'A' ? writeLargeFile : EDIT_AND_HANG),
  });
  await expectExit(run.start(['--detach']));
  await waitForEdit(run, 'B');
  const runRemotely = (command: string, ...args: string[]) => beta.runCli([command, run.id, ...args]);
  await expectExit(runRemotely('pause', '--now'));
  await expectExit(runRemotely('watch'), 3);

  for (const args of [['diff'], ['status', '--json'], ['logs', 'A'], ['ui'], ['sync', '--dry-run'], ['retry', 'A']]) {
    const [local, remote] = await Promise.all([run.runCommand(...args), runRemotely(...args)]);
    expect([remote.exitCode, remote.stdout, remote.stderr]).toEqual([local.exitCode, local.stdout, local.stderr]);
  }
  expect(await expectExit(beta.runCli(['list']))).toContain(run.id);
  expect(await expectExit(runRemotely('resume', '--env'), 2)).toContain('`resume --env` works only on');
  await expectExit(runRemotely('resume', '--budget', '5'));
  expect(JSON.parse((await runRemotely('abort', '--json')).stdout).state).toBe('aborted');
}, 240_000);

test('a host that cannot work says why and costs nothing, and a remote that fails keeps the run on the coordinator', async () => {
  const { promise, resolve } = createDeferred();
  const createConfig = (remote: string) => (agent) => ({
    parallel: 1,
    hosts: { remote },
    verify: ['test "$CODEARMY_HOST" != beta'],
    roles: { ...REVIEW_ROLES_DISABLED, executor: { ...agent, env: { GATEWAY_KEY: SECRETS.role } } },
  });
  const leakAction = { sh: 'echo "$GATEWAY_KEY" > key.txt' };
  const agent = (call) => (getHostName(call) === 'gamma' ? leakAction : promise);
  const [run, disconnectedRun] = [cluster.url, `${cluster.url}-missing`].map((remote) =>
    alpha.createCampaign({ tasks: [createTask('A'), createTask('B')], config: createConfig(remote), agent }),
  );
  const clis = [run.start(), disconnectedRun.start()];
  await waitUntil(() => [run, disconnectedRun].every((item) => readHosts(item).beta && readHosts(item).gamma));
  expect(readHosts(run).beta).toMatchObject({
    slots: 0,
    note: expect.stringContaining('The setup or the checks fail'),
  });
  expect(readHosts(run).gamma.note).toContain('set CODEARMY_SECRET_EXECUTOR_GATEWAY_KEY');
  expect(await expectExit(disconnectedRun.runCommand('status'))).toMatch(/beta: unavailable\. Cannot push with git:/);

  await gamma.restart({ CODEARMY_SECRET_EXECUTOR_GATEWAY_KEY: "gamma's own key" });
  await waitUntil(() => run.calls.length >= 2);
  resolve();
  await Promise.all(clis.map((cli) => expectExit(cli)));
  expect(run.calls.map(({ env }) => [env.CODEARMY_HOST, env.GATEWAY_KEY])).toEqual([
    ['alpha', SECRETS.role],
    ['gamma', "gamma's own key"],
    ['alpha', SECRETS.role],
  ]);
  expect(run.calls[2].prompt).toContain('It wrote the value of a secret into a file');
  expect(listLandedFiles(run)).toEqual(['A.txt', 'B.txt', 'README.md']);
  expect(disconnectedRun.calls.map(getHostName)).toEqual(['alpha', 'alpha']);
  const remoteObjects = cluster.runGit('cat-file', '--batch', '--batch-all-objects');
  for (const secret of [SECRETS.role, "gamma's own key"]) expect(remoteObjects).not.toContain(secret);
}, 240_000);

test('a repository with a git filter stays on the coordinator, which has its keys', async () => {
  const { promise, resolve } = createDeferred();
  const createConfig = { parallel: 1, hosts: { remote: cluster.url }, roles: REVIEW_ROLES_DISABLED };
  const run = alpha.createCampaign({
    tasks: [createTask('A'), createTask('B')],
    config: createConfig,
    agent: () => promise,
  });
  run.project.runGit('config', 'filter.vault.clean', 'tr A-Z N-ZA-M');
  run.project.commit({ '.gitattributes': '*.txt filter=vault\n' });
  const cli = run.start();
  await waitUntil(() => readHosts(run).beta);
  expect(readHosts(run).beta).toMatchObject({ slots: 0, note: expect.stringContaining('git filter vault') });
  resolve();
  await expectExit(cli);
  expect(run.calls.map(getHostName)).toEqual(['alpha', 'alpha']);
  expect([run.readLandedFile('A.txt'), run.readLandedFile('B.txt')]).toEqual(['N', 'O']);
});

test('another host has submodules, sibling repositories, its own copies and job output, and can be interrupted', async () => {
  const { promise, resolve } = createDeferred();
  const [api, web, lib] = ['api', 'web', 'lib'].map((name) =>
    alpha.createRepo({ [name]: `${name}\n`, '.gitignore': '.env' }, name),
  );
  api.runGit('-c', 'protocol.file.allow=always', 'submodule', 'add', lib.path, 'lib');
  api.runGit('commit', '-qm', 'Add a submodule');
  writeFiles(api.path, { '.env': 'PLACE=alpha\n' });
  writeFiles(beta.home.root, { '.copy/api/.env': 'PLACE=beta\n' });
  const actions = [
    EDIT_AND_HANG,
    { reply: { status: 'waiting', wait: { job: { resource: 'local', command: 'echo "job on $CODEARMY_HOST"' } } } },
    { sh: 'cat lib/lib ../web/web .env half.txt > seen.txt' },
  ];
  const repos = { api: { path: api.path, copy: ['.env'] }, web: web.path };
  const run = alpha.createCampaign({
    project: api,
    tasks: [createTask('A', { repo: 'web' }), createTask('B', { repo: 'api' })],
    config: { parallel: 1, hosts: { remote: cluster.url }, repos, roles: REVIEW_ROLES_DISABLED },
    agent: ({ task }) => (task === 'A' ? promise : actions[run.getCalledRoles('B').length - 1]),
  });
  await expectExit(run.start(['--detach']));
  const { pid } = await waitForEdit(run, 'B');
  await expectExit(gamma.runCli(['steer', run.id, 'Think again', '--task', 'B', '--now']));
  await waitUntil(() => run.getCalledRoles('B').length === 3);
  resolve();
  await expectExit(run.runCommand('watch'));

  expect(isRunning(pid)).toBe(false);
  expect(run.calls.filter((call) => call.task === 'B').map(getHostName)).toEqual(['beta', 'beta', 'beta']);
  expectToContainAll(run.calls.at(-1).prompt, 'Think again', 'job on alpha');
  expect(run.readLandedFile('seen.txt')).toBe('lib\nweb\nPLACE=beta\nhalf');
  expect(readHosts(run).gamma.note).toContain(`put .env in ${gamma.home.root}/.copy/api`);
}, 240_000);

test('the tasks of lost hosts continue from their last pushed commits, and a host that rejoins lands nothing stale', async () => {
  const [start, end] = [createDeferred(), createDeferred()];
  const run = alpha.createCampaign({
    tasks: [createTask('A'), createTask('B'), createTask('C')],
    config: { parallel: 1, hosts: { remote: cluster.url, lost_after: '6s' }, roles: { acceptor: false } },
    async agent({ role, task, attempt }) {
      if (run.calls.length === 3) start.resolve();
      await start.promise;
      if (task === 'A') return end.promise;
      if (role === 'reviewer') return attempt === 1 ? createReworkAction('Once more') : undefined;
      if (attempt === 1) return { sh: `echo first > ${task}.txt` };
      return {
        sh: run.getCalledRoles(task).length === 3 ? 'echo stale > stale.txt; sleep 600' : `echo second >> ${task}.txt`,
      };
    },
  });
  const cli = run.start();
  const listHungCalls = () => run.calls.filter(({ cwd }) => existsSync(join(cwd, 'stale.txt')));
  await waitUntil(() => new Set(listHungCalls().map(getHostName)).size === 2);
  const staleCall = listHungCalls().findLast((call) => getHostName(call) === 'gamma');
  beta.killAllProcesses();
  // Kills only the worker: its agent keeps running.
  killProcess(gamma.pid);
  await waitUntil(() => readHosts(run).beta.slots + readHosts(run).gamma.slots === 0);
  expect(await expectExit(run.runCommand('status'))).toContain('beta: unavailable. It stopped answering.');

  // The coordinator's only slot is busy, so gamma must rejoin and run both tasks.
  expect(isRunning(staleCall.pid)).toBe(true);
  await gamma.start();
  await waitUntil(() => readEvents(run, 'step_finished').flatMap(({ outcome }) => outcome.landed ?? []).length === 2);
  expect(findProcesses(`CODEARMY_STEP=${staleCall.env.CODEARMY_STEP}`)).toEqual([]);
  end.resolve();
  await expectExit(cli);

  expect(listLandedFiles(run)).toEqual(['A.txt', 'B.txt', 'C.txt', 'README.md']);
  for (const id of 'BC') {
    expect(run.readLandedFile(`${id}.txt`)).toBe('first\nsecond');
    expect(run.getCalledRoles(id)).toEqual(['executor', 'reviewer', 'executor', 'executor', 'reviewer']);
  }
  expect((await run.getStatus()).tasks.map(({ attempts }) => attempts)).toEqual([1, 2, 2]);
  const [keptRef, ...others] = listRunRefs(run);
  expect([keptRef, others]).toEqual([expect.stringContaining(`/from/${staleCall.task}.3.execute`), []]);
  expect(cluster.runGit('show', `${keptRef}^:stale.txt`)).toBe('stale');
}, 240_000);
