import { FORGES } from '../../../engine/forges.ts';
import type { ForgeProvider } from '../forge.ts';
import { isSigningToken, parseWebhook, verifyWebhook } from './webhook.ts';

export const gitlab: ForgeProvider = {
  id: 'gitlab',
  ...FORGES.gitlab,
  findToken: async (_, env) => env.GITLAB_TOKEN?.trim() || undefined,
  getTokenVariable: () => FORGES.gitlab.tokenVariable,
  describeTokenSetup: () => 'Export an access token that has the scope `api`.',
  // One variable holds the token, so it belongs to one instance. `GITLAB_HOST` is the variable of GitLab's CLI.
  async findSiteUrl(hostname, configuredUrl, env) {
    const url =
      configuredUrl ?? env.GITLAB_HOST?.replace(/^(https:\/\/)?(.+?)\/*$/, 'https://$2') ?? FORGES.gitlab.publicUrl;
    return URL.canParse(url) && new URL(url).hostname === hostname ? url : undefined;
  },
  writeRole: 'Developer',
  // The limit is about 1 MB, and a character takes up to three bytes.
  maxBodyLength: 300_000,
  syncIntervalPerRunMs: 0,
  templatePath: /^\.gitlab\/merge_request_templates\/default\.md$/i,
  formatReference: ({ kind, number }) => `${kind === 'issue' ? '#' : '!'}${number}`,
  createClient: async (options) => (await import('./client.ts')).createGitlabClient(gitlab, options),
  webhookSecret: { variable: 'GITLAB_WEBHOOK_SECRET', fileName: 'webhook-secret.json' },
  describeWebhookCheck: (secret) => (isSigningToken(secret) ? 'signature' : 'secret token'),
  verifyWebhook,
  parseWebhook,
};
