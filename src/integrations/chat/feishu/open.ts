import type { FeishuConfig } from '../../../engine/chat.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import type { Chat } from '../chat.ts';

const HOSTS = { feishu: 'https://open.feishu.cn', lark: 'https://open.larksuite.com' };

/** Only the user's environment can name another host: a repository's file must not choose where a secret goes. */
export async function openFeishu({ app }: FeishuConfig, env: Env): Promise<Chat> {
  // Both modules import libraries that are slow to load.
  if (!app) {
    const { createCustomBot } = await import('./custom-bot.ts');
    return createCustomBot(env.FEISHU_WEBHOOK_URL ?? '', env.FEISHU_WEBHOOK_SECRET, env);
  }
  const { createAppBot } = await import('./app-bot.ts');
  const domain = env.FEISHU_BASE_URL?.replace(/\/+$/, '') ?? HOSTS[app.domain];
  return createAppBot({ appId: app.id, appSecret: env.FEISHU_APP_SECRET ?? '', domain }, app.chat);
}
