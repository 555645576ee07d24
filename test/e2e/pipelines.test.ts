import { mkdirSync, writeFileSync } from 'node:fs';
import getPort from 'get-port';
import { afterAll, expect, test } from 'vitest';
import { startFakeGitlab } from '../support/gitlab/index.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { expectExit, REVIEW_ROLES_DISABLED, readEvents, waitUntil } from './support/faults.ts';

const HOOK_SECRET = 'dummy-hook-secret-1';
const environment = await createTestEnvironment({ GITLAB_WEBHOOK_SECRET: HOOK_SECRET });
afterAll(environment.close);
const port = await getPort({ host: '127.0.0.1' });
mkdirSync(environment.home.root, { mode: 0o700 });
writeFileSync(environment.home.config, JSON.stringify({ webhook: { host: '127.0.0.1', port } }));

/** Each task's first call makes an edit and waits for the pipeline that `waits` names. */
async function createPipelineRun(waits, config = {}) {
  const project = environment.createRepo();
  const gitlab = await startFakeGitlab({ from: project.path });
  const run = environment.createCampaign({
    project,
    tasks: Object.keys(waits).map((id) => createTask(id)),
    config: { gitlab: gitlab.config, roles: REVIEW_ROLES_DISABLED, ...config },
    agent: ({ task }) =>
      run.getCalledRoles(task).length > 1
        ? { sh: `rm -f ${task}.draft; echo done > ${task}.txt` }
        : { sh: `echo draft > ${task}.draft`, reply: { status: 'waiting', wait: { pipeline: waits[task] } } },
  });
  const listBranches = () => gitlab.git('branch', '--format=%(refname:short)').stdout.split('\n');
  return {
    gitlab,
    run,
    listBranches,
    waitForJobBranch: () => waitUntil(() => listBranches().find((name) => name.includes('job'))),
  };
}

const findSecondCall = (run, id) => run.calls.filter(({ task }) => task === id)[1];

test("an executor waits for the pipeline of its own edits, is woken by the webhook, and reads the failed job's log", async () => {
  const { gitlab, run, listBranches, waitForJobBranch } = await createPipelineRun(
    { Own: 'HEAD', Main: 'main', Typo: 'no-such-branch' },
    { parallel: 1 },
  );
  gitlab.addPipeline({ ref: 'main', status: 'success' });
  gitlab.addPipeline({ ref: 'main', sha: 'an-older-commit', status: 'failed' });
  const cli = run.start([], { env: gitlab.env });
  const ref = await waitForJobBranch();
  expect(gitlab.git('show', `${ref}:Own.draft`).stdout).toBe('draft');
  const pipeline = gitlab.addPipeline({ ref, log: '\x1b[31m3 tests failed\x1b[0m' });

  // The wait holds no slot, so the other tasks run.
  await waitUntil(() => findSecondCall(run, 'Main') && findSecondCall(run, 'Typo'));
  expect(findSecondCall(run, 'Main').prompt).toMatch(/on pipeline \(\d+\) succeeded/);
  expect(findSecondCall(run, 'Typo').prompt).toContain('no pipeline, branch or tag no-such-branch');
  await waitUntil(() => readEvents(run, 'step_finished').some(({ outcome }) => outcome.job?.state === 'running'));
  expect((await run.getStatus()).tasks[0]).toMatchObject({
    state: 'waiting',
    reason: expect.stringContaining(pipeline.web_url),
  });

  const hook = { method: 'POST', headers: { 'x-gitlab-token': HOOK_SECRET } };
  await fetch(`http://127.0.0.1:${port}`, { ...hook, body: JSON.stringify(gitlab.createPipelineEvent(pipeline)) });
  await waitUntil(() => readEvents(run, 'job_woken').length > 0);
  expect(findSecondCall(run, 'Own')).toBeUndefined();
  pipeline.status = 'failed';
  await expectExit(cli);
  expect(findSecondCall(run, 'Own').prompt).toMatch(/on pipeline \(\d+\) failed[\s\S]*\n3 tests failed\n/);
  expect(listBranches()).toEqual([run.branch, 'main']);
});

test("no other ref's pipeline is mistaken for the requested one, a protected path is never pushed, and an abort cancels only our own", async () => {
  const waits = { Own: 'HEAD', Id: 0, Guarded: 'HEAD', Tag: 'v1', Copy: 'copy' };
  const { gitlab, run, listBranches, waitForJobBranch } = await createPipelineRun(waits, {
    protected: ['Guarded.draft'],
    parallel: 5,
  });
  gitlab.git('tag', '-am', 'Moved here a moment ago', 'v1', 'main');
  gitlab.git('branch', 'copy', 'main');
  gitlab.addPipeline({ ref: 'v1', sha: 'an-older-commit', status: 'success' });
  const otherPipeline = gitlab.addPipeline({ ref: 'main' });
  waits.Id = otherPipeline.id;
  await expectExit(run.start(['--detach'], { env: gitlab.env }));
  const ownPipeline = gitlab.addPipeline({ ref: await waitForJobBranch() });
  expect((await waitUntil(() => findSecondCall(run, 'Guarded'))).prompt).toContain(
    'protected paths, so nothing was pushed',
  );
  const listJobStatuses = () => readEvents(run, 'step_finished').flatMap(({ outcome }) => outcome.job ?? []);
  await waitUntil(() => {
    const { tasks } = run.readStatus();
    return tasks.slice(-2).every(({ reason }) => reason?.includes('No pipeline has started'));
  });
  const laterPipelines = [
    gitlab.addPipeline({ ref: 'v1', sha: gitlab.findHead('main') }),
    gitlab.addPipeline({
      ref: 'refs/merge-requests/7/head',
      sha: gitlab.findHead('copy'),
      source: 'merge_request_event',
    }),
  ];
  await waitUntil(() =>
    [otherPipeline, ...laterPipelines].every(({ id }) => listJobStatuses().some(({ ref }) => ref === `${id}`)),
  );
  await expectExit(run.runCommand('abort'));
  expect([ownPipeline.status, otherPipeline.status]).toEqual(['canceled', 'running']);
  expect(listBranches().filter((name) => name.includes('job'))).toEqual([]);
});
