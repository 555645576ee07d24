import * as z from 'zod';
import type { FeishuConfig } from '../engine/chat.ts';
import { FORGE_NAMES } from '../engine/forges.ts';
import {
  createEnumSchema,
  createListSchema,
  createObjectSchema,
  nonEmptyStringSchema,
  optionalField,
} from '../lib/schema-fields.ts';
import { createPortSchema, createToggleOrMapSchema } from './values.ts';

export const DEFAULT_WEBHOOK_HOST = '127.0.0.1';
const DEFAULT_FEISHU_DOMAIN = 'feishu';

const createFeishuIdSchema = (pattern: RegExp, description: string) =>
  nonEmptyStringSchema.refine((id) => pattern.test(id), `must be ${description}`);

const feishuAppSchema = createObjectSchema({
  app_id: createFeishuIdSchema(/^cli_[\da-f]{16}$/i, 'cli_ and 16 hexadecimal digits').describe(
    "The app's id, `cli_…`.",
  ),
  chat_id: createFeishuIdSchema(/^oc_\S+$/, "a chat's id, which begins with oc_").describe("The chat's id, `oc_…`."),
  domain: optionalField(createEnumSchema(['feishu', 'lark']), 'The service that hosts the app.', DEFAULT_FEISHU_DOMAIN),
  allow: optionalField(
    createListSchema(createFeishuIdSchema(/^ou_\S+$/, "a person's open_id, which begins with ou_")),
    'The `open_id` of each person whose commands are accepted. Omit the key to only send messages.',
  ),
});

const notifySchema = z
  .unknown()
  .meta({ type: ['string', 'boolean'] })
  .refine((value) => value !== true && !Array.isArray(value), 'must be one shell command, or false')
  .transform((value) => (value === false ? 'false' : value))
  .pipe(nonEmptyStringSchema);

const webhookSchema = createObjectSchema({
  port: createPortSchema(1).describe('Port to listen on.'),
  host: optionalField(nonEmptyStringSchema, 'Address to listen on.', DEFAULT_WEBHOOK_HOST),
});

/** The keys of a configuration file that connect a run to chats. */
export const chatShape = {
  feishu: optionalField(
    createToggleOrMapSchema(feishuAppSchema),
    '`true` for a Feishu custom bot, or a map for an app bot.',
    false,
  ),
  notify: optionalField(notifySchema, 'Shell command that receives each notification as JSON on stdin.', false),
  webhook: optionalField(webhookSchema, `Listener for ${FORGE_NAMES} webhooks. Valid only in \`<home>/config.yaml\`.`),
};

/** `false` disables a setting that a lower layer enabled. */
export function resolveChatSettings({
  feishu,
  notify,
}: {
  feishu?: z.infer<typeof chatShape.feishu>;
  notify?: string;
}) {
  return { feishu: resolveFeishuConfig(feishu), notify: notify === 'false' ? undefined : notify };
}

function resolveFeishuConfig(input: z.infer<typeof chatShape.feishu> | undefined): FeishuConfig | undefined {
  if (typeof input !== 'object') return input ? {} : undefined;
  return {
    app: { id: input.app_id, chat: input.chat_id, domain: input.domain ?? DEFAULT_FEISHU_DOMAIN, allow: input.allow },
  };
}
