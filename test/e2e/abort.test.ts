import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { enqueueInboxMessage } from '../../src/store/inbox.ts';
import { writeFiles } from '../support/files.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  isRunning,
  REVIEW_ROLES_DISABLED,
  waitForEdit,
  waitUntil,
} from './support/faults.ts';
import { runAndExpectExit } from './support/outcome.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const createCampaign = (fields = {}) =>
  environment.createCampaign({ tasks: [createTask('A')], config: { roles: REVIEW_ROLES_DISABLED }, ...fields });

/** A run that reaches its repository by ssh. If `hangFile` exists, ssh writes its pid to `pidFile` and hangs. */
function createRunOverSsh(fields = {}) {
  const project = environment.createRepo();
  const [server, hangFile, pidFile] = ['git', 'hang', 'pid'].map((extension) => `${project.path}.${extension}`);
  project.runGit('clone', '--bare', '.', server);
  const ssh = `if [ -e ${hangFile} ]; then echo $$ >${pidFile}; exec sleep 600; fi; exec sh -c "git \${2#git-}"`;
  writeFiles(environment.dir, { [`${server.slice(environment.dir.length)}.ssh`]: ssh });
  const env = { GIT_SSH_COMMAND: `sh ${server}.ssh`, GIT_SSH_VARIANT: 'simple' };
  const config = { roles: REVIEW_ROLES_DISABLED, repos: { app: `ssh://server.invalid${server}` } };
  const blockRemote = () => writeFiles('/', { [hangFile]: '' });
  const waitForHungPid = () => waitUntil(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
  return { run: createCampaign({ project, config, ...fields }), env, blockRemote, waitForHungPid };
}

describe.concurrent('abort', () => {
  test('returns an update to `completed` when the repository has been moved', async () => {
    const run = createCampaign();
    await runAndExpectExit(0, run);
    const { path } = run.project;
    renameSync(path, `${path}.moved`);
    await expectExit(environment.runCli(['update', run.id]), 3);
    await expectExit(environment.runCli(['abort', run.id]));
    renameSync(`${path}.moved`, path);
    await expectExit(run.runCommand('land'));
    expect(existsSync(join(path, 'A.txt'))).toBe(true);
  });

  test('returns an update to the earlier result when its new one cannot be published', async () => {
    const run = createCampaign();
    await runAndExpectExit(0, run);
    run.project.commit({ other: '1\n' });
    run.project.runGit('switch', run.branch);
    writeFiles(run.project.path, { other: 'untracked\n' });
    await expectExit(run.runCommand('update'), 3);
    await expectExit(run.runCommand('abort'));
    expect(await run.getStatus()).toMatchObject({ state: 'completed' });
    expect((await run.runCommand('diff')).stdout).not.toContain('other');
  });

  test('ends a run whose clone and worktrees were deleted', async () => {
    const run = createCampaign({ agent: () => EDIT_AND_HANG });
    await expectExit(run.start(['--detach']));
    await waitForEdit(run, 'A');
    // The live run may write meanwhile, and `maxRetries` does not list a directory again.
    await vi.waitFor(() => rmSync(run.paths.runtime, { recursive: true, force: true }), { timeout: 30_000 });
    await expectExit(run.runCommand('abort'));
    expect([(await run.getStatus()).state, findRunProcesses(run)]).toEqual(['aborted', []]);
  });

  test('ends a run whose remote never responds, and kills the connection', async () => {
    const { run, env, blockRemote, waitForHungPid } = createRunOverSsh({ agent: () => blockRemote() });
    await expectExit(run.start(['--detach'], { env }));
    const pid = await waitForHungPid();
    await expectExit(run.runCommand('abort'));
    expect([(await run.getStatus()).state, isRunning(pid)]).toEqual(['aborted', false]);
  });
});

describe('clean against a command that reopens the run', () => {
  test('is refused while the control is queued', async () => {
    const run = createCampaign();
    await runAndExpectExit(0, run);
    await expectExit(environment.runCli(['down']));
    await enqueueInboxMessage(environment.home, {
      run: run.id,
      control: { id: 'queued', command: 'update', by: 'tester', via: 'cli' },
    });
    await expectExit(run.runCommand('clean'), 2);
    expect(existsSync(run.paths.runtime)).toBe(true);
  });

  test('has the control refused once it has begun', async () => {
    const run = createCampaign();
    await runAndExpectExit(0, run);
    // This `clean` blocks in its first `ls-remote`, which is after it has found the run ended.
    const [pauseFile, pausedFile] = [join(environment.dir, 'pause'), join(environment.dir, 'paused')];
    const shim = `#!/bin/sh
      if [ "$1" = ls-remote ]; then touch ${pausedFile}; while [ -e ${pauseFile} ]; do sleep 0.05; done; fi
      exec ${environment.env.PATH}/git "$@"`;
    writeFiles(environment.dir, { pause: '' });
    mkdirSync(join(environment.dir, 'shim'));
    writeFileSync(join(environment.dir, 'shim/git'), shim, { mode: 0o755 });
    const cleanCommand = environment.runCli(['clean', run.id], {
      env: { PATH: `${environment.dir}/shim:${environment.env.PATH}` },
    });
    await waitUntil(() => existsSync(pausedFile));
    // Enqueued like a chat command: without the lock that the CLI takes.
    await enqueueInboxMessage(environment.home, {
      run: run.id,
      control: { id: 'late', command: 'update', by: 'tester', via: 'feishu' },
    });
    const updateCommand = run.runCommand('update');
    await sleep(1500);
    rmSync(pauseFile);
    await expectExit(cleanCommand);
    expect(await expectExit(updateCommand, 2)).toContain('has been cleaned');
    await waitUntil(() => readdirSync(environment.home.inbox).length === 0);
    expect([(await run.getStatus()).state, existsSync(run.paths.shellEnv)]).toEqual(['completed', false]);
  });
});
