import { join } from 'node:path';
import * as z from 'zod';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import type { ForgeProvider } from './forge.ts';
import { FORGE_PROVIDERS } from './index.ts';

export interface WebhookSecret {
  provider: ForgeProvider;
  secret: string;
}

const PROVIDERS = Object.values(FORGE_PROVIDERS);

export const WEBHOOK_SECRET_VARIABLES = PROVIDERS.map(({ webhookSecret }) => webhookSecret.variable).join(' or ');

const getSecretFile = (home: HomePaths, { webhookSecret }: ForgeProvider) => join(home.service, webhookSecret.fileName);

/** The secret of each forge that has one. A variable in `env` overrides the stored secret. */
export const listWebhookSecrets = (home: HomePaths, env: NodeJS.ProcessEnv = {}): WebhookSecret[] =>
  PROVIDERS.flatMap((provider) => {
    const secret =
      env[provider.webhookSecret.variable]?.trim() || readJsonIfExists(getSecretFile(home, provider), z.string());
    return secret ? { provider, secret } : [];
  });

/** They are stored because any shell may start the service, and a forge disables a webhook that keeps failing. */
export async function saveWebhookSecrets(home: HomePaths, env: NodeJS.ProcessEnv): Promise<void> {
  for (const { provider, secret } of listWebhookSecrets(home, env)) {
    const file = getSecretFile(home, provider);
    if (secret !== readJsonIfExists(file, z.string())) await writeJson(file, secret, 0o600);
  }
}
