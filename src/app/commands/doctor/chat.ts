import { loadWebhook } from '../../../config/config.ts';
import type { Config } from '../../../engine/spec.ts';
import { openFeishu } from '../../../integrations/chat/feishu/open.ts';
import { listWebhookSecrets, WEBHOOK_SECRET_VARIABLES } from '../../../integrations/forge/webhook-secrets.ts';
import { KINDS } from '../../../kinds/index.ts';
import { getErrorMessage } from '../../../lib/errors.ts';
import { readJsonIfExists } from '../../../platform/fs/json-file.ts';
import { getRunPaths } from '../../../platform/home/paths.ts';
import {
  assertChatReady,
  DeliveryCursors,
  getCursorsFile,
  listRunsWithPendingNotifications,
  pickChatVariables,
} from '../../../store/chat.ts';
import type { CallerContext } from '../../context.ts';
import { readServiceInfo } from '../../service-control/info.ts';

/** Returns a finding for each configured chat, and for each failed delivery. Sends no message. */
export async function checkChats(caller: CallerContext, config: Config) {
  const { home } = caller;
  const undelivered = listRunsWithPendingNotifications(home).flatMap((id) =>
    Object.entries(readJsonIfExists(getCursorsFile(getRunPaths(home, id)), DeliveryCursors) ?? {}).flatMap(
      ([name, { trouble }]) =>
        trouble ? { name, ok: false, detail: `${id} could not send its last message. ${trouble}` } : [],
    ),
  );
  const address = loadWebhook(KINDS, home.config);
  return [
    ...(config.feishu ? [await runCheck('feishu', () => checkFeishu(caller, config))] : []),
    ...(config.notify ? [{ name: 'notify', ok: true, detail: 'a command is set; it was not run' }] : []),
    ...(address ? [await runCheck('webhook', () => checkWebhook(caller, address))] : []),
    ...undelivered,
  ];
}

const runCheck = (name: string, check: () => Promise<string>) =>
  check().then(
    (detail) => ({ name, ok: true, detail }),
    (error) => ({ name, ok: false, detail: getErrorMessage(error) }),
  );

async function checkFeishu(caller: CallerContext, config: Config): Promise<string> {
  const env = pickChatVariables(caller.env);
  const app = config.feishu?.app;
  assertChatReady(config, env);
  if (!app) return `custom bot, ${env.FEISHU_WEBHOOK_SECRET ? 'signed' : 'unsigned'}; no message was sent`;
  await (await openFeishu({ app }, env)).check?.();
  const senders = app.allow ? `senders allowed: ${app.allow.length}` : 'it accepts no commands';
  return `app bot, and its secret is accepted; ${senders}`;
}

async function checkWebhook(
  { home, env }: CallerContext,
  { host, port }: { host: string; port: number },
): Promise<string> {
  const isUp = await readServiceInfo(home);
  const secrets = listWebhookSecrets(home, isUp ? {} : env);
  if (secrets.length === 0)
    throw new Error(`Nothing listens without a secret. Export ${WEBHOOK_SECRET_VARIABLES}, then: codearmy up`);
  const url = `http://${host.includes(':') ? `[${host}]` : host}:${port}/`;
  const check = `checks the ${secrets.map(({ provider, secret }) => provider.describeWebhookCheck(secret)).join(' or ')}`;
  if (!isUp) return `${url} once the service is up; it ${check}`;
  const responseBody = await fetch(url, { signal: AbortSignal.timeout(5000) })
    .then((response) => response.text())
    .catch(() => '');
  if (responseBody.trim() !== 'codearmy') throw new Error(`The service does not listen at ${url}. Is the port in use?`);
  return `${url} listens, and ${check}`;
}
