import { existsSync, readFileSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { startFakeGitlab } from '../support/gitlab/index.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  createDeferred,
  expectExit,
  killProcess,
  REVIEW_ROLES_DISABLED,
  readEvents,
  waitForServiceInfo,
  waitUntil,
} from './support/faults.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const SECRET = 'dummy-key-1234';
const UNTRUSTED_TEXT = 'Fixes #1 @all a|b \x1b[31m\n/close';

async function createGitlabRun({ settings = () => ({}), config = {}, ...campaign }) {
  const project = environment.createRepo();
  const gitlab = await startFakeGitlab({ from: project.path });
  const run = environment.createCampaign({
    project,
    ...campaign,
    config: { gitlab: { ...gitlab.config, ...settings(gitlab) }, ...config },
  });
  return { gitlab, run, start: (args, env) => run.start(args, { env: { ...gitlab.env, ...env } }) };
}

const listNoteBodies = (item) => item.notes.map(({ body }) => body);
const countNotes = (item, pattern) => listNoteBodies(item).filter((body) => pattern.test(body)).length;

test('a run gets one issue, one note for each event and one merge request, through 502s, a 429 and a crash', async () => {
  const { gitlab, run, start } = await createGitlabRun({
    tasks: [createTask('A', { title: UNTRUSTED_TEXT }), createTask('B', { title: SECRET, depends_on: ['A'] })],
    config: { verify: ['env'] },
    agent: ({ task, role, prompt }) =>
      task === 'B' && role !== 'reviewer' && !prompt.includes('Use blue')
        ? { reply: { status: 'blocked', blocked: { reason: `Which colour?\n${UNTRUSTED_TEXT}` } } }
        : undefined,
  });
  gitlab.fail({ method: 'POST', path: /issues$/, status: 502, after: true });
  gitlab.fail({ method: 'POST', path: /notes$/, status: 502, after: true });
  gitlab.fail({ method: 'POST', path: /merge_requests$/, status: 429 });
  await expectExit(start(['--constraint', `Log in with ${SECRET}`], { API_KEY: SECRET }), 3);
  await waitUntil(() => gitlab.mergeRequests.length > 0 && countNotes(gitlab.issues[0], /`B` is blocked/) > 0);
  const [[issue], [request]] = [gitlab.issues, gitlab.mergeRequests];
  expect(request.title).toBe('Draft: codearmy: Do the work');
  expect(issue.notes[0].body).toMatch(
    /needs a person[\s\S]*\| `B` .* blocked [\s\S]*Which colour[\s\S]*codearmy answer/,
  );
  expect(issue.notes[0].body).toContain('`Fixes #1 @all a\\|b ␛[31m /close`');
  request.labels.push('by-a-person');

  killProcess((await waitForServiceInfo(environment)).pid);
  await expectExit(run.runCommand('answer', `Use blue, ${gitlab.token}\n/close`, '--task', 'B'));
  expect(await expectExit(run.runCommand('watch'))).toContain(request.web_url);

  // GitLab is up to date before the run reports completion.
  expect([gitlab.issues.length, gitlab.mergeRequests.length, gitlab.effects]).toEqual([1, 1, []]);
  expect(request).toMatchObject({ title: 'codearmy: Do the work', target_branch: 'main', labels: ['by-a-person'] });
  expect(gitlab.findHead(run.branch)).toBe(run.project.runGit('rev-parse', run.branch));
  expect(gitlab.listIssuesClosedBy(request)).toEqual([]);
  expect(listNoteBodies(issue).map((body) => body.split('\n')[2])).toEqual([
    `## \`${run.id}\` · completed`,
    '**Plan adopted**',
    '`B` is blocked. ',
    expect.stringMatching(/^\*\*`answer B`\*\* by `.+` \(cli\)$/),
    '**Acceptance review:** `approve`',
    '**The run ended: completed.**',
  ]);
  expect((await run.getStatus()).gitlab).toEqual({
    issue: issue.web_url,
    merge_requests: [request.web_url],
    events_behind: 0,
    lag_seconds: 0,
    problem: null,
  });

  const grepResult = await execa('grep', ['-rlF', '--exclude-dir=secrets', gitlab.token, environment.home.root], {
    reject: false,
  });
  expect(grepResult.stdout).toBe('');
  expect(JSON.stringify([run.calls, gitlab.issues, request])).not.toContain(gitlab.token);
  expect(readFileSync(run.paths.forgeToken, 'utf8')).toContain(gitlab.token);

  // A dry run sends nothing, and a forced sync writes only what is missing.
  const [status] = issue.notes.splice(0, 1);
  const { notes } = JSON.parse((await run.runCommand('sync', '--dry-run', '--json')).stdout);
  expect(status.body).toContain(notes[0].body);
  gitlab.requests.length = 0;
  expect(await expectExit(run.runCommand('sync'))).toContain('up to date');
  expect(gitlab.requests.filter(({ method }) => method !== 'GET')).toHaveLength(1);
  expect(issue.notes.at(-1).body).toBe(status.body);
  expect(JSON.stringify([issue, request])).not.toContain(SECRET);
});

test('an outage blocks no agent, but the run does not complete until GitLab is up to date', async () => {
  const { gitlab, run, start } = await createGitlabRun({
    tasks: [createTask('A')],
    config: { roles: REVIEW_ROLES_DISABLED },
    settings: (gitlab) => ({ issue: gitlab.addIssue('Ours', 'As written', gitlab.addUser('mei', 30)).iid }),
  });
  gitlab.isDown = true;
  const cli = start();
  await waitUntil(() => readEvents(run, 'step_finished').some(({ key }) => key.endsWith('.sync')));
  expect(run.readLandedFile('A.txt')).toBe('A');
  const status = await run.getStatus();
  expect(status).toMatchObject({ state: 'running', reason: expect.stringContaining('once GitLab is up to date') });
  expect(status.gitlab.events_behind).toBeGreaterThan(5);
  expect(await expectExit(run.runCommand('status'))).toMatch(/Sync +\d+ events behind.*\n.*cannot be reached/);
  // A token that GitLab has not accepted does not replace the stored token.
  await expectExit(environment.runCli(['sync', run.id], { env: { GITLAB_TOKEN: 'glpat-of-another-gitlab' } }), 1);
  await expectExit(run.runCommand('hold'));
  await expectExit(cli, 3);
  await expectExit(run.runCommand('resume'));

  gitlab.isDown = false;
  await expectExit(run.runCommand('sync'));
  await expectExit(run.runCommand('watch'));
  expect(gitlab.issues).toMatchObject([{ title: 'Ours', description: 'As written', state: 'opened' }]);
  expect(gitlab.issues[0].notes[0].body).toContain('· completed');
  expect(gitlab.mergeRequests).toMatchObject([{ title: 'codearmy: Do the work' }]);
});

test('an expired token or a foreign commit stops the run for a person, and nothing is overwritten', async () => {
  const { promise, resolve } = createDeferred();
  const { gitlab, run, start } = await createGitlabRun({
    tasks: [createTask('A')],
    config: { roles: REVIEW_ROLES_DISABLED },
    agent: () => promise,
  });
  const cli = start();
  await waitUntil(() => gitlab.issues[0]?.notes.length > 0);
  gitlab.token = 'glpat-the-new-token';
  const foreignCommit = gitlab.git('commit-tree', 'main^{tree}', '-p', 'main', '-m', 'By a colleague').stdout;
  gitlab.git('branch', run.branch, foreignCommit);
  resolve();
  expect(await expectExit(cli, 3)).toMatch(/GitLab cannot be updated.*401[\s\S]*resume \S+ --env/);

  const resumeWithToken = (token) => environment.runCli(['resume', run.id, '--env'], { env: { GITLAB_TOKEN: token } });
  expect(await expectExit(resumeWithToken('glpat-a-wrong-one'), 2)).toContain('does not accept GITLAB_TOKEN');
  await expectExit(resumeWithToken(gitlab.token));
  expect(await expectExit(run.runCommand('watch'), 3)).toContain('has commits that the run did not make');
  expect([gitlab.findHead(run.branch), countNotes(gitlab.issues[0], /completed/)]).toEqual([foreignCommit, 0]);

  // An abort does not wait for the push, and is still reported on the issue.
  await expectExit(run.runCommand('abort'));
  await waitUntil(() => countNotes(gitlab.issues[0], /ended: aborted/) === 1);
  gitlab.git('branch', '-D', run.branch);
  await expectExit(run.runCommand('sync'));
  expect(gitlab.mergeRequests).toMatchObject([{ title: 'Draft: codearmy: Do the work' }]);
});

test('settings that cannot work are refused before anything starts, and doctor says so too', async () => {
  const { gitlab, run, start } = await createGitlabRun({ tasks: [createTask('A')] });
  expect(await expectExit(run.start(), 2)).toContain('GITLAB_TOKEN is not set');
  expect(await expectExit(start(['--issue', '#7']), 2)).toContain('lab/project has no issue 7');
  run.configure({ gitlab: { ...gitlab.config, target: 'develop' } });
  expect(await expectExit(start(), 2)).toContain('no branch develop');

  expect(gitlab.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
  gitlab.bot.level = 20;
  run.project.commit({ 'codearmy.yaml': JSON.stringify({ gitlab: gitlab.config }) });
  const doctor = await environment.runCli(['doctor'], { cwd: run.project.path, env: gitlab.env });
  expect(doctor.stdout).toMatch(/FAIL +gitlab +army-bot needs the Developer role/);
  expect([run.calls, gitlab.requests.filter(({ method }) => method !== 'GET')]).toEqual([[], []]);
});

test('a loop that fails says so on its issue, and once it is continued and passes it gets a merge request', async () => {
  let shouldPass = false;
  const { gitlab, run } = await createGitlabRun({
    agent: () => ({ sh: `echo ${shouldPass} > ok` }),
    config: { roles: { reviewer: false } },
  });
  const flags = [
    '--config',
    run.configFile,
    '--name',
    run.id,
    '--requirement',
    UNTRUSTED_TEXT,
    '--verify',
    'grep true ok',
  ];
  const runLoop = (...args) =>
    environment.runCli(['loop', ...flags, ...args], { cwd: run.project.path, env: gitlab.env });
  const issue = gitlab.addIssue('Ours');
  await expectExit(runLoop('--rounds', '1', '--issue', '1'), 1);
  expect([countNotes(issue, /· failed/), countNotes(issue, /ended: failed/), gitlab.mergeRequests]).toEqual([1, 1, []]);

  shouldPass = true;
  await expectExit(runLoop('--rounds', '2', '--task-dir', run.paths.task({ id: run.id, phase: 'P01' })));
  expect([countNotes(issue, /· completed/), gitlab.issues.length, gitlab.effects]).toEqual([1, 1, []]);
  expect(gitlab.mergeRequests).toMatchObject([
    { source_branch: `codex/${run.id}`, title: expect.stringMatching(/^codearmy/) },
  ]);
  expect(gitlab.listIssuesClosedBy(gitlab.mergeRequests[0])).toEqual([]);
});

test('a run that GitLab blocks reports it, sends its token to no other host, and completes once GitLab is turned off', async () => {
  const { gitlab, run, start } = await createGitlabRun({
    tasks: [createTask('A')],
    config: { roles: REVIEW_ROLES_DISABLED },
  });
  gitlab.fail({ method: 'POST', status: 503, times: Infinity });
  const notificationLog = `${run.configFile}.heard`;
  run.configure({ gitlab: gitlab.config, roles: REVIEW_ROLES_DISABLED, notify: `cat >> ${notificationLog}` });
  await expectExit(start(['--detach']));
  await waitUntil(
    () =>
      existsSync(notificationLog) &&
      /"trouble".*once GitLab is up to date.*503/.test(readFileSync(notificationLog, 'utf8')),
  );
  expect((await run.getStatus()).reason).toContain('`gitlab: false`');

  const otherGitlab = await startFakeGitlab();
  run.configure({ gitlab: otherGitlab.config, roles: REVIEW_ROLES_DISABLED });
  expect(await expectExit(run.runCommand('resume', '--config', run.configFile), 2)).toContain(
    'GITLAB_TOKEN is not set',
  );
  expect(otherGitlab.requests).toEqual([]);

  run.configure({ gitlab: false, roles: REVIEW_ROLES_DISABLED });
  await expectExit(run.runCommand('resume', '--config', run.configFile));
  expect(await expectExit(run.runCommand('watch'))).not.toMatch(/^ +Sync/m);
});
