import { describe, expect, test, vi } from 'vitest';
import { connectFeishu } from '../../../src/app/commands/connect-feishu.ts';
import { parseMessageEvent } from '../../../src/integrations/chat/feishu/message.ts';
import { openFeishu } from '../../../src/integrations/chat/feishu/open.ts';
import { sendOrReplace } from '../../../src/integrations/chat/send-or-replace.ts';
import { getHomePaths, getRunPaths } from '../../../src/platform/home/paths.ts';
import { assertChatReady, loadChatSecrets, saveChatSecrets } from '../../../src/store/chat.ts';
import { startFakeFeishu } from '../../support/feishu.ts';
import { createTempDirectory } from '../../support/files.ts';

test('an error code with HTTP 200 is a failure, and no error contains a secret', async () => {
  const feishu = await startFakeFeishu();
  const app = { id: feishu.appId, chat: feishu.chat, domain: 'feishu' };
  const captureSendError = async (config, env) =>
    (await openFeishu(config, env)).send('Hello', 'key').catch((error) => error);
  const errors = [
    await captureSendError({}, { ...feishu.hookEnv, FEISHU_WEBHOOK_SECRET: 'wrong-secret' }),
    await captureSendError({}, { FEISHU_WEBHOOK_URL: `${feishu.url}/wrong-secret` }),
    await captureSendError({ app }, { ...feishu.appEnv, FEISHU_APP_SECRET: 'wrong-secret' }),
    await captureSendError({ app }, { FEISHU_BASE_URL: `${feishu.url}/none`, FEISHU_APP_SECRET: 'wrong-secret' }),
  ];
  expect(errors.map(({ message }) => message)).toEqual(
    ['Check FEISHU_WEBHOOK_SECRET', 'HTTP 404', '10014', '404'].map((part) => expect.stringContaining(part)),
  );
  expect(errors.map(({ stack, cause }) => stack + cause).join()).not.toContain('wrong-secret');
  expect(feishu.messages).toEqual([]);
  await expect((await openFeishu({ app }, feishu.appEnv)).check()).resolves.toBeUndefined();
  await expect((await openFeishu({ app }, { ...feishu.appEnv, FEISHU_APP_SECRET: 'x' })).check()).rejects.toThrow(
    '10014',
  );
});

test('rejects an unencrypted URL, and replaces the stored URL only on request', async () => {
  const config = { feishu: {} };
  expect(() => assertChatReady(config, { FEISHU_WEBHOOK_URL: 'http://a.example/hook' })).toThrow('https://');

  const root = createTempDirectory();
  const paths = getRunPaths(getHomePaths(root), 'run');
  const saveAndReload = async (url, proxy, ...options) => {
    await saveChatSecrets(paths, config, { FEISHU_WEBHOOK_URL: url, HTTPS_PROXY: proxy }, ...options);
    const { env } = loadChatSecrets(paths);
    return [env.FEISHU_WEBHOOK_URL, env.HTTPS_PROXY];
  };
  await saveAndReload('https://a.example', 'proxy.example', 0);
  expect(await saveAndReload('https://b.example', '', 5, false)).toEqual(['https://a.example', 'proxy.example']);
  expect(await saveAndReload('https://b.example', '', 5, true)).toEqual(['https://b.example', undefined]);
});

describe('a refused message', () => {
  async function sendEmailAddress(overrides = {}) {
    const feishu = await startFakeFeishu();
    feishu.fault = overrides.fault;
    feishu.refusal = overrides.refusal ?? feishu.refusal;
    const chat = await openFeishu({ app: { id: feishu.appId, chat: feishu.chat, domain: 'feishu' } }, feishu.appEnv);
    const listNotices = (code) => [`Run 13800000000: ${code}`, `Refused: ${code}`];
    const error = await sendOrReplace(chat, { text: 'Ask a@b.example', key: 'key', listNotices }).catch(String);
    return { error, texts: feishu.findTexts(''), errorCodes: feishu.errorCodes };
  }

  test('is replaced by the first notice that is accepted', async () => {
    expect(await sendEmailAddress()).toMatchObject({ error: undefined, texts: ['Refused: 230028'] });
  });

  test('is replaced for an unknown error code too', async () => {
    const { texts } = await sendEmailAddress({ refusal: { pattern: /Ask/, code: 230999 } });
    expect(texts).toEqual(['Run 13800000000: 230999']);
  });

  test('is dropped if the content of every notice is refused too', async () => {
    const refusal = { pattern: /./, code: 230022 };
    expect(await sendEmailAddress({ refusal })).toMatchObject({ error: undefined, texts: [] });
  });

  test('stays pending while the bot may not post', async () => {
    expect((await sendEmailAddress({ refusal: { pattern: /./, code: 230035 } })).error).toContain('230035');
  });

  test('is not replaced after a rate limit', async () => {
    expect(await sendEmailAddress({ fault: 'throttle' })).toMatchObject({
      error: expect.stringContaining('230020'),
      errorCodes: [230020],
    });
  });
});

test("connectFeishu holds the connection that a new app's setup needs, and returns its settings", async () => {
  const feishu = await startFakeFeishu();
  feishu.appState = 'new';
  const onProgress = vi.fn();
  const settings = connectFeishu({ env: feishu.appEnv, onProgress }, { appId: feishu.appId });
  await vi.waitFor(() => expect(onProgress).toHaveBeenCalled(), { timeout: 30_000 });
  feishu.saveLongConnectionMode();
  feishu.publishApp();
  expect(await feishu.push(feishu.createMessageEvent('ou_owner', 'Hello'))).toBe(200);
  expect(await settings).toEqual({ app_id: feishu.appId, chat_id: feishu.chat, allow: ['ou_owner'] });
});

const botMention = { tag: 'at', user_id: '@_user_1' };
const createTextElement = (content: string) => ({ tag: 'text', text: content });

test.for([
  [{ text: '@_user_1 /alice steer ask @_user_2' }, '/alice steer ask @Owner'],
  [{ text: '/alice cancel T1 @_user_1 ' }, '/alice cancel T1'],
  [
    { content: [[botMention, createTextElement(' /alice steer')], [createTextElement('- this')]] },
    '/alice steer\n- this',
  ],
  [{ content: [[botMention], [{ tag: 'code_block', text: '/alice abort' }]] }, '```\n/alice abort\n```'],
  [{ content: [[{ tag: 'a', text: 'the spec', href: 'https://a.example/x' }]] }, '[the spec](https://a.example/x)'],
  [{ content: [[{ tag: 'a', text: 'https://a.example', href: 'https://a.example' }]] }, 'https://a.example'],
  [{ content: [[{ tag: 'a', text: 'README.md', href: 'http://README.md' }]] }, 'README.md'],
  [{ image_key: 'img_1' }, undefined],
])('the content %j is parsed as %j', ([content, expected]) => {
  const message = {
    message_id: 'om_1',
    create_time: '1',
    chat_id: 'oc_1',
    chat_type: 'group',
    content: JSON.stringify(content),
    mentions: ['Bot', 'Owner'].map((name, i) => ({ key: `@_user_${i + 1}`, name })),
  };
  expect(parseMessageEvent({ sender: { sender_type: 'user', sender_id: { open_id: 'ou_1' } }, message })?.text).toBe(
    expected,
  );
});
