import * as z from 'zod';
import { type ForgeSpecs, findForge } from './forges.ts';

const FeishuApp = z.object({
  id: z.string(),
  chat: z.string(),
  domain: z.enum(['feishu', 'lark']),
  /**
   * The users whose commands are accepted. If unset, the app only sends: a connection would divert events from its
   * other clients.
   */
  allow: z.array(z.string()).optional(),
});

/** A custom bot has no settings here, because its webhook URL is a secret. */
export const FeishuConfig = z.object({ app: FeishuApp.optional() });
export type FeishuConfig = z.infer<typeof FeishuConfig>;

export const acceptsCommands = (config: ForgeSpecs & { feishu?: FeishuConfig }): boolean =>
  Boolean(config.feishu?.app?.allow || findForge(config));
