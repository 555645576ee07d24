import { existsSync } from 'node:fs';
import { COMMAND_MESSAGES } from '../../engine/commands/messages.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { formatIsoTime, toSingleLine, truncateText } from '../../lib/text.ts';
import { formatNotificationDigest, type Notification } from '../../runtime/reports/notifications.ts';
import { type DeliveryCursors, loadChatSecrets } from '../../store/chat.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets, MASK, maskText } from '../../store/secrets.ts';
import { openFeishu } from './feishu/open.ts';
import { runNotifyCommand } from './notify.ts';
import type { Destination } from './outbox.ts';
import { formatRefusalNotice, sendOrReplace } from './send-or-replace.ts';

/** Settings and secrets are read for each message, since `resume` may have changed them. */
export const createDestinations = (getRecord: () => RunRecord): Record<keyof DeliveryCursors, Destination> => ({
  feishu: {
    minIntervalMs: 60_000,
    maxAttempts: Number.POSITIVE_INFINITY,
    deliver: (notifications) => deliverRedacted(getRecord(), notifications, deliverToFeishu),
  },
  notify: { maxAttempts: 3, deliver: (notifications) => deliverRedacted(getRecord(), notifications, deliverToCommand) },
});

type Deliver = (
  record: RunRecord,
  notifications: Notification[],
  secrets: ReturnType<typeof loadChatSecrets>,
) => Promise<void>;

const deliverToFeishu: Deliver = async (record, notifications, { env }) => {
  const { spec, state } = record;
  // A command from Feishu has already received a reply there.
  const unsent = notifications.filter(({ via }) => via !== 'feishu');
  if (!spec.config.feishu || unsent.length === 0) return;
  const chat = await openFeishu(spec.config.feishu, env);
  const { language } = spec.config;
  const stateText = COMMAND_MESSAGES[language].states[unsent.at(-1)?.state ?? 'running'];
  await sendOrReplace(chat, {
    text: formatNotificationDigest(record, unsent),
    key: `${spec.id} ${state.createdAt} ${notifications.at(-1)?.seq}`,
    // The id derives from the title, so it may be the refused text.
    listNotices: (code) => [
      `[codearmy] ${spec.id} · ${stateText}\n${formatRefusalNotice(language, code, `logs ${spec.id}`)}`,
      `[codearmy] ${stateText}\n${formatRefusalNotice(language, code, 'list')}`,
    ],
  });
};

const deliverToCommand: Deliver = async ({ spec, paths }, notifications, { env, notify: command }) => {
  if (!spec.config.notify || !command) return;
  const { source, isUrl } = spec.repos[0];
  const options = {
    cwd: !isUrl && existsSync(source) ? source : paths.record,
    env: Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith('FEISHU_'))),
  };
  for (const [index, { seq, at, ...rest }] of notifications.entries()) {
    const commonFields = { id: `${spec.id}:${seq}:${index}`, run: spec.id, kind: spec.kind, title: spec.title };
    await runNotifyCommand(command, { ...commonFields, at: formatIsoTime(at), ...rest }, options);
  }
};

/** Also redacts errors, which reach the log and `doctor`: a command such as curl may print a secret URL. */
async function deliverRedacted(record: RunRecord, notifications: Notification[], deliver: Deliver): Promise<void> {
  const secrets = loadChatSecrets(record.paths);
  await deliver(record, loadSecrets(record.paths).redactAll(notifications), secrets).catch((error) => {
    const secretValues = Object.entries(secrets.env).flatMap(([name, value]) =>
      /^(FEISHU|CODEARMY)_/.test(name) ? value : [],
    );
    const text = maskText(getErrorMessage(error), secretValues);
    throw new Error(truncateText(toSingleLine(text.replace(/(https?:\/\/[^/\s]+\/)\S+/g, `$1${MASK}`)), 400));
  });
}
