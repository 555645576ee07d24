import { createHmac, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { getServiceFiles } from '../../src/platform/home/service-files.ts';
import { writeFiles } from '../support/files.ts';
import { startFakeGitlab } from '../support/gitlab/index.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  expectExit,
  killProcess,
  listLandedTasks,
  REVIEW_ROLES_DISABLED,
  readControls,
  readEvents,
  runWorkflowCommand,
  waitForServiceInfo,
  waitUntil,
} from './support/faults.ts';
import { getPrompts, runAndExpectExit } from './support/outcome.ts';

const environment = await createTestEnvironment({ CODEARMY_COMMENT_POLL_MS: '1' });
afterAll(environment.close);

const BLOCKED_ACTION = {
  reply: { status: 'blocked', blocked: { reason: 'Which port, @all?\n/close', needs: 'A port' } },
};

/** A run that has landed one task, and waits for an answer about the other. */
async function startBlockedRun(environment) {
  const project = environment.createRepo();
  const gitlab = await startFakeGitlab({ from: project.path });
  const issue = gitlab.addIssue('The work');
  const developer = gitlab.addUser('developer', 30, { inherited: true });
  gitlab.addComment(issue, developer, '/alice abort this was for an earlier run');
  const run = environment.createCampaign({
    project,
    tasks: [createTask('A'), createTask('B', { depends_on: ['A'] })],
    config: { gitlab: { ...gitlab.config, issue: issue.iid }, roles: REVIEW_ROLES_DISABLED },
    agent: (call) => (call.task === 'A' || call.prompt.includes('port 80') ? undefined : BLOCKED_ACTION),
  });
  await runAndExpectExit(3, run, [], { env: gitlab.env });
  const listReplies = (note) =>
    gitlab.findIssuable(note).notes.filter(({ body }) => body.includes(`reply-${note.id} `));
  const waitForReply = (note) => waitUntil(() => listReplies(note)[0]?.body);
  const listCommands = () => readControls(run).map(({ command, by, via }) => `${command} ${by} ${via}`);
  return { gitlab, issue, developer, run, listReplies, waitForReply, listCommands };
}

test('polling takes each command once, from developers only, and adds nothing to the history', async () => {
  const { gitlab, issue, developer, run, listReplies, waitForReply, listCommands } = await startBlockedRun(environment);
  const postComment = (text, options?) => gitlab.addComment(issue, developer, text, options);

  expect(await waitForReply(postComment('/alice status'))).toContain('Needs you · 1/2 done');
  const listHistoryWork = async () =>
    (await runWorkflowCommand(environment, run, 'show')).match(/ACTIVITY_TASK_SCHEDULED|TIMER_STARTED|SIGNALED/g);
  const before = await listHistoryWork();
  expect(before).toContain('ACTIVITY_TASK_SCHEDULED');

  const ignored = [
    gitlab.addComment(issue, gitlab.addUser('stranger', 0), '/alice abort'),
    gitlab.addComment(issue, gitlab.bot, '/alice abort'),
    gitlab.editComment(gitlab.addComment(issue, gitlab.addUser('outsider', 0), 'Hello'), '/alice abort'),
    postComment('> /alice abort'),
    postComment('```\n/alice abort\n```'),
    postComment('/alice abort', { system: true }),
  ];
  const reporterComment = gitlab.addComment(issue, gitlab.addUser('reporter', 20), '/alice abort');
  const changed = [
    gitlab.editComment(postComment('Hello'), '/alice abort'),
    gitlab.addReaction(postComment('/alice abort')),
  ];
  const internal = postComment('/alice steer for our eyes only', { internal: true });
  const [unknown, unsupported] = [postComment('/codearmy @all'), postComment('/alice accept B')];
  expect(await waitForReply(reporterComment)).toContain('Developer');
  for (const note of changed)
    expect(await waitForReply(note)).toMatch(/Nothing was done.*reaction.*Send it as a new one/);
  expect(await waitForReply(internal)).toContain('ordinary comment');
  expect(listReplies(internal)[0].internal).toBe(true);
  expect(await waitForReply(unknown)).toContain('is not a command');
  expect(await waitForReply(unsupported)).toContain('A campaign run has no `accept`');
  expect(ignored.flatMap(listReplies)).toEqual([]);
  expect(await listHistoryWork()).toEqual(before);

  // The answer is posted, but its request fails, and the service is killed before the retry.
  gitlab.fail({ method: 'POST', path: /notes$/, status: 502, after: true, times: 2 });
  const hold = postComment('/alice hold');
  expect(await waitForReply(hold)).toContain('Paused');
  killProcess((await waitForServiceInfo(environment)).pid);
  // The token now belongs to a human account, so its comments are accepted.
  gitlab.bot.isPerson = true;
  const offlineComments = [
    postComment('/alice answer --task B port 80'),
    gitlab.addComment(issue, gitlab.bot, '/alice resume'),
  ];
  await environment.runCli(['up']);
  await waitForReply(offlineComments[1]);
  await expectExit(run.runCommand('watch'));

  expect(listCommands()).toEqual(['pause developer gitlab', 'answer developer gitlab', 'resume army-bot gitlab']);
  expect([hold, ...offlineComments].map((note) => listReplies(note).length)).toEqual([1, 1, 1]);
  expect(getPrompts(run, 'executor', 'B').at(-1)).toContain('port 80');
  const late = postComment('/alice pause');
  expect(await waitForReply(gitlab.addComment(gitlab.mergeRequests[0], developer, '/alice status'))).toContain(
    'Completed',
  );
  expect(await waitForReply(late)).toContain('The run has completed');
  expect(await waitForReply(postComment('/codearmy followup Log the port'))).toContain('followup-1');
  await expectExit(run.runCommand('watch'));
  expect(listLandedTasks(run)).toEqual(['A', 'B', 'followup-1']);
  // The only @all mention is the developer's. Neither the bot's reply nor the agent's question adds one.
  expect(gitlab.effects.filter((effect) => !['@developer', '@reporter', '@army-bot'].includes(effect))).toEqual([
    '@all',
  ]);
});

test('the listener needs a secret, checks each delivery, and triggers an immediate poll', async () => {
  const environment = await createTestEnvironment({ CODEARMY_COMMENT_POLL_MS: '3600000' });
  onTestFinished(environment.close);
  const { gitlab, issue, developer, listReplies, waitForReply, listCommands } = await startBlockedRun(environment);
  const port = await getPort();
  const postWebhook = (body, headers) =>
    fetch(`http://127.0.0.1:${port}/`, { method: 'POST', body, headers }).then(
      ({ status }) => status,
      () => 'closed',
    );
  const waitForStatus = (status, ...request) => waitUntil(async () => (await postWebhook(...request)) === status);
  const runDoctor = async () => (await environment.runCli(['doctor'])).stdout;
  writeFiles(environment.home.root, { 'config.yaml': `webhook: { port: ${port} }` });
  await waitUntil(() => readFileSync(getServiceFiles(environment.home).log, 'utf8').includes('nothing listens'));
  expect(await postWebhook('{}', { 'x-gitlab-token': '' })).toBe('closed');
  expect(await runDoctor()).toMatch(/FAIL {2}webhook .*GITLAB_WEBHOOK_SECRET/);

  const token = { 'x-gitlab-token': 'shared-secret' };
  await environment.runCli(['up'], { env: { GITLAB_WEBHOOK_SECRET: 'shared-secret' } });
  await waitForStatus(200, 'not JSON', token);
  const hold = gitlab.addComment(issue, developer, '/alice hold');
  const payload = JSON.stringify(gitlab.createNoteEvent(hold));
  expect([await postWebhook(payload), await postWebhook(payload, { 'x-gitlab-token': 'shared' })]).toEqual([401, 401]);
  expect((await fetch(`http://127.0.0.1:${port}/`)).headers.get('connection')).toBe('close');
  expect([413, 'closed']).toContain(await postWebhook(payload + ' '.repeat(4_000_000), token));
  expect(await runDoctor()).toMatch(/ok +webhook .*listens/);
  expect(listCommands()).toEqual([]);
  // The comment on GitLab is authoritative, not its copy in the payload.
  const deliveries = [payload.replace('hold', 'abort'), payload, payload].map((item) => postWebhook(item, token));
  expect(await Promise.all(deliveries)).toEqual([200, 200, 200]);
  await waitForReply(hold);

  const key = randomBytes(32);
  const secret = `whsec_${key.toString('base64')}`;
  const createSignedHeaders = (body, ageSeconds = 0) => {
    const time = `${Math.floor(Date.now() / 1000) - ageSeconds}`;
    const signature = createHmac('sha256', key).update(`id.${time}.${body}`).digest('base64');
    return { 'webhook-id': 'id', 'webhook-timestamp': time, 'webhook-signature': `v1,other v1,${signature}` };
  };
  await environment.runCli(['up'], { env: { GITLAB_WEBHOOK_SECRET: secret } });
  await waitForStatus(200, '{}', createSignedHeaders('{}'));
  const steer = gitlab.addComment(await waitUntil(() => gitlab.mergeRequests[0]), developer, '/alice steer 短一些');
  const body = JSON.stringify(gitlab.createNoteEvent(steer));
  const refused = [{ 'x-gitlab-token': secret }, createSignedHeaders(body, 600), createSignedHeaders(`${body} `)];
  expect(await Promise.all(refused.map((headers) => postWebhook(body, headers)))).toEqual([401, 401, 401]);
  expect(await postWebhook(body, createSignedHeaders(body))).toBe(200);
  await waitForReply(steer);
  expect(listCommands()).toEqual(['pause developer gitlab', 'steer developer gitlab']);
  expect(listReplies(hold)).toHaveLength(1);
});

test('ended trials take accept from a comment by someone who may merge, with no webhook, and then poll no more', async () => {
  const project = environment.createRepo({ size: '100\n', 'bench.sh': 'echo "{\\"size\\": $(cat size)}"' });
  const gitlab = await startFakeGitlab({ from: project.path });
  const run = environment.createCampaign({
    project,
    config: { gitlab: gitlab.config },
    agent({ role }) {
      if (role === 'planner') return { reply: { hypotheses: [{ title: 'Halve it', hypothesis: 'Half is enough' }] } };
      return role === 'executor' ? { sh: 'echo 50 > size' } : undefined;
    },
  });
  const file = join(environment.dir, 'trials.yaml');
  const goal = { objective: 'Shrink it', primary_metric: { name: 'size', direction: 'lower' } };
  writeFileSync(file, JSON.stringify({ ...goal, repo: project.path, measure: 'sh bench.sh', verify: ['true'] }));
  const [developer, maintainer] = [gitlab.addUser('developer', 30), gitlab.addUser('maintainer', 40)];
  gitlab.protectBranch('main');
  gitlab.bot.level = 40;
  const args = ['trials', file, '--id', run.id, '--config', run.configFile];
  const output = await expectExit(environment.runCli(args, { env: gitlab.env }));
  expect(output).toContain('Commands are read until trial-1 is accepted');

  const [request] = gitlab.mergeRequests;
  expect(request.state).toBe('opened');
  function acceptTrial(user) {
    gitlab.addComment(request, user, '/alice accept trial-1');
    return waitUntil(() => request.notes.find(({ body }) => body.includes(`@${user.username}`))?.body);
  }
  expect(await acceptTrial(developer)).toMatch(/Nothing was done.*merge into main/);
  expect([request.state, readControls(run)]).toEqual(['opened', []]);

  // This comment is posted just before the final poll, whose first request fails.
  const isFinalPoll = () => gitlab.issues[0].notes[0].body.includes('no longer polls');
  let lastComment: { id: number } | undefined;
  gitlab.afterRequest = () => {
    if (lastComment || !isFinalPoll()) return;
    lastComment = gitlab.addComment(gitlab.issues[0], developer, '/alice status');
    gitlab.fail({ method: 'GET', path: /issues\/\d+\/notes$/, status: 502 });
  };
  expect(await acceptTrial(maintainer)).toContain('trial-1');
  await waitUntil(() => readEvents(run, 'ended').length === 2);
  expect([request.state, gitlab.git('show', 'main:size').stdout]).toEqual(['merged', '50']);
  expect(gitlab.issues[0].notes.filter(({ body }) => body.includes(`reply-${lastComment.id} `))).toHaveLength(1);
  expect(await expectExit(run.runCommand('status'))).toContain('No job, timer or poll is left.');
  // The service of this test polls every second, whatever it polls.
  const requestCount = gitlab.requests.length;
  await sleep(2500);
  expect(gitlab.requests.slice(requestCount)).toEqual([]);
});
