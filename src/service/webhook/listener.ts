import { loadWebhook } from '../../config/config.ts';
import type { WebhookEvent } from '../../integrations/forge/forge.ts';
import { listWebhookSecrets, WEBHOOK_SECRET_VARIABLES } from '../../integrations/forge/webhook-secrets.ts';
import { KINDS } from '../../kinds/index.ts';
import { getModifiedTime } from '../../platform/fs/files.ts';
import type { HomePaths } from '../../platform/home/paths.ts';

const RETRY_DELAY_MS = 60_000;

/**
 * Returns a periodic task that reconciles the listener with the home's configuration and secret, with or without runs.
 */
export function createWebhookReconciler(home: HomePaths, onEvent: (event: WebhookEvent) => void): () => Promise<void> {
  let appliedVersion = '';
  let retryAt = Number.POSITIVE_INFINITY;
  let close = () => {};

  return async () => {
    const secrets = listWebhookSecrets(home);
    const currentVersion = [getModifiedTime(home.config), ...secrets.map(({ secret }) => secret)].join(' ');
    if (currentVersion === appliedVersion && Date.now() < retryAt) return;
    [appliedVersion, retryAt] = [currentVersion, Number.POSITIVE_INFINITY];
    // If the file is invalid this throws, and the current listener stays open.
    const address = loadWebhook(KINDS, home.config);
    close();
    if (!address) return;
    if (secrets.length === 0)
      throw new Error(`${WEBHOOK_SECRET_VARIABLES} is not set, so nothing listens. Comments are still polled.`);
    retryAt = Date.now() + RETRY_DELAY_MS;
    close = await (await import('./server.ts')).startWebhookServer(address, secrets, onEvent);
    retryAt = Number.POSITIVE_INFINITY;
  };
}
