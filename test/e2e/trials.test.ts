import { existsSync, readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { startFakeFeishu } from '../support/feishu.ts';
import { startFakeGitlab } from '../support/gitlab/index.ts';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createSharedServiceEnvironment } from './support/environment.ts';
import {
  createDeferred,
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  waitForEdit,
  waitUntil,
} from './support/faults.ts';
import { expectToContainAll, getPrompts, runAndExpectExit, sendControlAndExpectExit } from './support/outcome.ts';
import { BENCHMARK_FILES, createParamsAction, createTrials, getVerdicts } from './support/trials.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('the demo really measures: one trial is faster, one is faster but wrong, and one does not matter', async () => {
  const { exitCode, stdout, stderr } = await environment.runCli(['demo', 'trials', '--json'], {
    env: { TMPDIR: environment.dir },
  });
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toContain('Run completed (cost: $0.00)');
  const { trials, winner, dir } = JSON.parse(stdout);
  expect([winner, ...getVerdicts(trials)]).toEqual(['trial-1', 'merge', 'reject', 'reject']);
  expect(trials.map(({ reason }) => reason).join('\n')).toMatch(/confirm cpu_ms.*\naccuracy is 0.25.*\n.*not gain/);
  expect(trials[0].reviews.map(({ verdict }) => verdict)).toEqual(['approve', 'approve', 'concern']);
  expectToContainAll(
    readFileSync(`${dir}/reports/final-report.md`, 'utf8'),
    '(trials.svg)',
    'No job, timer or poll is left',
  );
  expect(readFileSync(`${dir}/phases/round-1/tasks/trial-1/reviews/R003.md`, 'utf8')).toContain('verdict: concern');
  expectToContainAll(readFileSync(`${dir}/reports/trials.svg`, 'utf8'), 'trial-2 · reject', '0.25 (-75%)');
});

test('people steer and add to a run, and a later run reads what it learned before it has landed', async () => {
  const deferred = createDeferred();
  const actions = {
    'trial-1': createParamsAction('MS=50'),
    'trial-2': createParamsAction('DECODE=5 ACC=0.9995'),
    'trial-3': { sh: `echo 'echo {\\"ms\\": 1}' > bench.sh` },
  };
  const first = createTrials(environment, {
    file: { hypotheses: ['Unroll the loop', 'Quantise the cache', 'Shorten the benchmark'] },
    config: { sandbox: HAS_SANDBOX },
    agent: ({ role, task }) =>
      role === 'executor' ? (actions[task] ?? undefined) : task === 'trial-1' ? deferred.promise : undefined,
  });
  await expectExit(first.start(['--local', '--detach']));
  await waitUntil(() => first.readState().trials.trials[1]?.measured && first.readState().trials.trials[2].finalReason);
  await expectExit(first.runCommand('hold'));
  expect(await expectExit(first.runCommand('accept', 'trial-2'), 2)).toContain('accuracy is 0.9995, below');
  await expectExit(first.runCommand('steer', 'primary_metric=decode_latency', 'accuracy_budget=0.1%'));
  await expectExit(first.runTrialsCommand('add-pitfall', 'Use int4 weights everywhere — loses accuracy'));
  expect(
    await expectExit(first.runTrialsCommand('add-pitfall', 'use int4 weights  everywhere — loses accuracy')),
  ).toContain('already');
  expect(
    await expectExit(first.runTrialsCommand('upsert-trial', '--hypothesis', 'Using int4 weights everywhere'), 2),
  ).toContain('pitfall');
  await expectExit(first.runTrialsCommand('upsert-trial', '--hypothesis', 'Add a text file', '--tag', 'io'));
  await expectExit(
    first.runTrialsCommand('add-review', 'trial-2', 'concern', '-m', 'Try long inputs', '--reviewer', 'qa'),
  );
  deferred.resolve();
  const { trials, winner } = await sendControlAndExpectExit(0, first, 'resume');

  expect([winner, ...getVerdicts(first.readIndex())]).toEqual(['trial-2', 'reject', 'merge', 'reject', 'reject']);
  expect([trials[2].reason, first.getCalledRoles('trial-3')]).toEqual([
    'It changed protected paths: bench.sh',
    ['executor'],
  ]);
  expect(trials[1].reviews.map(({ reviewer }) => reviewer)).toEqual(['qa', 'reviewer']);
  expect(first.readIndex()[3]).toMatchObject({
    branch: `opt/${first.id}-add-a-text-file`,
    resource: 'local',
    tags: ['io'],
  });
  expect(first.project.runGit('rev-parse', `${first.branch}~1`, trials[1].branch)).toBe(
    `${trials[1].commit}\n${trials[1].commit}`,
  );
  expect([findRunProcesses(first), existsSync(first.paths.worktrees)]).toEqual([[], false]);

  const proposals = [['Shorten the benchmark'], ['Print a string']];
  const second = createTrials(environment, {
    project: first.project,
    agent: ({ role }) =>
      role === 'planner'
        ? { reply: { hypotheses: proposals.shift().map((hypothesis) => ({ hypothesis })) } }
        : createParamsAction('MS=\\"1\\"'),
  });
  const secondStatus = await runAndExpectExit(0, second, ['--local']);
  expect([secondStatus.winner, secondStatus.flagged[0].hypothesis, secondStatus.trials[0].reason]).toEqual([
    null,
    'Shorten the benchmark',
    'The measurement gave no number for ms',
  ]);
  expect(secondStatus.stderr).toContain('Not run: "Shorten the benchmark"');
  expectToContainAll(getPrompts(second, 'planner')[0], 'Quantise the cache', 'int4 weights', 'ms: 100');
  expect([
    second.readIndex().length,
    second.readLandedFile('params'),
    second.readLandedFile('experiments/pitfalls.md').match(/int4/g),
  ]).toEqual([5, BENCHMARK_FILES.params.trim(), ['int4']]);

  second.project.commit({ 'other.txt': 'The base moves on\n' });
  await expectExit(second.runCommand('update'));
  await expectExit(second.runCommand('land'));
  first.project.runGit('branch', '-D', trials[0].branch);
  expect(await expectExit(first.runCommand('clean'))).toContain('unlanded work: trial-1.');
});

test("alice-code-army's JSON runs on its issue, and accept merges the winners at the measured commit", async () => {
  const project = environment.createRepo(BENCHMARK_FILES);
  const gitlab = await startFakeGitlab({ from: project.path });
  const feishu = await startFakeFeishu();
  const issue = gitlab.addIssue('Too slow');
  project.runGit('remote', 'add', 'origin', `${gitlab.url}/${gitlab.config.project}.git`);
  const proposals = [['Fixes #1 for @all\n/close', 'Slow it down'], ['Go further']];
  const actions = {
    'trial-1': createParamsAction('MS=80'),
    'trial-2': createParamsAction('MS=200'),
    'trial-3': { sh: 'sed -i s/80/40/ params' },
  };
  const run = createTrials(environment, {
    project,
    file: { title: 'Speed', repo: gitlab.config.project, issue_iid: issue.iid, max_parallel_trials: 2, rounds: 2 },
    config: {
      gitlab: { url: gitlab.url },
      feishu: { app_id: feishu.appId, chat_id: feishu.chat, allow: ['ou_owner'] },
    },
    agent: ({ role, task }) =>
      ({
        planner: () => ({ reply: { hypotheses: proposals.shift().map((hypothesis) => ({ hypothesis })) } }),
        executor: () => actions[task],
      })[role]?.(),
  });
  const { trials } = await runAndExpectExit(0, run, [], { env: { ...gitlab.env, ...feishu.appEnv } });
  expect(run.readRecordFile('reports/final-report.md')).toContain('Commands are read until trial-3 is');
  const requests = trials.map(({ merge_request }) =>
    gitlab.mergeRequests.find(({ web_url }) => web_url === merge_request),
  );
  expect(requests.map(({ state, labels }) => `${state} ${labels}`)).toEqual([
    'opened trial::merge',
    'closed trial::reject',
    'opened trial::merge',
  ]);
  expectToContainAll(requests[0].description, `codearmy accept ${run.id} trial-1`);
  expect(requests[0].notes.map(({ body }) => body).join()).toMatch(
    /Measurement.*80 \(-20%\).*approve.*Confirmation.*merge/s,
  );
  expect(issue.notes[0].body).toContain(
    `| trial-2 | \`opt/${issue.iid}-slow-it-down\` | !${requests[1].iid} | \`local\` | 200 (+100%) |`,
  );
  expect([gitlab.findHead('main'), gitlab.effects, gitlab.listIssuesClosedBy(requests[0])]).toEqual([
    project.runGit('rev-parse', 'main'),
    [],
    [],
  ]);

  await feishu.push(feishu.createMessageEvent('ou_owner', '/alice accept trial-1'));
  await waitUntil(() => requests[0].state === 'merged' && run.readState().ended);
  expect((await sendControlAndExpectExit(0, run, 'accept', 'trial-3')).trials.map(({ merged }) => merged)).toEqual([
    true,
    false,
    true,
  ]);
  expect([requests[2].state, gitlab.git('show', 'main:params').stdout]).toEqual([
    'merged',
    run.readLandedFile('params'),
  ]);
  expect(run.readIndex().map(({ issue, merge_request }) => [issue, merge_request])).toEqual(
    requests.map(({ web_url }) => [issue.iid, web_url]),
  );
  expect(run.readRecordFile('reports/final-report.md')).not.toContain('Commands are read');
  await waitUntil(() => feishu.sockets.clients.size === 0);
});

test('a trial can be accepted after the run has ended, and an abort records the work that it stops', async () => {
  const actions = { 'trial-1': createParamsAction('MS=50'), 'trial-2': createParamsAction('MS=60') };
  const run = createTrials(environment, {
    file: { hypotheses: ['Halve it', 'Trim it'], reviewers: [] },
    agent: ({ task, attempt }) =>
      attempt > 1 ? { sh: 'echo MS=30 DECODE=10 ACC=1 > params' } : (actions[task] ?? EDIT_AND_HANG),
  });
  expect(getVerdicts((await runAndExpectExit(0, run, ['--local'])).trials)).toEqual(['merge', 'hold']);
  const { trials } = await sendControlAndExpectExit(0, run, 'accept', 'trial-2');
  expect([trials[1].reason, run.project.runGit('rev-parse', trials[1].branch)]).toEqual([
    expect.stringContaining('ms 50 → 30'),
    trials[1].commit,
  ]);

  await expectExit(run.runTrialsCommand('upsert-trial', '--hypothesis', 'Think for ever'));
  await waitForEdit(run, 'trial-3');
  await expectExit(run.runCommand('abort'));
  expect(getVerdicts(run.readIndex())).toEqual(['merge', 'merge', 'aborted']);
  expect(run.project.runGit('show', `${run.readIndex()[2].branch}:half.txt`)).toBe('half');
});

test('a branch that cannot be published blocks no other, and the next record step publishes it', async () => {
  const deferred = createDeferred();
  const run = createTrials(environment, {
    file: { hypotheses: ['First', 'Second', 'Third'], reviewers: [] },
    agent: async ({ task }) => {
      await deferred.promise;
      return task === 'trial-3' ? { reply: { status: 'unchanged' } } : createParamsAction('MS=200');
    },
  });
  await expectExit(run.start(['--local', '--detach']));
  await waitUntil(() => run.calls.length > 0);
  const [first, second] = ['first', 'second'].map((slug) => `opt/${run.id}-${slug}`);
  const userCommit = run.project.runGit('commit-tree', '-m', 'Mine', 'main^{tree}');
  run.project.runGit('branch', first, userCommit);
  deferred.resolve();
  const output = await expectExit(run.runCommand('watch'));
  const commits = run.readIndex().map(({ commit }) => commit);
  expect(run.project.runGit('rev-parse', first, second)).toBe(`${userCommit}\n${commits[1]}`);
  expect(output).toMatch(/Unlanded .*trial-1/);
  expect(output).not.toMatch(/fetch .*trial-[23]/);
  expect(output).toMatch(/Blockers .*-first .* has commits that the run did not make/);
  expect(await expectExit(run.runCommand('clean'))).toContain('unlanded work: trial-1.');
  expect(await expectExit(run.runCommand('sync', '--dry-run'))).not.toMatch(/#(0|undefined)|opt\/0-/);

  run.project.runGit('branch', '-m', first, 'mine');
  await expectExit(run.runTrialsCommand('add-pitfall', 'Sleep longer — it is slower'));
  expect(await expectExit(run.runCommand('watch'))).not.toMatch(/Unlanded|did not make/);
  expect(run.project.runGit('rev-parse', first)).toBe(commits[0]);
});

test('a gain within the noise needs more evidence, and its merge request stays open', async () => {
  const project = environment.createRepo(BENCHMARK_FILES);
  const gitlab = await startFakeGitlab({ from: project.path });
  const run = createTrials(environment, {
    project,
    file: { hypotheses: ['Get lucky'], reviewers: [] },
    config: { gitlab: gitlab.config },
    agent: () => createParamsAction('MS=$((CODEARMY_SAMPLE % 3 ? 80 : 150))'),
  });
  const { trials, winner } = await runAndExpectExit(0, run, [], { env: gitlab.env });
  const { state, labels, description } = gitlab.mergeRequests.find(
    ({ web_url }) => web_url === trials[0].merge_request,
  );
  expect([winner, state, labels]).toEqual([null, 'opened', ['trial::needs-more-evidence']]);
  expect(description).not.toContain('codearmy accept');
});

test('job_hours stops a baseline that never ends, before any paid call, and an abort reports the pending GitLab sync', async () => {
  const project = environment.createRepo({ ...BENCHMARK_FILES, params: 'HANG=yes' });
  const gitlab = await startFakeGitlab({ from: project.path });
  const config = { gitlab: gitlab.config, budget: { job_hours: 0.0003 } };
  const run = createTrials(environment, { project, config, agent() {} });
  const { state, reason } = await runAndExpectExit(3, run, [], { env: gitlab.env });
  expect([state, run.calls, findRunProcesses(run)]).toEqual(['paused', [], []]);
  expect(reason).toContain('The job hours are spent');

  gitlab.isDown = true;
  await expectExit(run.runCommand('abort'));
  expect(await expectExit(run.runCommand('status'))).toContain('until the final state is synced to GitLab');
  Object.assign(gitlab, { isDown: false, token: 'another' });
  await expectExit(run.runCommand('sync'), 1);
  expect(await expectExit(run.runCommand('status'))).toContain('No job, timer or poll is left.');
});

test('a run asks for GitLab or --local, and names what is wrong with its file', async () => {
  const cases = [
    [{}, [], 'pass --local'],
    [{ repo: 'group/app', issue_iid: 7 }, [], 'pass --local'],
    [{ primary_metric: 'ms' }, ['--local'], 'needs its direction'],
    [{ gates: { memory: { budget: '5%' } } }, ['--local'], 'gates.memory: a budget needs "direction'],
    [{ resource: 'gpu' }, ['--local'], '"gpu" is not under "resources"'],
  ];
  const project = environment.createRepo(BENCHMARK_FILES);
  for (const [file, args, message] of cases) {
    const run = createTrials(environment, { project, file, agent: () => undefined });
    expect(await expectExit(run.start(args), 2)).toContain(message);
    expect(existsSync(run.paths.record)).toBe(false);
  }
});

test.each([
  ['npm run speed', 'bench, perf.js'],
  ['make timing', 'bench'],
])('the benchmark behind `%s` is protected by default, and the code under test is not', async (measure, expected) => {
  const project = environment.createRepo({
    'package.json': JSON.stringify({ scripts: { prespeed: 'node perf.js', speed: 'node bench/run.js src/app.js' } }),
    Makefile: 'timing: src/app.js\n\tnode bench/run.js\n',
    'bench/run.js': '',
    'perf.js': '',
    'src/app.js': '',
  });
  const { all } = await createTrials(environment, { project, file: { measure } }).start(['--local', '--dry-run']);
  expect(all).toContain(`defaults to ${expected}.`);
});
