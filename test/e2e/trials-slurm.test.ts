import { expect, onTestFinished, test } from 'vitest';
import { startFakeGitlab } from '../support/gitlab/index.ts';
import { startCluster } from '../support/slurm.ts';
import { createTestEnvironment } from './support/environment.ts';
import { expectExit, findRunProcesses, killProcess, waitForServiceInfo, waitUntil } from './support/faults.ts';
import { BENCHMARK_FILES, createParamsAction, createTrials, getVerdicts } from './support/trials.ts';

test('trials run on Slurm and GitLab, through a killed worker and a comment that cancels one', async () => {
  const cluster = await startCluster();
  onTestFinished(cluster.close);
  const environment = await createTestEnvironment({ ...cluster.env, CODEARMY_COMMENT_POLL_MS: '200' });
  onTestFinished(environment.close);
  environment.env.PATH += `:${cluster.bin}`;
  const project = environment.createRepo(BENCHMARK_FILES);
  const gitlab = await startFakeGitlab({ from: project.path });
  const actions = { 'trial-1': createParamsAction('MS=70'), 'trial-2': createParamsAction('HANG=yes') };
  const run = createTrials(environment, {
    project,
    file: { resource: 'gpu', auto_merge: true, hypotheses: ['Fuse the kernels', 'Wait for ever'] },
    config: { gitlab: gitlab.config, resources: { gpu: { ...cluster.direct, capacity: 2 } } },
    agent: ({ role, task }) => (role === 'executor' ? actions[task] : undefined),
  });
  await expectExit(run.start(['--detach', '--issue', `${gitlab.addIssue('Too slow').iid}`], { env: gitlab.env }));
  const findHungJob = () => Object.values(run.readState().jobs ?? {}).find(({ task }) => task === 'trial-2')?.status;
  await waitUntil(() => findHungJob()?.state === 'running' && gitlab.mergeRequests.length === 2);
  const { ref } = findHungJob();
  const [fused, waiting] = ['fuse-the-kernels', 'wait-for-ever'].map((slug) =>
    gitlab.mergeRequests.find(({ source_branch }) => source_branch === `opt/${gitlab.issues[0].iid}-${slug}`),
  );

  const developer = gitlab.addUser('developer', 30);
  const statusComment = gitlab.addComment(gitlab.issues[0], developer, '/alice status');
  const answer = await waitUntil(() =>
    gitlab.issues[0].notes.find(({ body }) => body.includes(`reply-${statusComment.id} `)),
  );
  expect(answer.body).toMatch(/Issue: .*Active: .*trial-2 \(being measured\).*Winner: none.*Blockers: none.*Next/s);

  killProcess((await waitForServiceInfo(environment)).pid);
  gitlab.addComment(waiting, developer, '/alice cancel trial-2');
  expect(cluster.listQueue('%i', 'running')).toContain(ref);
  await expectExit(environment.runCli(['up']));
  expect(await expectExit(run.runCommand('watch'))).toContain('No job, timer or poll is left.');

  const index = run.readIndex();
  expect(getVerdicts(index)).toEqual(['merge', 'aborted']);
  expect(index[0]).toMatchObject({
    resource: 'gpu',
    result: { node: 'n1', runs: 5, metrics: { ms: 70 }, baseline: { ms: 100 } },
  });
  expect([waiting.state, waiting.labels, fused.state]).toEqual(['closed', ['trial::aborted'], 'merged']);
  expect(gitlab.git('rev-list', 'main').stdout).toContain(index[0].commit);
  // The baseline, two trials and one confirmation. Nothing was submitted or paid for twice.
  expect([cluster.countSubmissions(), run.getCalledRoles().toSorted()]).toEqual([
    4,
    ['executor', 'executor', 'reviewer'],
  ]);
  expect([cluster.listQueue('%i', 'pending,running'), findRunProcesses(run), gitlab.issues.length]).toEqual([
    [],
    [],
    1,
  ]);
});
