import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { getServiceFiles } from '../../src/platform/home/service-files.ts';
import { getCursorsFile } from '../../src/store/chat.ts';
import { startFakeFeishu } from '../support/feishu.ts';
import { startFakeGitlab } from '../support/gitlab/index.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  expectExit,
  killProcess,
  REVIEW_ROLES_DISABLED,
  readControls,
  runWorkflowCommand,
  waitForServiceInfo,
  waitUntil,
} from './support/faults.ts';
import {
  APPROVE,
  createReworkAction,
  expectToContainAll,
  getPrompts,
  runAndExpectExit,
  sendControlAndExpectExit,
} from './support/outcome.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const UNTRUSTED_TEXT = '<at user_id="all">all</at> $(touch ran) | \u001b[31m';
const BLOCKED_ACTION = {
  reply: { status: 'blocked', blocked: { reason: `Which port? ${UNTRUSTED_TEXT}`, needs: 'A port' } },
};
const blockUntilAnswered = ({ role, prompt }) =>
  role === 'reviewer' || prompt.includes('port 80') ? undefined : BLOCKED_ACTION;

async function expectNoSecrets(run, secrets: string[]) {
  const paths = [run.paths.record, run.paths.runtime, getServiceFiles(environment.home).log];
  const found = execaSync('grep', ['-rlF', ...secrets.flatMap((item) => ['-e', item]), ...paths], { reject: false });
  expect([found.exitCode, found.stdout]).toEqual([1, '']);
  const visibleText = JSON.stringify(run.calls) + (await runWorkflowCommand(environment, run, 'show'));
  for (const secret of secrets) expect(visibleText).not.toContain(secret);
}

test('a custom bot and a notify command get each notification once, in the run language, through an outage and a restart', async () => {
  const feishu = await startFakeFeishu();
  const notificationLog = join(environment.dir, 'heard.jsonl');
  const env = { ...feishu.hookEnv, CODEARMY_NOTIFY_FILE: notificationLog, API_KEY: 'dummy-key-1234' };
  const run = environment.createCampaign({
    plan: { phases: [{ title: `Use ${env.API_KEY}`, tasks: [createTask('A'), createTask('B')] }] },
    config: {
      language: 'zh',
      feishu: true,
      notify: 'cat >> "$CODEARMY_NOTIFY_FILE" # inline-secret',
      roles: { acceptor: false, architect: false },
    },
    agent(call) {
      if (call.task === 'B') return blockUntilAnswered(call);
      if (call.role === 'reviewer') return call.attempt === 1 ? createReworkAction('Too slow') : APPROVE;
      return { sh: `echo ${call.attempt} > A.txt`, reply: { status: 'done', cost_usd: 0.25 } };
    },
  });
  expect(await expectExit(run.start(), 2)).toContain('FEISHU_WEBHOOK_URL is not set');

  // The service is started from a shell that has none of the secrets.
  await environment.runCli(['up']);
  feishu.fault = 'throttle';
  await runAndExpectExit(3, run, ['--title', `Log in with ${env.API_KEY}`], { env });
  await waitUntil(() => readFileSync(getCursorsFile(run.paths), 'utf8').includes('11232'));
  expect((await environment.runCli(['doctor'])).stdout).toMatch(/FAIL {2}feishu .* could not send .*11232/);
  await environment.runCli(['down']);
  feishu.fault = undefined;
  await environment.runCli(['up']);
  expectToContainAll(
    await feishu.waitForText('需要你处理'),
    'A 需要返工',
    'Too slow',
    'B 已阻塞',
    '需要: A port',
    '＜at user_id="all">all',
    '␛[31m',
  );

  await sendControlAndExpectExit(0, run, 'answer', 'port 80');
  expectToContainAll(
    await feishu.waitForText('已完成 · '),
    'Log in with ********',
    '阶段 P01 已完成：Use ********',
    '2/2',
    '$0.50',
    run.branch,
  );
  await waitUntil(() => !existsSync(getCursorsFile(run.paths)));
  expect(feishu.messages.length).toBeLessThanOrEqual(4);
  for (const text of ['已开始', 'Too slow', 'Which port?']) expect(feishu.findTexts(text)).toHaveLength(1);
  expect(feishu.mentions).toEqual([]);

  const notifications = readFileSync(notificationLog, 'utf8').trim().split('\n').map(JSON.parse);
  expect(
    notifications
      .map(({ event }) => event)
      .sort()
      .join(' '),
  ).toBe('control finished phase plan question rework started stopped');
  expect(notifications.at(-1)).toMatchObject({ run: run.id, kind: 'campaign', state: 'completed', cost_usd: 0.5 });
  expect(JSON.stringify([notifications, feishu.messages])).not.toContain(env.API_KEY);
  expect(notifications.find(({ event }) => event === 'question').text).toContain('$(touch ran)');
  expect(run.project.runGit('status', '--short')).toBe('');
  await expectNoSecrets(run, [feishu.hookPath, feishu.hookSecret, 'inline-secret', 'CODEARMY_NOTIFY_FILE']);
});

test("an app bot takes each command once, from listed senders only, over the SDK's own connection", async () => {
  const feishu = await startFakeFeishu();
  const project = environment.createRepo();
  const gitlab = await startFakeGitlab({ from: project.path });
  const config = {
    gitlab: gitlab.config,
    feishu: { app_id: feishu.appId, chat_id: feishu.chat, allow: ['ou_owner'] },
    roles: REVIEW_ROLES_DISABLED,
  };
  const run = environment.createCampaign({ project, tasks: [createTask('A')], config, agent: blockUntilAnswered });
  const sendMessage = (text, fields?) => feishu.push(feishu.createMessageEvent('ou_owner', text, fields));
  feishu.fault = 'drop';
  await runAndExpectExit(3, run, [], { env: { ...feishu.appEnv, ...gitlab.env } });
  expect(await feishu.waitForText('Needs you')).toContain(`/codearmy answer --run ${run.id} "…" --task A`);
  expect(feishu.findTexts('Started')).toHaveLength(1);

  await feishu.push(feishu.createMessageEvent('ou_stranger', '/alice abort'));
  await feishu.push(feishu.createMessageEvent('ou_owner', '/alice abort', {}, 'app'));
  await sendMessage('/alice abort', { chat_id: 'oc_elsewhere' });
  await sendMessage('/alice abort', { create_time: `${Date.now() - 3_600_000}` });
  await sendMessage('/alice abort a');
  await sendMessage('/alice abort --run another');
  await sendMessage('/alice puase');
  await sendMessage('/alice status', { chat_id: 'oc_direct', chat_type: 'p2p' });
  for (const answer of ['ou_stranger is not in', 'took 60 minutes', 'cancel A', 'Say which run', 'Did you mean pause?'])
    await feishu.waitForText(answer);
  await feishu.waitForText(`${run.id}: Needs you`);
  expect(feishu.messages.find(({ room }) => room === 'oc_direct').text).toContain('Which port?');

  const hold = feishu.createMessageEvent('ou_owner', '/alice hold');
  expect(await Promise.all([feishu.push(hold), feishu.push(hold)])).toEqual([200, 200]);
  await feishu.waitForText('Paused. Running');
  killProcess((await waitForServiceInfo(environment)).pid);
  await expectExit(run.runCommand('resume'));
  await feishu.push(hold);
  feishu.dropConnections();
  await sendMessage(`/codearmy answer --task a port 80, ${feishu.appSecret}`);
  await feishu.waitForText('Completed · 1/1 done');

  expect(readControls(run).map(({ command, by, via }) => [command, via, via === 'feishu' && by])).toEqual([
    ['pause', 'feishu', 'ou_owner'],
    ['resume', 'cli', false],
    ['answer', 'feishu', 'ou_owner'],
  ]);
  expect(getPrompts(run, 'executor').at(-1)).toContain('port 80');
  expect(feishu.findTexts('Paused. Running')).toHaveLength(1);
  const mirrored = gitlab.issues[0].notes.map(({ body }) => body).filter((body) => /ou_owner.*feishu/i.test(body));
  expect(mirrored.join()).toContain('port 80, ********');
  expect([feishu.errorCodes, feishu.mentions]).toEqual([[], []]);
  await expectNoSecrets(run, [feishu.appSecret, feishu.token]);
});
