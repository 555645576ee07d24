import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { findForge } from '../engine/forges.ts';
import type { Config } from '../engine/spec.ts';
import { isUnencrypted } from '../lib/address.ts';
import { InputError } from '../lib/errors.ts';
import { listJsonNames, readJsonIfExists, writeJson } from '../platform/fs/json-file.ts';
import type { HomePaths, RunPaths } from '../platform/home/paths.ts';
import type { Env } from '../platform/process/spawn.ts';
import { MASK } from './secrets.ts';

/** A `notify` command often contains a secret webhook URL, so the record has only a mask. */
const ChatSecrets = z.object({ env: z.record(z.string(), z.string()), notify: z.string().optional() });

const DeliveryCursor = z.object({
  /** The `seq` of the last event whose notifications were delivered. */
  told: z.number(),
  /**
   * The last `seq` of a message that may have been delivered. It is resent unchanged, so the chat can deduplicate it.
   */
  sending: z.number().optional(),
  trouble: z.string().optional(),
});
export type DeliveryCursor = z.infer<typeof DeliveryCursor>;

/** The delivery cursor of each destination. The file exists as long as the run may have pending notifications. */
export const DeliveryCursors = z.object({ feishu: DeliveryCursor, notify: DeliveryCursor });
export type DeliveryCursors = z.infer<typeof DeliveryCursors>;

export const getCursorsFile = ({ home, id }: RunPaths): string => join(home.outbox, `${id}.json`);

export const listRunsWithPendingNotifications = ({ outbox }: HomePaths): string[] => listJsonNames(outbox);

export const createDeliveryCursors = (lastDeliveredSeq: number): DeliveryCursors => ({
  feishu: { told: lastDeliveredSeq },
  notify: { told: lastDeliveredSeq },
});

export const hasChat = ({ feishu, notify }: Config): boolean => Boolean(feishu || notify);

export const loadChatSecrets = (paths: RunPaths): z.infer<typeof ChatSecrets> =>
  readJsonIfExists(paths.chatSecrets, ChatSecrets) ?? { env: {} };

/**
 * A run's shell environment is deleted at its end. The last notification and a late `accept` still need these
 * variables.
 */
const RETAINED_VARIABLES = /^((FEISHU|CODEARMY_NOTIFY)_\w+|PATH|HOME|USER|LANG|TMPDIR|(https?|all|no)_proxy)$/i;

/**
 * Saves the chat variables of `callerEnv`, and has the service send notifications for the events after `seq`. Unless
 * `overridesEnv`, it only adds missing variables, because the caller's bot may belong to another group.
 */
export async function saveChatSecrets(
  paths: RunPaths,
  config: Config,
  callerEnv: NodeJS.ProcessEnv,
  seq: number,
  overridesEnv = true,
): Promise<void> {
  if (!hasChat(config) && !findForge(config)) return;
  const isNew = seq === 0;
  const previous = isNew ? undefined : loadChatSecrets(paths);
  // Otherwise a proxy variable could never be unset.
  const retainedEntries = Object.entries(previous?.env ?? {}).filter(([name]) => !/_proxy$/i.test(name));
  const env = overridesEnv
    ? { ...Object.fromEntries(retainedEntries), ...pickChatVariables(callerEnv) }
    : { ...pickChatVariables(callerEnv), ...previous?.env };
  assertChatReady(config, env);
  const notify = config.notify === MASK ? previous?.notify : config.notify;
  await writeJson(paths.chatSecrets, { env, notify }, 0o600);
  if (hasChat(config) && (isNew || !existsSync(getCursorsFile(paths))))
    await writeJson(getCursorsFile(paths), createDeliveryCursors(seq));
}

export const pickChatVariables = (env: NodeJS.ProcessEnv): Env =>
  Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value && RETAINED_VARIABLES.test(name) ? [[name, value.trim()]] : [],
    ),
  );

export function assertChatReady({ feishu }: Pick<Config, 'feishu'>, env: Env): void {
  if (!feishu) return;
  const requiredVariable = feishu.app ? 'FEISHU_APP_SECRET' : 'FEISHU_WEBHOOK_URL';
  if (!env[requiredVariable])
    throw new InputError(
      `feishu is configured, but ${requiredVariable} is not set. Export it, or set "feishu: false".`,
    );
  const urlVariable = feishu.app ? 'FEISHU_BASE_URL' : requiredVariable;
  const url = env[urlVariable];
  if (url && !(/^https?:\/\/[^@/]+(\/|$)/.test(url) && URL.canParse(url) && !isUnencrypted(new URL(url))))
    throw new InputError(`${urlVariable} must be an absolute URL that starts with https://`);
}
